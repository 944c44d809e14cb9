"""Validation predictions that owe nothing to their own rows: cross-fitting (Chernozhukov et al. 2018).

The best of many epochs or blends on some rows is partly lucky, so its score on those rows flatters it. Here
each run of validation times is predicted by what the other runs would have chosen.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from leadtime_models.arrays import Floats, Integers
from leadtime_models.learners.objective import Objective
from leadtime_models.presets import TableBlending
from leadtime_models.table.problem import TableProblem

_RUNS = 4
_MOST_TIMES = 1000  # on more, a choice is worth too little luck to pay for this
_THINNING = 1.25  # each candidate that is kept is of this many times as many epochs as the last


class Candidates:
    """A learner's outputs for the validation rows as it trains, at ever longer intervals."""

    def __init__(self, problem: TableProblem) -> None:
        self._problem, self._offered, self._next = problem, 0, 1.0
        self._kept: list[Floats] = []
        self._are_needed = is_cross_fitted(problem)

    def offer(self, outputs: Floats) -> None:
        self._offered += 1
        if self._are_needed and self._offered >= self._next:
            self._kept.append(outputs[: len(self._problem.validation)].copy())
            self._next = self._offered * _THINNING

    def best(self, rows: Integers, score: Callable[[Floats], float]) -> Floats:
        """The outputs for all rows of the candidate whose outputs for these `rows` score lowest."""
        return min(self._kept, key=lambda outputs: np.nan_to_num(score(outputs[rows]), nan=np.inf))

    def cross_fitted(self) -> Floats | None:
        """For a kind whose only choice is among these, if they are predictions."""

        def choose(others: TableProblem, rows: Integers) -> Floats:
            return self.best(
                rows, Objective(others.spec, others.layout, others.validation, others.units).score
            )

        return cross_fit(self._problem, choose)


def is_cross_fitted(problem: TableProblem) -> bool:
    """With no refit, errors stay those of the served weights. A Sharpe ratio gains too much from luck."""
    spec, rows = problem.spec, problem.validation
    is_small = len(rows) <= TableBlending.most_rows and _RUNS <= len(rows.time_starts()) <= _MOST_TIMES
    return is_small and bool(spec.training.refit or spec.loss.trading)


def cross_fit(problem: TableProblem, choose: Callable[[TableProblem, Integers], Floats]) -> Floats | None:
    """`choose` gets a problem with only some validation rows, and their places, and predicts all rows."""
    if not is_cross_fitted(problem):
        return None
    problem, rows = replace(problem, spec=problem.spec.with_training(penalties=None)), problem.validation
    starts = rows.time_starts()
    runs = np.searchsorted(starts[np.arange(1, _RUNS) * len(starts) // _RUNS], np.arange(len(rows)), "right")
    predicted = np.empty(rows.targets.shape)
    with np.errstate(all="ignore"):
        for run in range(_RUNS):
            others = np.flatnonzero(runs != run)
            predicted[runs == run] = choose(replace(problem, validation=rows[others]), others)[runs == run]
    return predicted if np.isfinite(predicted).all() else None
