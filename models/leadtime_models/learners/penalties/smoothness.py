"""Outputs that change little over time."""

from __future__ import annotations

from typing import ClassVar, Literal

from leadtime_models.learners.penalties.base import BasePenalty, Prepared, Setting


class Smoothness(BasePenalty):
    """The mean squared change of the outputs between consecutive times of the same series."""

    kind: Literal["smoothness"] = "smoothness"

    pairs_times: ClassVar[bool] = True

    def prepare(self, setting: Setting) -> Prepared:
        return Prepared(
            lambda outcome, before, _: ((outcome.predicted - before[0]) ** 2).mean(),
            (setting.rows.previous(),),
        )
