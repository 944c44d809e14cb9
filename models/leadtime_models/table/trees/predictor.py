"""Fitted trees on a table's own columns."""

from dataclasses import dataclass

import numpy as np

from leadtime_models.arrays import Floats
from leadtime_models.data.rows import Inputs
from leadtime_models.learners.predictor import Predictor
from leadtime_models.learners.trees.predictor import TreePredictor, as_matrix
from leadtime_models.learners.units import Units


@dataclass(frozen=True)
class TableTrees(Predictor):
    tag = "table_trees"

    trees: TreePredictor
    fill: Floats  # [numbers]: what a gap becomes; NaN where the trees have learnt from gaps
    units: Units

    def predict(self, inputs: Inputs) -> Floats:
        return (
            self.trees.predict_matrix(self.matrix(inputs, self.fill)) * self.units.scale + self.units.centre
        )

    @staticmethod
    def matrix(inputs: Inputs, fill: Floats) -> Floats:
        return as_matrix(Inputs(np.where(np.isnan(inputs.numbers), fill, inputs.numbers), inputs.codes))

    @property
    def n_parameters(self) -> int:
        return self.trees.n_parameters
