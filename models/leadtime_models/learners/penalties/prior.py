"""Shrinking towards beliefs."""

from __future__ import annotations

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from leadtime_models.arrays import Numeric
from leadtime_models.data.spec import DataSpec
from leadtime_models.data.types import Feature
from leadtime_models.learners.losses.base import Outcome
from leadtime_models.learners.penalties.base import (
    BasePenalty,
    Prepared,
    Setting,
    require_among,
    require_numbers,
)

PRIOR_PREDICTIONS = "\0prior"  # where `Examples.extras` holds what the earlier version predicts
_STEP = 0.5  # slopes are measured over this many standard deviations


class Prior(BasePenalty):
    """Pulls slopes towards given coefficients, or outputs towards those of an earlier version's weights."""

    kind: Literal["prior"] = "prior"
    coefficients: dict[str, float] | None = Field(
        None, min_length=1, max_length=64, description="By feature: the target's change for one unit more."
    )
    version: int | None = Field(None, ge=1, lt=2**31, description="An earlier version of the same model.")
    target: str | None = Field(None, description="The output that it applies to. All of them by default.")

    @model_validator(mode="after")
    def _one_belief(self) -> Self:
        if (self.coefficients is None) == (self.version is None):
            raise ValueError("give either coefficients or version")
        return self

    def check(self, spec: DataSpec, features: list[Feature]) -> None:
        require_numbers(list(self.coefficients or {}), features, self.kind)
        require_among([self.target], spec.targets, "targets", self.kind)

    def prepare(self, setting: Setting) -> Prepared:
        return (
            self._towards_slopes(setting, self.coefficients)
            if self.coefficients
            else self._towards_version(setting)
        )

    def _towards_version(self, setting: Setting) -> Prepared:
        believed = setting.constant(setting.units.standard(setting.rows.extras[PRIOR_PREDICTIONS]))
        places = setting.places(self.target)
        return Prepared(
            lambda outcome, _, rows: ((outcome.predicted - believed[rows])[..., places] ** 2).mean()
        )

    def _towards_slopes(self, setting: Setting, coefficients: dict[str, float]) -> Prepared:
        places, random = setting.places(self.target), np.random.default_rng(0)
        views, beliefs = [], []
        for feature, coefficient in coefficients.items():
            steps = random.choice([-_STEP, _STEP], len(setting.rows))
            inputs, moved = setting.nudged(feature, steps)
            spread = setting.spreads[setting.layout.numbers.index(feature)]
            slope = coefficient * spread / setting.units.scale * moved
            views.append(inputs)
            beliefs.append((setting.constant(1 / steps[:, None]), setting.constant(slope)))

        def term(outcome: Outcome, nudged: list[Numeric], rows: Numeric) -> Numeric:
            return sum(
                (((there - outcome.predicted) * per_step[rows] - slope[rows])[..., places] ** 2).mean()
                for there, (per_step, slope) in zip(nudged, beliefs, strict=True)
            )

        return Prepared(term, tuple(views))
