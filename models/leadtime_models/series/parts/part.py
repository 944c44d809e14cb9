"""A part of a series model: anything that gives quantiles for windows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from leadtime_models.series.arrays import Floats
from leadtime_models.series.features.formulas import unsquash
from leadtime_models.series.features.windows import WindowInputs


class Part(ABC):
    """A dataclass that a checkpoint stores under its `tag`. It runs on NumPy."""

    tag: ClassVar[str]

    @abstractmethod
    def quantiles(self, inputs: WindowInputs) -> Floats:
        """[windows, horizon, levels]: of the smoother's error, in units of its spread.

        The levels are those of the model's grid, or the median alone.
        """

    @property
    def n_parameters(self) -> int:
        return 0


@dataclass(frozen=True)
class SmoothingPart(Part):
    """The smoother's own forecast, with the shape that its errors had in training."""

    tag = "smoothing"

    shapes: Floats  # [targets, horizon, levels]

    def quantiles(self, inputs: WindowInputs) -> Floats:
        return self.shapes[inputs.codes[:, 0]]


@dataclass(frozen=True)
class ReferencePart(Part):
    """A plain forecast that is among the features, such as the last value."""

    tag = "reference"

    column: int

    def quantiles(self, inputs: WindowInputs) -> Floats:
        return np.asarray(unsquash(inputs.steps[..., self.column, None]))
