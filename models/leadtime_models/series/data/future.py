"""The known covariates for the steps ahead."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from leadtime_models.data.names import find_names
from leadtime_models.errors import InputError, listing
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.data.ids import group_rows

_MOST_LISTED = 10


def fill_future(frame: SeriesFrame, future: pa.Table | None, horizon: int) -> pa.Table | None:
    """Gives the rows that it used. Those of other series, or of other times, are ignored."""
    layout = frame.layout
    if not layout.known.names:
        _refuse_unusable(future, [*layout.id_columns, *layout.clock.columns])
        return None
    table_rows = rows_ahead(frame, future, horizon)
    if future is None or (table_rows < 0).any():
        raise InputError(
            f"Send {listing(layout.known.names)} for every step ahead. There is no row for "
            f"{_describe(frame, np.flatnonzero(table_rows < 0), horizon)}."
        )
    rows = (frame.offsets[:-1] + frame.spans.lengths)[:, None] + np.arange(horizon)
    frame.steps["known"][rows.ravel()] = layout.known.read(future, table_rows)
    return future if len(table_rows) == future.num_rows else future.take(table_rows)


def rows_ahead(frame: SeriesFrame, future: pa.Table | None, horizon: int) -> Indexes:
    """[series x steps ahead]: the table's row for each, or -1."""
    table_rows = np.full(len(frame.spans.ids) * horizon, -1)
    if future is not None and future.num_rows:
        used, slots = _slots(frame, future, horizon)
        table_rows[slots] = used
        if (table_rows[slots] != used).any():
            repeated = np.unique(slots[table_rows[slots] != used])
            raise InputError(f"There are several rows for {_describe(frame, repeated, horizon)}. Keep one.")
    return table_rows


def _slots(frame: SeriesFrame, future: pa.Table, horizon: int) -> tuple[Indexes, Indexes]:
    """The rows that are a step ahead of some series, and for each `series * horizon + step`."""
    layout, spans = frame.layout, frame.spans
    ids, groups = group_rows(future, layout.id_columns)
    times = layout.clock.read(future, groups)
    ticks = layout.grid.ticks(times)
    series = spans.ids.find(ids.keys)[groups]
    steps = ticks - spans.lasts[series] - 1
    wanted = (series >= 0) & (steps >= 0) & (steps < horizon)
    used = np.flatnonzero(wanted & layout.grid.holds(times, ticks, spans.alignments[series]))
    return used, series[used] * horizon + steps[used]


def _describe(frame: SeriesFrame, slots: Indexes, horizon: int) -> str:
    spans = frame.spans
    series, steps = np.divmod(slots[:_MOST_LISTED], horizon)
    times = frame.layout.grid.times(spans.lasts[series] + 1 + steps, spans.alignments[series])
    frame.layout.clock.check_range(times)
    pairs = zip(series, frame.layout.clock.spell(times), strict=True)
    listed = ", ".join(f"{spans.ids.name(place)} at {time}" for place, time in pairs)
    return listed if len(slots) <= _MOST_LISTED else f"{listed} and {len(slots) - _MOST_LISTED:,} more"


def _refuse_unusable(future: pa.Table | None, keys: list[str]) -> None:
    given = [] if future is None else future.column_names
    harmless = find_names(keys, given)
    unusable = [name for place, name in enumerate(given) if place not in harmless]
    if unusable:
        raise InputError(
            f"This version has no `known_future` columns, so it cannot use {listing(unusable)}. "
            "Leave the table out, or train with `known_future`."
        )
