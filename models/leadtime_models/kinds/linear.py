"""The `linear` kind: ridge, LASSO (Tibshirani 1996) or elastic net."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from leadtime_models.arrays import Floats
from leadtime_models.data.examples import TableLayout
from leadtime_models.kinds.kind import Kind, refuse_other_losses, refuse_soft_penalties
from leadtime_models.learners.linear.predictor import LinearPredictor
from leadtime_models.learners.penalties.monotonic import monotonic_signs
from leadtime_models.learners.spec import TrainingSpec
from leadtime_models.series.parts.linear import fit_line
from leadtime_models.series.parts.problem import FittedPart, SeriesProblem
from leadtime_models.table.epochs import EpochScorer
from leadtime_models.table.problem import Fit, TableProblem

_TIME_BLOCKS = 4
_MOST_SHOWN = 200  # values of one category


class Linear(Kind):
    """A linear model whose coefficients are shrunk, and shown with the version."""

    kind: Literal["linear"] = "linear"
    l1_ratio: float = Field(1.0, ge=0, le=1, description="0 is ridge, 1 is LASSO, between is elastic net.")
    alpha: float | None = Field(
        None, ge=0, le=1e12, description="The penalty. By default, time-ordered validation chooses it."
    )

    series_losses: ClassVar[list[str]] = ["mse"]

    def training_defaults(self, spec: TrainingSpec, rows: int) -> dict[str, Any]:
        return {"loss": "mse", "penalties": [], "refit": True, "seed": 0}

    def check(self, spec: TrainingSpec) -> None:
        refuse_other_losses(spec, ["mse"])
        refuse_soft_penalties(spec)

    def fit_table(self, problem: TableProblem) -> Fit:
        from leadtime_models.learners.linear.fitting import LinearProblem

        layout, refit = problem.layout, problem.spec.training.refit
        problem.monitor.stage("training")
        signs = monotonic_signs(problem.spec.training.penalties, layout)
        early = LinearProblem(problem.train, layout.sizes, self.l1_ratio, _TIME_BLOCKS, signs)
        if self.alpha is None:
            penalties = early.choose_penalties(problem.validation)
        else:
            penalties = np.full(len(layout.targets), self.alpha)
        held_out = served = early.fit(penalties)
        epochs = [EpochScorer(problem).single_epoch(held_out)]
        if refit:
            problem.monitor.stage("refitting")
            served = LinearProblem(problem.everything, layout.refit_sizes, self.l1_ratio, 1, signs).fit(
                penalties
            )
        details = {"coefficients": _coefficients(served, layout, penalties)}
        weights: Literal["refit", "best_epoch"] = "refit" if refit else "best_epoch"
        return Fit(held_out, served, weights, served.n_parameters, 1, epochs, details=details)

    def series_defaults(self, spec: TrainingSpec) -> dict[str, Any]:
        return {"loss": "mse", "refit": True, "seed": 0}

    def fit_parts(self, problem: SeriesProblem) -> dict[str, FittedPart]:
        return {"linear": fit_line(problem, self.alpha, self.l1_ratio)}


def _coefficients(model: LinearPredictor, layout: TableLayout, penalties: Floats) -> dict[str, Any]:
    """By target, in the user's units: a slope for each number, and an effect for each category's values."""
    slopes = model.slopes * model.scaler.factor[:, None]
    intercepts = model.intercept - model.scaler.centre @ slopes
    return {
        target: {
            "alpha": penalties[place],
            "intercept": intercepts[place],
            "numbers": dict(zip(layout.numbers, slopes[:, place], strict=True)),
            "categories": {
                name: _largest(levels, effects[1:, place])
                for name, levels, effects in zip(layout.categories, layout.levels, model.effects, strict=True)
            },
        }
        for place, target in enumerate(layout.targets)
    }


def _largest(levels: list[str], effects: Floats) -> dict[str, float]:
    order = np.argsort(-abs(effects), kind="stable")[:_MOST_SHOWN]
    return {levels[code]: effects[code] for code in order if effects[code]}
