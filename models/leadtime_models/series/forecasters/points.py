"""Learners that give one number for each step, from a plain matrix with a row for each."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from leadtime_models.series.forecasters.protocol import Floats, Indexes
from leadtime_models.series.forecasters.windows import Inputs

if TYPE_CHECKING:
    from leadtime_models.estimators.trees.predictor import TreePredictor


def linear_cells(inputs: Inputs, windows: Indexes, steps: Indexes) -> Floats:
    """Every feature as it is, and then fading with the step, since news matters most at first."""
    features = np.concatenate([inputs.steps[windows, steps], inputs.summary[windows]], 1)
    fading = (1 + 4 * steps.astype(np.float32) / inputs.steps.shape[1]) ** -2
    return np.concatenate([features, features * fading[:, None]], 1)


def tree_cells(inputs: Inputs, windows: Indexes, steps: Indexes) -> Floats:
    """The window's categories come last, as their codes."""
    blocks = inputs.steps[windows, steps], inputs.summary[windows], inputs.dates[windows, steps]
    return np.concatenate([*blocks, inputs.codes[windows]], 1, dtype=np.float32)


def _every_cell(inputs: Inputs) -> tuple[Indexes, Indexes]:
    horizon = inputs.steps.shape[1]
    return np.divmod(np.arange(len(inputs) * horizon), horizon)


@dataclass(frozen=True)
class Line:
    coefficients: Floats  # [targets, 1 + columns], the intercept first
    penalties: Floats  # [targets]

    def predict(self, inputs: Inputs) -> Floats:
        cells = linear_cells(inputs, *_every_cell(inputs)).reshape(*inputs.steps.shape[:2], -1)
        own = self.coefficients[inputs.codes[:, 0]]
        return np.asarray(own[:, :1] + (cells @ own[:, 1:, None])[..., 0])

    @property
    def n_parameters(self) -> int:
        return int(np.count_nonzero(self.coefficients))


@dataclass(frozen=True)
class Trees:
    text: NDArray[np.uint8]  # LightGBM's own format

    @classmethod
    def of(cls, text: str) -> Trees:
        return cls(np.frombuffer(text.encode(), np.uint8))

    @cached_property
    def predictor(self) -> TreePredictor:
        from leadtime_models.estimators.trees.predictor import TreePredictor

        return TreePredictor.from_state(({"0": self.text}, {}))

    def predict(self, inputs: Inputs) -> Floats:
        values = self.predictor.predict_matrix(tree_cells(inputs, *_every_cell(inputs)))
        return np.asarray(values, np.float32).reshape(len(inputs), -1)

    @property
    def n_parameters(self) -> int:
        return self.predictor.n_parameters


Points = Line | Trees
