"""Trees on a matrix with a row for each step. One booster serves every target, told to it as a category."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leadtime_models.learners.trees.predictor import TreePredictor
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.features.windows import WindowInputs
from leadtime_models.series.parts.part import Part


def tree_cells(inputs: WindowInputs, windows: Indexes, steps: Indexes) -> Floats:
    """The window's categories come last, as their codes."""
    blocks = inputs.steps[windows, steps], inputs.summary[windows], inputs.dates[windows, steps]
    return np.concatenate([*blocks, inputs.codes[windows]], 1, dtype=np.float32)


@dataclass(frozen=True)
class Trees(Part):
    tag = "trees"

    trees: TreePredictor

    def quantiles(self, inputs: WindowInputs) -> Floats:
        values = self.trees.predict_matrix(tree_cells(inputs, *inputs.every_cell()))
        return np.asarray(values, np.float32).reshape(len(inputs), -1, 1)

    @property
    def n_parameters(self) -> int:
        return self.trees.n_parameters
