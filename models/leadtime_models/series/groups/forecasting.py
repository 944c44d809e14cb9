"""A forecast with `by`: the groups that it asks for, and their sums."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from leadtime_models.arrays import Flags
from leadtime_models.errors import InputError
from leadtime_models.notices import Notice
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.blend.forecaster import ForecastArrays, Forecaster
from leadtime_models.series.blend.totals import Totals
from leadtime_models.series.data.frame import SeriesFrame, Spans
from leadtime_models.series.data.ids import Ids, describe, keys_of
from leadtime_models.series.data.warnings import about
from leadtime_models.series.fitted import FittedSeries
from leadtime_models.series.forecasting import ForecastPlan
from leadtime_models.series.groups.corrections import Corrections
from leadtime_models.series.hierarchy.distributions import GroupMoments, Shapes
from leadtime_models.series.hierarchy.membership import Membership, labels_of
from leadtime_models.series.hierarchy.model import Groups, find_level
from leadtime_models.series.hierarchy.sums import group_layout
from leadtime_models.series.quantiles import QuantileGrid
from leadtime_models.series.requests.origins import Origins
from leadtime_models.series.requests.request import Request
from leadtime_models.series.requests.window import window_of

_GROUPS_A_CHUNK = 2048


@dataclass(frozen=True)
class ByGroup:
    """The groups that a request asks for."""

    groups: Groups
    level: int
    membership: Membership  # with its columns in the level's order
    members: Origins
    plan: ForecastPlan  # for the reply's tables

    @classmethod
    def choose(cls, model: FittedSeries, request: Request, by: Sequence[str], origins: Origins) -> ByGroup:
        """`origins` has every series, and the request's `series` names groups."""
        level, groups = find_level(model.groups, by), model.groups
        assert groups is not None
        columns, labels = groups.levels[level].columns, labels_of(origins.frame, groups.types)
        if request.series is not None:
            asked = Membership.of(labels, [by])
            chosen = find_groups(asked.ids[0], request.series, by)
            series = np.flatnonzero(np.isin(asked.of_series[0], chosen))
            frame = SeriesFrame.blank(model.layout, origins.frame.spans.take(series), origins.frame.ahead)
            frame.copy_from(origins.frame, np.arange(len(series)), series)
            origins, labels = (
                replace(origins, frame=frame, begins=origins.begins[series]),
                labels.take(series),
            )
        membership = Membership.of(labels, [columns])
        ids = Ids([membership.ids[0].columns[columns.index(name)] for name in by])
        spans, places = origins.frame.spans, membership.of_series[0]
        a_member, begins = np.unique(places, return_index=True)[1], np.full(len(ids), model.layout.horizon)
        np.minimum.at(begins, places, origins.begins)
        _check_ends(origins.frame, a_member[places])
        lasts = spans.lasts[a_member]
        own = Spans(ids, 0 * lasts, spans.alignments[a_member], lasts, lasts)
        frame = SeriesFrame.blank(group_layout(model.layout, list(by), len(ids)), own, model.layout.horizon)
        window = window_of(Origins(frame, begins, []), request)
        notices = window.notices + _partial_groups(model, groups, columns, origins, membership.ids[0], ids)
        plan = ForecastPlan(request, frame, frame.panel(), window, begins, begins[:0], notices)
        return cls(groups, level, membership, origins, plan)

    def cells(self, n_parts: int) -> int:
        """The reply's, or those of an ordinary forecast of the members, which it costs as much as."""
        groups, steps = self.plan.window.shown.shape
        own = groups * (1 + len(self.plan.request.levels) + n_parts)
        return int(
            max(own, len(self.members.begins) * (4 + n_parts)) * steps * self.plan.panel.targets.shape[1]
        )

    def sum(self, values: Floats) -> Floats:
        """Of [series, steps, ...]. A series adds nothing before its launch."""
        return self.membership.sum(self._begun(values))

    def forecast(
        self, members: ForecastArrays, forecaster: Forecaster, corrections: Corrections
    ) -> ForecastArrays:
        """`members` has the quantiles of the forecaster's grid."""
        request, summed, grid = self.plan.request, self.plan.window.summed, forecaster.grid
        levels, quantiles, totals = request.levels or (0.5,), [], []
        for target, profile in enumerate(forecaster.featurizer.profiles):
            low, high = self._bounds(target)
            on_grid = self._on_grid(members, grid, corrections, target)
            quantiles.append(
                profile.snap(on_grid @ grid.at_levels(levels)).clip(low[..., None], high[..., None])
            )
            if request.totals:
                steps = np.maximum(summed.sum(1, keepdims=True), 1)
                sums = _totals(self.groups.levels[self.level].totals[target], on_grid, levels, summed)
                totals.append(profile.snap(sums).clip(steps * low, steps * high))
        assert members.clipped is not None
        clipped = self.sum(members.clipped[:, None, None] * np.ones_like(members.mean)).any((1, 2))
        made = ForecastArrays(self.sum(members.mean), np.stack(quantiles, 2), clipped=np.asarray(clipped))
        if not request.totals:
            return made
        return replace(
            made, total_mean=(made.mean * summed[..., None]).sum(1), total_quantiles=np.stack(totals, 1)
        )

    def _on_grid(
        self, members: ForecastArrays, grid: QuantileGrid, corrections: Corrections, target: int
    ) -> Floats:
        level, ids = self.groups.levels[self.level], self.membership.ids[0]
        steps = members.mean.shape[1]
        widening = level.widening[target, :steps]
        if corrections.origin is not None:
            own = corrections.widening[self.level][corrections.group_ids[self.level].places_of(ids)]
            widening = widening * own[:, :steps, target, None]
        if target not in (shapes := corrections.shapes_kept_for(members)):
            floors = self.members.frame.floors(target)[:, None, None]
            shapes[target] = Shapes.of(self._begun(np.maximum(members.quantiles[:, :, target], floors)), grid)
        moments = GroupMoments.of(
            self.membership, self._begun(members.mean[..., target]), shapes[target], grid
        )
        return moments.quantiles(
            level.correlations[target, level.ids.places_of(ids)], widening, *self._bounds(target)
        )

    def _bounds(self, target: int) -> tuple[Floats, Floats]:
        """[groups, 1] each. A member that is yet to be launched is 0 at first, whatever its bounds."""
        frame, is_late = self.members.frame, self.members.begins > 0
        low, high = frame.floors(target), np.full(len(is_late), frame.layout.limits[target][1])
        low[is_late], high[is_late] = np.minimum(low[is_late], 0), np.maximum(high[is_late], 0)
        return self.membership.sum(low[:, None]), self.membership.sum(high[:, None])

    def _begun(self, values: Floats) -> Floats:
        begun = np.arange(values.shape[1]) >= self.members.begins[:, None]
        return values if begun.all() else values * begun.reshape(*begun.shape, *[1] * (values.ndim - 2))


