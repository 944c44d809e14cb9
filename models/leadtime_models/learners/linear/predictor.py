"""A fitted linear model, on NumPy."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leadtime_models.arrays import Floats
from leadtime_models.data.rows import Inputs
from leadtime_models.data.scaling import Scaler
from leadtime_models.learners.predictor import Predictor


@dataclass
class LinearPredictor(Predictor):
    tag = "linear"

    scaler: Scaler
    slopes: Floats  # [numbers, targets], on the scaled numbers
    intercept: Floats  # [targets]
    effects: list[Floats]  # for each category, [codes, targets]

    def predict(self, inputs: Inputs) -> Floats:
        values: Floats = self.scaler(inputs.numbers) @ self.slopes + self.intercept
        for effects, codes in zip(self.effects, inputs.codes.T, strict=True):
            values += effects.take(codes, 0)
        return values

    @property
    def n_parameters(self) -> int:
        return int(sum(map(np.count_nonzero, [self.slopes, *self.effects]))) + len(self.intercept)
