"""Positions that are spread over the assets."""

from __future__ import annotations

from typing import ClassVar, Literal

from leadtime_models.arrays import Numeric
from leadtime_models.data.spec import DataSpec
from leadtime_models.data.types import Feature
from leadtime_models.errors import InputError
from leadtime_models.learners.losses.base import Outcome
from leadtime_models.learners.losses.trading import sum_by_time
from leadtime_models.learners.penalties.base import BasePenalty, Prepared, Setting


class Concentration(BasePenalty):
    """The Herfindahl index of each time's absolute positions: 1 on one asset, 1/n when even over n."""

    kind: Literal["concentration"] = "concentration"
    by_time: ClassVar[bool] = True

    def check(self, spec: DataSpec, features: list[Feature]) -> None:
        if len(spec.targets) == 1 and not spec.series:
            raise InputError(
                "The concentration penalty needs several assets. Give several targets, or name the series.",
                ("training", "penalties"),
            )

    def prepare(self, setting: Setting) -> Prepared:
        units = setting.units
        size = max(abs(units.centre) + units.scale)  # the index does not depend on it, but float32 would
        centre, scale = setting.constant(units.centre / size), setting.constant(units.scale / size)

        def term(outcome: Outcome, *_: Numeric) -> Numeric:
            positions = outcome.predicted * scale + centre
            gross = sum_by_time(abs(positions), outcome.time_ends)
            return (sum_by_time(positions**2, outcome.time_ends) / (gross**2 + 1e-12)).mean()

        return Prepared(term)
