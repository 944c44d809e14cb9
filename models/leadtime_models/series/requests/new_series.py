"""Series that only `future` has, such as items about to be launched."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leadtime_models.arrays import Flags
from leadtime_models.data.names import find_names
from leadtime_models.data.types import one_array
from leadtime_models.errors import listing
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.data.frame import SeriesFrame, Spans
from leadtime_models.series.data.future import Future
from leadtime_models.series.data.history import StoredHistory
from leadtime_models.series.data.placing import Placed
from leadtime_models.series.data.warnings import about, unseen_categories
from leadtime_models.series.requests.origins import Origins


def with_new_series(
    origins: Origins, stored: StoredHistory, future: Future | None, has_peers: bool
) -> Origins:
    """They share the origin of most series, and begin at their first row in `future`."""
    layout = stored.frame.layout
    if future is None or not layout.id_columns or future.ids == origins.frame.spans.ids:
        return origins
    new = stored.frame.spans.ids.places_of(future.ids) < 0
    if new.any() and origins.sent is not None:
        new &= origins.sent.places_of(future.ids) < 0
    if not new.any():
        return origins

    live = origins.frame.spans if origins.sent is not None else stored.frame.spans
    ends, examples, counts = np.unique(live.lasts, return_index=True, return_counts=True)
    last, alignment = int(ends[counts.argmax()]), int(live.alignments[examples[counts.argmax()]])
    begins, taken = np.zeros(len(new), np.int64), np.zeros_like(new)
    if origins.is_narrowed:
        reason = "`series` or `history` narrows the reply"
    elif not layout.static.names:
        reason = "a new series needs `static` columns, which this version lacks"
    elif not has_peers:
        reason = "this version cannot forecast from like series. Train another, on several series"
    else:
        begins = _begins(future, last)
        taken = new & _fill_static_columns(future) & (begins < layout.horizon)
        reason = f"a new series needs a row inside the horizon, with {listing(layout.static.names)} filled"
    left_out = f"Only `future` has {{}}, which got no forecast: {reason}."
    notices = origins.notices + about(future.ids, new & ~taken, "series_left_out", left_out)
    if not taken.any():
        return replace(origins, notices=notices)

    chosen, old = np.flatnonzero(taken), origins.frame
    same = np.ones(len(chosen), np.int64)
    spans = Spans(future.ids.take(chosen), 0 * same, alignment * same, last * same, last * same)
    rows = np.flatnonzero(taken[future.series])
    rows = rows[np.argsort(future.series[rows], kind="stable")]
    offsets = np.searchsorted(future.series[rows], np.append(chosen, len(new)))
    added = SeriesFrame.blank(layout, spans, layout.horizon)
    added.fill_static(future.table, Placed(spans.ids, offsets, rows, rows, rows, same), layout.static.names)
    frame = SeriesFrame.blank(layout, old.spans.then(spans), layout.horizon, rows_given=len(old.targets))
    for part, first in ((old, 0), (added, len(old.spans.ids))):
        frame.copy_from(part, first + np.arange(len(part.spans.ids)), np.arange(len(part.spans.ids)))

    unseen = "Training never saw {}: the forecast rests on the series most like it, and on earlier launches."
    notices += about(future.ids, taken, "unseen_series", unseen)
    notices += unseen_categories(future.table.take(rows), [layout.static], layout.id_columns)
    return replace(origins, frame=frame, begins=np.append(origins.begins, begins[chosen]), notices=notices)


def _begins(future: Future, last: int) -> Indexes:
    """[series]: the first step ahead that has a row."""
    layout = future.layout
    if None in find_names(layout.clock.columns, future.table.column_names):
        return np.zeros(len(future.ids), np.int64)
    aggregation = None if layout.known.names else layout.aggregation
    if aggregation is None:
        ticks = layout.grid.ticks(future.times)
    else:
        times = aggregation.read(future.table, layout.id_columns).times
        ticks = layout.grid.ticks(aggregation.bins.names(aggregation.bins.ticks(times)))
    begins = np.full(len(future.ids), layout.horizon)
    np.minimum.at(begins, future.series[ticks > last], ticks[ticks > last] - last - 1)
    return begins


def _fill_static_columns(future: Future) -> Flags:
    """[series]"""
    filled = np.ones(len(future.ids), bool)
    for place in find_names(future.layout.static.names, future.table.column_names):
        if place is None:
            return ~np.ones_like(filled)
        empty = np.asarray(one_array(future.table.column(place)).is_null(nan_is_null=True))
        filled &= np.bincount(future.series[~empty], minlength=len(filled)) > 0
    return filled
