"""Outputs that carry no trace of a column."""

from __future__ import annotations

from typing import Literal

import numpy as np
from pydantic import Field

from leadtime_models.arrays import Numeric
from leadtime_models.data.spec import DataSpec
from leadtime_models.data.types import Feature
from leadtime_models.learners.losses.base import Outcome
from leadtime_models.learners.losses.trading import correlation
from leadtime_models.learners.penalties.base import BasePenalty, Prepared, Setting, require_among


class Decorrelate(BasePenalty):
    """The squared correlation of each output with a column, which by default is not a feature."""

    kind: Literal["decorrelate"] = "decorrelate"
    column: str
    target: str | None = Field(None, description="The output that it applies to. All of them by default.")

    @property
    def columns(self) -> list[str]:
        return [self.column]

    def check(self, spec: DataSpec, features: list[Feature]) -> None:
        require_among([self.target], spec.targets, "targets", self.kind)

    def prepare(self, setting: Setting) -> Prepared:
        values = setting.rows.extras[self.column][:, None]
        seen = ~np.isnan(values)
        centred = np.where(seen, values - values.sum(where=seen) / max(seen.sum(), 1), 0)
        other, weights = setting.constant(centred / (centred.std() or 1)), setting.constant(1.0 * seen)
        places = setting.places(self.target)

        def term(outcome: Outcome, _: list[Numeric], rows: Numeric) -> Numeric:
            return (correlation(outcome.predicted[..., places], other[rows], weights[rows]) ** 2).mean()

        return Prepared(term)
