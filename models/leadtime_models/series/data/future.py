"""The `future` table: known covariates for the steps ahead, and the series that are new."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Flags
from leadtime_models.data.names import find_names
from leadtime_models.errors import InputError, listing
from leadtime_models.notices import Notice
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.data.ids import Ids, group_rows
from leadtime_models.series.data.layout import SeriesLayout
from leadtime_models.series.data.steps import long_rows
from leadtime_models.series.data.warnings import empty_cells, unseen_categories

_MOST_LISTED = 5


@dataclass(frozen=True)
class Future:
    """A row for each series and step. With no known covariates it only names new series."""

    layout: SeriesLayout
    table: pa.Table
    ids: Ids
    series: Indexes  # [rows]
    broken: list[int]  # the times of steps whose means are of only some of their days

    @classmethod
    def read(cls, layout: SeriesLayout, table: pa.Table | None) -> Future | None:
        """None if it has nothing to say."""
        if table is None:
            return None
        known, keys, broken = layout.known.names, [*layout.id_columns, *layout.clock.columns], []
        table = long_rows(layout, table, known) if len(known) == 1 else table
        usable = find_names([*keys, *known, *layout.static.names], table.column_names)
        if not known:
            _refuse_unusable([name for place, name in enumerate(table.column_names) if place not in usable])
        if not table.num_rows or (not known and None in usable[: len(layout.id_columns)]):
            return None
        if layout.aggregation is not None and known:
            table = table.select(sorted({place for place in usable if place is not None}))
            lines = layout.aggregation.read(table, layout.id_columns)
            made = layout.aggregation.apply(lines, layout.id_columns, ahead=True)
            table, broken = made.table, made.broken
        return cls(layout, table, *group_rows(table, layout.id_columns), broken) if table.num_rows else None

    @cached_property
    def times(self) -> Indexes:
        return self.layout.clock.read(self.table, self.series)


def fill_future(frame: SeriesFrame, future: Future | None, needed: Flags) -> list[Notice]:
    """`needed` is [series, steps ahead]. Rows of other series, or of other times, are ignored."""
    layout, horizon = frame.layout, needed.shape[1]
    if not layout.known.names or not needed.any():
        return []
    slots = np.flatnonzero(needed)
    used = rows_ahead(frame, future, needed)[slots]
    if future is None or (used < 0).any():
        raise InputError(
            f"There is no row for {_describe(frame, slots[used < 0], horizon)}. Give "
            f"{listing(layout.known.names)} for every step ahead. The plan template has the right rows."
        )
    rows = (frame.offsets[:-1] + frame.spans.lengths)[:, None] + np.arange(horizon)
    frame.steps["known"][rows.ravel()[slots]] = layout.known.read(future.table, used)
    table = future.table if len(used) == future.table.num_rows else future.table.take(used)
    notices = unseen_categories(table, [layout.known], []) + empty_cells(table, layout.known.names)
    if future.broken and len(broken := np.intersect1d(future.broken, future.times[used])):
        times = " and ".join(map(str, layout.clock.spell(broken)))
        message = f"At {times}, `future` covers only part of the step. That part stands for all of it."
        notices.append(Notice(code="partial_period", message=message))
    return notices


def rows_ahead(frame: SeriesFrame, future: Future | None, needed: Flags) -> Indexes:
    """[series x steps ahead]: the row of `future.table` for each that is needed, or -1."""
    table_rows = np.full(needed.size, -1)
    if future is not None:
        used, slots = _slots(frame, future, needed)
        table_rows[slots] = used
        if (table_rows[slots] != used).any():
            repeated = _describe(frame, np.unique(slots[table_rows[slots] != used]), needed.shape[1])
            raise InputError(f"There are several rows for {repeated}. Keep one.")
    return table_rows


def _slots(frame: SeriesFrame, future: Future, needed: Flags) -> tuple[Indexes, Indexes]:
    """The rows that are needed, and for each `series * horizon + step`."""
    grid, spans, horizon = frame.layout.grid, frame.spans, needed.shape[1]
    ticks = grid.ticks(future.times)
    series = spans.ids.places_of(future.ids)[future.series]
    steps = ticks - spans.lasts[series] - 1
    ahead = (series >= 0) & (steps >= 0) & (steps < horizon)
    ahead &= grid.holds(future.times, ticks, spans.alignments[series])
    slots = series * horizon + steps
    used = np.flatnonzero(ahead & needed.take(slots, mode="clip"))
    return used, slots[used]


def _describe(frame: SeriesFrame, slots: Indexes, horizon: int) -> str:
    spans = frame.spans
    series, steps = np.divmod(slots[:_MOST_LISTED], horizon)
    times = frame.layout.grid.times(spans.lasts[series] + 1 + steps, spans.alignments[series])
    frame.layout.clock.check_range(times)
    pairs = zip(series, frame.layout.clock.spell(times), strict=True)
    listed = ", ".join(f"{spans.ids.name(place)} at {time}" for place, time in pairs)
    return listed if len(slots) <= _MOST_LISTED else f"{listed} and {len(slots) - _MOST_LISTED:,} more"


def _refuse_unusable(names: list[str]) -> None:
    if names:
        raise InputError(
            f"This version has no `known_future` columns, so it cannot use {listing(names)}. "
            "Leave the table out, or train with `known_future`."
        )
