"""The units that losses are computed in."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import Floats, Numeric, library_of
from leadtime_models.data.examples import Examples
from leadtime_models.learners.losses.base import BaseLoss


@dataclass(frozen=True)
class Units:
    """target = centre + scale × standard value. A network's output is that value, or its logarithm."""

    centre: Floats  # [targets]
    scale: Floats
    logarithmic: bool = False
    largest_logarithm: float = presets.LARGEST_LOGARITHM

    @classmethod
    def fit(cls, rows: Examples, loss: BaseLoss, centred: bool = True, rescaled: bool = True) -> Units:
        targets, weights = np.nan_to_num(rows.targets), rows.cell_weights()
        zeros = np.zeros(targets.shape[1])
        if loss.trading or not rescaled:
            return cls(zeros, zeros + 1)
        mean = np.average(targets, 0, weights)
        if loss.positive:
            return cls(zeros, np.where(mean > 0, mean, 1), logarithmic=True)
        centre = mean if centred else zeros
        spread = np.sqrt(np.average((targets - centre) ** 2, 0, weights))
        # A constant target gets a tiny scale, so that whatever a network outputs means that constant.
        return cls(centre, np.maximum(spread, 1e-9 * np.maximum(abs(mean), 1e-9)))

    def standard(self, targets: Floats) -> Floats:
        return (targets - self.centre) / self.scale

    def link(self, outputs: Numeric) -> Numeric:
        """A network's outputs as standard values."""
        return (
            library_of(outputs).exp(outputs.clip(max=self.largest_logarithm)) if self.logarithmic else outputs
        )

    def to_target(self, outputs: Floats) -> Floats:
        """A network's outputs in the targets' own units."""
        values: Floats = self.link(outputs) * self.scale + self.centre
        return values
