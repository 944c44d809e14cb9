"""Outputs that only rise, or only fall, with a feature."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from leadtime_models.arrays import Integers, Numeric
from leadtime_models.data.examples import TableLayout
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


class Monotonic(BasePenalty):
    """The mean slope in the wrong direction, between each row and a copy with the feature moved."""

    kind: Literal["monotonic"] = "monotonic"
    feature: str
    direction: Literal["increasing", "decreasing"] = "increasing"
    target: str | None = Field(None, description="The output that it applies to. All of them by default.")

    @property
    def sign(self) -> int:
        return 1 if self.direction == "increasing" else -1

    def check(self, spec: DataSpec, features: list[Feature]) -> None:
        require_numbers([self.feature], features, self.kind)
        require_among([self.target], spec.targets, "targets", self.kind)

    def prepare(self, setting: Setting) -> Prepared:
        random, count = np.random.default_rng(0), len(setting.rows)
        steps = random.uniform(0.05, 0.5, count) * random.choice([-1, 1], count)
        inputs, _ = setting.nudged(self.feature, steps)
        wrong_way = setting.constant(-self.sign / steps[:, None])
        places = setting.places(self.target)

        def term(outcome: Outcome, nudged: list[Numeric], rows: Numeric) -> Numeric:
            return ((nudged[0] - outcome.predicted)[..., places] * wrong_way[rows]).clip(min=0).mean()

        return Prepared(term, (inputs,))


def monotonic_signs(penalties: Sequence[BasePenalty] | None, layout: TableLayout) -> Integers:
    """[numbers, targets]: 1 where an output may only rise with a number, -1 where only fall, and else 0."""
    signs = np.zeros((len(layout.numbers), len(layout.targets)), int)
    for penalty in penalties or []:
        if isinstance(penalty, Monotonic) and penalty.strength:
            targets = slice(None) if penalty.target is None else layout.targets.index(penalty.target)
            signs[layout.numbers.index(penalty.feature), targets] = penalty.sign
    return signs
