"""The elastic net on windows, one for each target."""

from __future__ import annotations

from typing import Any

import numpy as np

from leadtime_models.estimators.linear.kind import Linear
from leadtime_models.estimators.linear.solver import Moments, choose_penalties, solve
from leadtime_models.report import Epoch
from leadtime_models.series.forecasters.examples import Examples
from leadtime_models.series.forecasters.lesson import Learned, Lesson, rows_of
from leadtime_models.series.forecasters.points import Line, linear_cells

MOST_ROWS = 60_000
FARTHEST_ERROR = 6.0


def learn_line(lesson: Lesson, kind: Linear) -> Learned[Line]:
    lesson.monitor.stage("training")
    targets = range(len(lesson.spec.targets))
    early = [_moments(lesson.train, target) for target in targets]
    penalties = np.full((len(targets), 1, 1), kind.alpha or 0.0)
    for target in targets if kind.alpha is None else ():
        if early[target].weight:
            later = _moments(lesson.validation, target)
            penalties[target] = choose_penalties([early[target], later], kind.l1_ratio)

    def fit(moments: list[Moments]) -> Line:
        coefficients = np.zeros((len(targets), len(moments[0].products) - 1), np.float32)
        for target, own in enumerate(moments):
            if own.weight:
                coefficients[target] = solve(own, penalties[target], kind.l1_ratio).ravel()
        return Line(coefficients)

    def details(line: Line) -> dict[str, Any]:
        names = [*lesson.train.names, *(f"{name}, at first" for name in lesson.train.names)]
        shown = {
            target: {"alpha": alpha, "intercept": own[0], "numbers": dict(zip(names, own[1:], strict=True))}
            for target, alpha, own in zip(
                lesson.spec.targets, penalties.ravel(), line.coefficients, strict=True
            )
        }
        return {"coefficients": shown}

    held_out = fit(early)
    train, validation = (
        examples.squared_error(held_out.predict(examples.inputs))
        for examples in (lesson.train, lesson.validation)
    )
    epoch = Epoch(epoch=1, train_loss=train, validation_loss=validation)
    lesson.monitor.epoch(epoch)
    return Learned(
        held_out,
        lambda: fit([_moments(lesson.everything, target) for target in targets]),
        [epoch],
        1,
        details,
    )


def _moments(examples: Examples, target: int) -> Moments:
    rows, errors, weights = rows_of(examples, linear_cells, MOST_ROWS, (examples.targets == target)[:, None])
    return Moments.of(rows, errors.clip(-FARTHEST_ERROR, FARTHEST_ERROR)[:, None], weights)
