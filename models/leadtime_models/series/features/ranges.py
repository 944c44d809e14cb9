"""Known covariates beyond their range. An effect carries on only as far as the data support it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leadtime_models import presets
from leadtime_models.series.arrays import Floats


@dataclass(frozen=True)
class Ranges:
    """Of the known numbers, scaled. A window's own history counts as met too."""

    low: Floats  # [numbers]
    high: Floats
    allowance: Floats  # [numbers]: how far beyond its range an effect carries on, in widths of the range
    most_widening: float
    warning: float  # in widths beyond the range

    @classmethod
    def fit(cls, low: Floats, high: Floats, evidence: Floats) -> Ranges:
        """`evidence` is each effect's t-statistic."""
        preset = presets.Covariates
        allowance = ((evidence[: len(low)] - preset.least_support) / preset.support_a_width).clip(
            0, preset.farthest_allowance
        )
        return cls(low, high, allowance, preset.most_widening, preset.range_warning)

    def verify(self) -> None:
        if not self.low.shape == self.high.shape == self.allowance.shape == (len(self.low),):
            raise ValueError("its covariates' ranges do not match")

    def confine(self, known: Floats, steps: int) -> tuple[Floats, Floats, Floats]:
        """From [windows, steps + horizon, columns]: those for the smoother, those for the other parts, and
        [windows, horizon, numbers] how many widths beyond its range each value ahead lies.
        """
        before, ahead = known[:, :steps, : len(self.low)], known[:, steps:, : len(self.low)]
        low, high = (
            np.minimum(before.min(1, keepdims=True), self.low),
            np.maximum(before.max(1, keepdims=True), self.high),
        )
        inside, width = ahead.clip(low, high), np.where(high > low, high - low, 1)
        beyond = (ahead - inside) / width
        if not beyond.any():
            return known, known, beyond
        carried, confined = known.copy(), known.copy()
        carried[:, steps:, : len(self.low)] = inside + beyond.clip(-self.allowance, self.allowance) * width
        confined[:, steps:, : len(self.low)] = inside
        return carried, confined, np.abs(beyond)

    def widening(self, beyond: Floats) -> Floats:
        """[windows, horizon]"""
        return np.asarray(np.minimum(1 + beyond.max(-1, initial=0), self.most_widening))