def _totals(totals: Totals, on_grid: Floats, levels: Sequence[float], summed: Flags) -> Floats:
    chunks = (slice(start, start + _GROUPS_A_CHUNK) for start in range(0, len(summed), _GROUPS_A_CHUNK))
    return np.concatenate([totals.quantiles(on_grid[one], np.array(levels), summed[one]) for one in chunks])


def find_groups(ids: Ids, wanted: Sequence[object], by: Sequence[str]) -> Indexes:
    if not by:
        raise InputError("With an empty `by` there is only the total. Leave `series` out.", ("series",))
    keys = keys_of(wanted, by)
    places = ids.find(keys)
    if (places < 0).any():
        name = describe(keys[places.argmin()]).replace("series", "group", 1)
        raise InputError(f"There is no {name}. With `by`, `series` takes values of {list(by)}.", ("series",))
    return places


def _check_ends(frame: SeriesFrame, partners: Indexes) -> None:
    """`partners` gives each series one of its group."""
    ends = frame.layout.grid.times(frame.spans.lasts, frame.spans.alignments)
    if (differs := ends != ends[partners]).any():
        pair = [differs.argmax(), partners[differs.argmax()]]
        names, times = [frame.spans.ids.name(one) for one in pair], frame.layout.clock.spell(ends[pair])
        message = f"The rows of {names[0]} end at {times[0]}, and those of {names[1]} at {times[1]}"
        raise InputError(f"{message}, so their group has no sum. Send rows up to the same time.", ("by",))


def _partial_groups(
    model: FittedSeries, groups: Groups, columns: list[str], origins: Origins, found: Ids, shown: Ids
) -> list[Notice]:
    if origins.sent is None:
        return []
    stored = model.stored
    absent = np.flatnonzero(~stored.ended & (origins.sent.places_of(stored.frame.spans.ids) < 0))
    if not len(absent):
        return []
    lacking = Membership.of(labels_of(stored.frame, groups.types).take(absent), [columns]).ids[0]
    sentence = "`history` lacks some members of {}, so the sum covers only the others."
    return about(shown, lacking.places_of(found) >= 0, "partial_groups", sentence)
