"""What a series model stores about its groups."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leadtime_models.errors import InputError
from leadtime_models.presets import GroupSettings
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.blend.forecaster import Forecaster
from leadtime_models.series.blend.totals import Totals
from leadtime_models.series.data.ids import Ids
from leadtime_models.series.data.layout import SeriesLayout


@dataclass(frozen=True)
class Level:
    """One of the spec's `groups`. Arrays by group end with an entry for one that training never saw."""

    columns: list[str]
    ids: Ids
    counts: Indexes  # [groups + 1]: of members
    codes: Indexes  # [groups + 1]: in the groups' forecaster; 0 if it has no forecast of its own
    correlations: Floats  # [targets, groups + 1]: between two members' errors
    widening: Floats  # [targets, horizon, grid levels]
    totals: list[Totals]  # for each target

    def verify(self) -> None:
        sizes = {len(self.counts), len(self.codes), self.correlations.shape[1], len(self.ids) + 1}
        if len(sizes) > 1 or not (np.isfinite(self.correlations).all() and np.isfinite(self.widening).all()):
            raise ValueError("its groups do not fit together")


@dataclass(frozen=True)
class Groups:
    levels: list[Level]
    types: dict[str, str]  # the Arrow type of each static column that names a group
    forecaster: Forecaster | None  # of the groups' own sums
    trusts: Floats  # [targets]: the weight of all the groups' own forecasts, where the members' is 1
    settings: GroupSettings

    @property
    def columns(self) -> list[list[str]]:
        return [level.columns for level in self.levels]

    def check(self, layout: SeriesLayout, grid_levels: int) -> None:
        """For groups that come from a checkpoint."""
        targets, named = len(layout.limits), {name for columns in self.columns for name in columns}
        fits = self.trusts.shape == (targets,) and named <= {*layout.id_columns, *layout.static.levels}
        if not fits or any(
            one.widening.shape != (targets, layout.horizon, grid_levels) for one in self.levels
        ):
            raise ValueError("its groups do not match its stored rows")


def find_level(groups: Groups | None, by: Sequence[str]) -> int:
    levels = [] if groups is None else groups.columns
    for place, columns in enumerate(levels):
        if sorted(columns) == sorted(by):
            return place
    mend = f"Ask for one of {levels}, or train with it" if levels else "It has none: train with it"
    raise InputError(
        f"`by` is {list(by)}, which is not in this version's `groups`. {mend} in `groups`.", ("by",)
    )
