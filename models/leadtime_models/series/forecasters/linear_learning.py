"""The elastic net on windows, one for each target."""

from __future__ import annotations

from typing import Any

import numpy as np

from leadtime_models.estimators.linear.kind import Linear
from leadtime_models.estimators.linear.solver import Moments, choose_penalties, solve
from leadtime_models.series.forecasters.examples import Examples
from leadtime_models.series.forecasters.lesson import Learned, Lesson, rows_of
from leadtime_models.series.forecasters.points import Line, linear_cells

MOST_ROWS = 60_000
FARTHEST_ERROR = 6.0


def learn_line(lesson: Lesson, kind: Linear) -> Learned[Line]:
    lesson.monitor.stage("training")
    targets = range(len(lesson.spec.targets))
    early = [_moments(lesson.train, target) for target in targets]
    penalties = np.full(len(targets), kind.alpha or 0.0)
    for target in targets:
        if kind.alpha is None and early[target].weight:
            later = _moments(lesson.validation, target)
            penalties[target] = choose_penalties([early[target], later], kind.l1_ratio).item()

    def fit(moments: list[Moments]) -> Line:
        coefficients = np.zeros((len(targets), len(moments[0].products) - 1), np.float32)
        for target, own in enumerate(moments):
            if own.weight:
                coefficients[target] = solve(own, penalties[None, None, target], kind.l1_ratio).ravel()
        return Line(coefficients, penalties)

    def refit() -> Line:
        return fit([_moments(lesson.everything, target) for target in targets])

    held_out = fit(early)
    return Learned(held_out, refit, [lesson.only_epoch(held_out)], 1)


def coefficients_of(line: Line, lesson: Lesson) -> dict[str, Any]:
    """By target. They turn scaled features into the baseline's error, in units of its spread."""
    names = [*lesson.train.names, *(f"{name}, at first" for name in lesson.train.names)]
    return {
        target: {
            "alpha": alpha,
            "intercept": own[0],
            "numbers": {name: slope for name, slope in zip(names, own[1:], strict=True) if slope},
        }
        for target, alpha, own in zip(lesson.spec.targets, line.penalties, line.coefficients, strict=True)
    }


def _moments(examples: Examples, target: int) -> Moments:
    rows, errors, weights = rows_of(examples.take(examples.of_target(target)), linear_cells, MOST_ROWS)
    return Moments.of(rows, errors.clip(-FARTHEST_ERROR, FARTHEST_ERROR)[:, None], weights)
