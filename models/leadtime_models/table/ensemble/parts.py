"""The ensemble's trees and its linear part: the other kinds' solvers, on normalized errors."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leadtime_models.arrays import Floats, spaced
from leadtime_models.data.examples import Examples
from leadtime_models.learners.linear.fitting import LinearProblem
from leadtime_models.learners.linear.predictor import LinearPredictor
from leadtime_models.learners.time_limit import OutOfTime
from leadtime_models.learners.trees.growing import Boosters, Matrix, Parameters, objective_for
from leadtime_models.learners.trees.predictor import TreePredictor, as_matrix
from leadtime_models.table.ensemble.blending import ValidationRows
from leadtime_models.table.ensemble.normalizer import Relative
from leadtime_models.table.problem import TableProblem

_MOST_ROUNDS, _PATIENCE, _MIN_GAIN = 500, 25, 0.0005
_REFIT_FACTOR = 1.3  # more rows bear more rounds
_MANY_ROWS = 200_000
_PROBE_ROWS, _PROBE_ROUNDS = 20_000, 40


class TreeTrainer:
    def __init__(self, problem: TableProblem, relative: Relative) -> None:
        rows, spec = len(problem.train), problem.spec
        self._monitor, self._rounds = problem.monitor, 0
        self._parameters: Parameters = objective_for(spec.loss) | {
            "learning_rate": 0.08 if rows < _MANY_ROWS else 0.15,
            "num_leaves": 24 if rows < _MANY_ROWS else 63,
            "min_data_in_leaf": max(1, min(5, rows // 20)),
            "path_smooth": min(60, rows / 10),
            "feature_fraction": 0.7,
            "max_bin": 63,
            "cat_l2": 30,
            "seed": spec.training.seed,
            "num_threads": problem.threads,
        }
        if spec.loss.kind == "huber":  # its delta is in the target's standard deviations, not in spreads
            self._parameters["alpha"] *= float((problem.units.scale / relative.spread.mean(0)).mean())

    def fit(
        self, rows: Examples, relative: Relative, validation: ValidationRows, out_of_time: OutOfTime
    ) -> TreePredictor:
        boosters = Boosters(_matrix(rows, relative), self._parameters, as_matrix(validation.relative.inputs))

        def score(number: int, outputs: np.ndarray) -> float:
            self._monitor.stage("growing trees", number)
            return validation.score(outputs)

        self._rounds = boosters.grow_to_best(score, _MOST_ROUNDS, _PATIENCE, out_of_time, _MIN_GAIN)
        return boosters.predictor(self._rounds)

    def gains(self, rows: Examples, relative: Relative) -> Floats:
        """[number columns]: what a few quick trees gain from each."""
        matrix, some = _matrix(rows, relative), spaced(len(rows), _PROBE_ROWS)
        some = np.union1d(some, matrix.weights.argmax(0))  # LightGBM refuses a target with no row
        sample = replace(matrix, x=matrix.x[some], targets=matrix.targets[some], weights=matrix.weights[some])
        boosters = Boosters(
            sample, self._parameters | {"learning_rate": 0.2, "max_bin": 15, "num_leaves": 12}
        )
        boosters.grow(_PROBE_ROUNDS)
        return boosters.gains()[: relative.inputs.numbers.shape[1]]

    def refit(self, rows: Examples, relative: Relative, out_of_time: OutOfTime) -> TreePredictor:
        rounds = round(self._rounds * _REFIT_FACTOR)
        boosters = Boosters(_matrix(rows, relative), self._parameters)
        boosters.grow(rounds, out_of_time, lambda done: self._monitor.stage("regrowing trees", done, rounds))
        return boosters.predictor()


def _matrix(rows: Examples, relative: Relative) -> Matrix:
    errors = (rows.targets - relative.level) / relative.spread
    return Matrix.of(relative.inputs, errors, rows.cell_weights() * relative.spread)


class LinearTrainer:
    def __init__(self, sizes: list[int]) -> None:
        self._sizes = sizes

    def fit(self, rows: Examples, relative: Relative, validation: ValidationRows) -> LinearPredictor:
        problem = LinearProblem(_examples(rows, relative), self._sizes, l1_ratio=1.0)
        self._penalties = problem.choose_penalties(_examples(validation.rows, validation.relative))
        return problem.fit(self._penalties)

    def refit(self, rows: Examples, relative: Relative) -> LinearPredictor:
        return LinearProblem(_examples(rows, relative), self._sizes, l1_ratio=1.0).fit(self._penalties)


def _examples(rows: Examples, relative: Relative) -> Examples:
    weights = (relative.spread / relative.spread.mean(0)).mean(1) * (
        1 if rows.weights is None else rows.weights
    )
    errors = (rows.targets - relative.level) / relative.spread
    return replace(rows, inputs=relative.inputs, targets=errors, weights=weights)
