"""The elastic net (Zou and Hastie 2005) on windows, one for each target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from leadtime_models import presets
from leadtime_models.learners.linear.solver import Moments, choose_penalties, solve
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.features.samples import WindowSample
from leadtime_models.series.features.windows import WindowInputs
from leadtime_models.series.parts.part import Part
from leadtime_models.series.parts.problem import FittedPart, SeriesProblem, rows_of


def fading(progress: Floats) -> Floats:
    """1 at the first step, and near 0 at the last."""
    return np.asarray((1 + 4 * progress) ** -2)


def linear_cells(inputs: WindowInputs, windows: Indexes, steps: Indexes) -> Floats:
    """Every feature as it is, and then fading with the step, since news matters most at first."""
    features = np.concatenate([inputs.steps[windows, steps], inputs.summary[windows]], 1)
    return np.concatenate([features, features * fading(inputs.progress[windows, steps])[:, None]], 1)


@dataclass(frozen=True)
class Line(Part):
    tag = "linear"

    coefficients: Floats  # [targets, 1 + columns], the intercept first
    penalties: Floats  # [targets]

    def quantiles(self, inputs: WindowInputs) -> Floats:
        cells = linear_cells(inputs, *inputs.every_cell()).reshape(*inputs.steps.shape[:2], -1)
        own = self.coefficients[inputs.codes[:, 0]]
        return np.asarray(own[:, :1, None] + cells @ own[:, 1:, None])

    @property
    def n_parameters(self) -> int:
        return int(np.count_nonzero(self.coefficients))


def fit_line(problem: SeriesProblem, alpha: float | None, l1_ratio: float) -> FittedPart:
    problem.monitor.stage("training")
    targets = range(len(problem.spec.targets))
    early = [_moments(problem.train, target) for target in targets]
    penalties = np.full(len(targets), alpha or 0.0)
    for target in targets:
        if alpha is None and early[target].weight:
            later = _moments(problem.validation, target)
            penalties[target] = choose_penalties([early[target], later], l1_ratio).item()

    def fit(moments: list[Moments]) -> Line:
        coefficients = np.zeros((len(targets), len(moments[0].products) - 1), np.float32)
        for target, own in enumerate(moments):
            if own.weight:
                coefficients[target] = solve(own, penalties[None, None, target], l1_ratio).ravel()
        return Line(coefficients, penalties)

    def refit() -> Line:
        return fit([_moments(problem.everything, target) for target in targets])

    held_out = fit(early)
    return FittedPart(
        held_out,
        refit,
        [problem.only_epoch(held_out)],
        1,
        lambda line: {"coefficients": _coefficients(line, problem)},
    )


def _coefficients(line: Line, problem: SeriesProblem) -> dict[str, Any]:
    """By target. They turn scaled features into the smoother's error, in units of its spread."""
    names = [*problem.train.names, *(f"{name}, at first" for name in problem.train.names)]
    return {
        target: {
            "alpha": alpha,
            "intercept": own[0],
            "numbers": {name: slope for name, slope in zip(names, own[1:], strict=True) if slope},
        }
        for target, alpha, own in zip(problem.spec.targets, line.penalties, line.coefficients, strict=True)
    }


def _moments(examples: WindowSample, target: int) -> Moments:
    rows, errors, weights = rows_of(
        examples.take(examples.of_target(target)), linear_cells, presets.PointParts.linear_rows
    )
    farthest = presets.PointParts.farthest_linear_error
    return Moments.of(rows, errors.clip(-farthest, farthest)[:, None], weights)
