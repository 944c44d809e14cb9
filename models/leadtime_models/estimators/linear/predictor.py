"""A fitted linear model, on NumPy."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leadtime_models.arrays import Floats, State, nest, unnest
from leadtime_models.columns.rows import Inputs
from leadtime_models.columns.scaling import Scaler


@dataclass
class LinearPredictor:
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

    def state(self) -> State:
        return nest(
            scaler=self.scaler.state(),
            line=({"slopes": self.slopes, "intercept": self.intercept}, {}),
            effects=({str(place): table for place, table in enumerate(self.effects)}, {}),
        )

    @classmethod
    def from_state(cls, state: State) -> LinearPredictor:
        line, tables = unnest(state, "line")[0], unnest(state, "effects")[0]
        effects = [tables[str(place)] for place in range(len(tables))]
        return cls(Scaler.from_state(unnest(state, "scaler")), line["slopes"], line["intercept"], effects)
