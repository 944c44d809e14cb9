"""Outputs that obey a linear identity."""

from __future__ import annotations

from typing import Literal

import numpy as np
from pydantic import Field

from leadtime_models.data.spec import DataSpec
from leadtime_models.data.types import Feature
from leadtime_models.errors import InputError
from leadtime_models.learners.penalties.base import BasePenalty, Prepared, Setting, require_among


class Relation(BasePenalty):
    """The mean squared gap in: sum of coefficient × output = constant."""

    kind: Literal["relation"] = "relation"
    coefficients: dict[str, float] = Field(min_length=1, description="By target.")
    constant: float = 0.0

    def check(self, spec: DataSpec, features: list[Feature]) -> None:
        require_among([*self.coefficients], spec.targets, "targets", self.kind)
        if not any(self.coefficients.values()):
            raise InputError(
                "The relation penalty needs a coefficient that is not 0.", ("training", "penalties")
            )

    def prepare(self, setting: Setting) -> Prepared:
        given = np.array([self.coefficients.get(target, 0.0) for target in setting.layout.targets])
        standard = given * setting.units.scale
        size = np.linalg.norm(standard)
        factors = setting.constant(standard / size)
        offset = float((given @ setting.units.centre - self.constant) / size)
        return Prepared(lambda outcome, *_: (((outcome.predicted * factors).sum(-1) + offset) ** 2).mean())
