"""A combination of the smoother's and the plain forecasts (Bates and Granger 1969).

Its few weights start from values that suit most series, so it helps where there is too little to learn from.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from leadtime_models import presets
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.features.formulas import unsquash
from leadtime_models.series.features.samples import WindowSample
from leadtime_models.series.features.windows import WindowInputs
from leadtime_models.series.parts.linear import fading
from leadtime_models.series.parts.part import Part
from leadtime_models.series.parts.problem import FittedPart, SeriesProblem, rows_of


@dataclass(frozen=True)
class Combination(Part):
    tag = "combination"

    columns: Indexes  # of the plain forecasts among the features
    weights: Floats  # for each of them at the last steps, then for each at the first step
    farthest: float = presets.Combination.farthest

    def cells(self, inputs: WindowInputs, windows: Indexes, steps: Indexes) -> Floats:
        distances = unsquash(inputs.steps[windows, steps][:, self.columns]).clip(
            -self.farthest, self.farthest
        )
        early = distances * fading(inputs.progress[windows, steps])[:, None]
        return np.concatenate([distances - early, early], 1)

    def quantiles(self, inputs: WindowInputs) -> Floats:
        return np.asarray(self.cells(inputs, *inputs.every_cell()) @ self.weights).reshape(len(inputs), -1, 1)

    def fitted(self, examples: WindowSample, separate_windows: float) -> Combination:
        """By least absolute errors, with a ridge towards the weights that it has."""
        preset = presets.Combination
        rows, errors, weights = rows_of(examples, self.cells, preset.rows)
        ridge = preset.prior_windows / separate_windows * np.eye(rows.shape[1])
        left, moves = errors - rows @ self.weights, np.zeros_like(self.weights)
        for _ in range(preset.rounds):
            misses = np.maximum(np.abs(left - rows @ moves), preset.least_error)
            weighted = rows.T * (weights / weights.sum() / misses)
            moves = np.linalg.solve(weighted @ rows + ridge, weighted @ left).astype(np.float32)
        return replace(self, weights=self.weights + moves)

    @property
    def n_parameters(self) -> int:
        return len(self.weights)


def fit_combination(problem: SeriesProblem) -> FittedPart:
    names = {
        column: name.removeprefix("towards ")
        for column, name in enumerate(problem.train.names)
        if name.startswith(("towards ", "long season's"))
    }
    usual = np.zeros((len(names), 2), np.float32)
    for kind, (first, last) in presets.Combination.usual.items():
        # Where there is one for each season, they share the weight.
        matches = np.array([name.rpartition("-step ")[2] == kind for name in names.values()])
        usual[matches] = np.divide([last, first], max(matches.sum(), 1))
    start, windows = Combination(np.array(list(names)), usual.T.ravel()), problem.separate_windows
    return FittedPart(
        start.fitted(problem.train, windows), lambda: start.fitted(problem.everything, windows), [], 1
    )
