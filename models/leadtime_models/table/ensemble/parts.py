"""The ensemble's trees and its linear part: the other kinds' solvers, on normalized errors."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leadtime_models.arrays import Floats, spaced
from leadtime_models.data.examples import Examples
from leadtime_models.learners.linear.fitting import LinearProblem
from leadtime_models.learners.linear.predictor import LinearPredictor
from leadtime_models.learners.time_limit import OutOfTime
from leadtime_models.learners.trees.growing import Boosters, Matrix, Parameters, common_parameters, grow_trees
from leadtime_models.learners.trees.predictor import TreePredictor, as_matrix
from leadtime_models.presets import TableEnsemble
from leadtime_models.table.cross_fitting import Candidates
from leadtime_models.table.ensemble.blending import ValidationRows
from leadtime_models.table.ensemble.normalizer import Relative
from leadtime_models.table.ensemble.schedule import effort_for
from leadtime_models.table.problem import TableProblem

_PROBE_ROWS, _PROBE_ROUNDS = 20_000, 40
_NARROW_COLUMNS = 64  # on no more, one thread fills LightGBM's histograms sooner row by row


class TreeTrainer:
    def __init__(self, problem: TableProblem, relative: Relative) -> None:
        rows, spec = len(problem.train), problem.spec
        self._monitor, self._rounds, self.candidates = problem.monitor, 0, Candidates(problem)
        self._effort = effort_for(spec, len(problem.everything))
        self._parameters: Parameters = (
            common_parameters(spec.loss, spec.training.seed, problem.threads)
            | TableEnsemble.trees
            | self._effort.trees
            | {"min_data_in_leaf": max(1, min(5, rows // 20)), "path_smooth": min(60, rows / 10)}
        )
        if (
            problem.threads == 1
            and len(problem.layout.numbers) + len(problem.layout.sizes) <= _NARROW_COLUMNS
        ):
            self._parameters |= {"force_col_wise": False, "force_row_wise": True}
        if spec.loss.kind == "huber":  # its delta is in the target's standard deviations, not in spreads
            self._parameters["alpha"] *= float((problem.units.scale / relative.spread.mean(0)).mean())

    def fit(
        self, rows: Examples, relative: Relative, validation: ValidationRows, out_of_time: OutOfTime
    ) -> TreePredictor:
        boosters = Boosters(_matrix(rows, relative), self._parameters, as_matrix(validation.relative.inputs))

        def score(number: int, outputs: np.ndarray) -> float:
            self._monitor.stage("growing trees", number)
            self.candidates.offer(outputs)
            return validation.score(outputs)

        patience, min_gain = self._effort.tree_patience, self._effort.tree_gain
        self._rounds = boosters.grow_to_best(score, TableEnsemble.rounds, patience, out_of_time, min_gain)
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
        matrix, rounds = _matrix(rows, relative), round(self._rounds * TableEnsemble.refit_rounds)
        return grow_trees(matrix, self._parameters, rounds, out_of_time, self._monitor, "regrowing trees")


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
