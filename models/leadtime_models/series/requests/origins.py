"""Which series a forecast covers, each with its history up to its origin."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from leadtime_models.errors import InputError
from leadtime_models.notices import Notice
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.data import warnings
from leadtime_models.series.data.ending import ended_series
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.data.history import StoredHistory
from leadtime_models.series.data.ids import Ids, describe, keys_of
from leadtime_models.series.data.layout import SeriesLayout
from leadtime_models.series.data.placing import sort_rows
from leadtime_models.series.data.steps import later_steps
from leadtime_models.series.requests.request import Request, reading

_LEFT_OUT = "No forecast was made for {}, which ended. To get one, name it in `series`."
_KEPT = "The forecast of {} goes on from rows that ended."


@dataclass(frozen=True)
class Origins:
    frame: SeriesFrame
    begins: Indexes  # [series]: the first step ahead that it has; later than 0 before a launch
    notices: list[Notice]
    sent: Ids | None = None  # the series of `history`
    is_narrowed: bool = False  # the request asks for only some of the live series


def origins_of(stored: StoredHistory, request: Request, context: int) -> Origins:
    if request.history is None:
        if request.through is not None:
            message = "`through` says how far `history` reaches. Send `history`, or leave `through` out."
            raise InputError(message, ("through",))
        return _from_stored(stored, request, context, [])
    with reading("history"):
        steps = later_steps(stored, request.history, request.through, private=request.private)
    if request.history.num_rows and not steps.table.num_rows and steps.notices:
        return _from_stored(stored, request, context, steps.notices)
    return _from_history(stored, steps.table, request, context, steps.notices)


def find_series(ids: Ids, wanted: Sequence[Any], layout: SeriesLayout, mend: str) -> Indexes:
    keys = keys_of(wanted, layout.id_columns)
    places = ids.find(keys)
    if len(unknown := np.flatnonzero(places < 0)):
        names = ", ".join(describe(keys[place]) for place in unknown[:8])
        more = f" (and {len(unknown) - 8:,} more)" * (len(unknown) > 8)
        raise InputError(f"There is no {names}{more} in {mend}.", ("series",))
    return places


def _from_stored(stored: StoredHistory, request: Request, context: int, notices: list[Notice]) -> Origins:
    layout, ids, named = stored.frame.layout, stored.frame.spans.ids, request.series
    mend = "the training data. Check the spelling, or send its rows as `history`"
    chosen = np.arange(len(ids))[request.among] if named is None else find_series(ids, named, layout, mend)
    ended, begins = stored.ended[chosen], 0
    keeps = named is not None or not ended.any() or stored.ended.all()
    if ended.any():
        notices = notices + warnings.about(
            ids.take(chosen), ended, "ended_series", _KEPT if keeps else _LEFT_OUT
        )
    if not keeps:
        # A frame needs a series, so a batch of ended ones keeps one that shows no step.
        chosen, begins = (chosen[:1], layout.horizon) if ended.all() else (chosen[~ended], 0)
    frame = stored.recent(chosen, context, layout.horizon)
    if not begins:
        notices = notices + warnings.history_warnings(frame, recent=_recent(layout, context))
    return Origins(frame, np.full(len(chosen), begins), notices, is_narrowed=named is not None)


def _from_history(
    stored: StoredHistory, table: pa.Table, request: Request, context: int, notices: list[Notice]
) -> Origins:
    layout, named = stored.frame.layout, request.series
    with reading("history"):
        rows = sort_rows(table, layout.id_columns, layout.clock)
    sent = rows.ids
    if named is not None:
        rows = rows.take(find_series(sent, named, layout, "`history`. Send its rows, or leave it out"))
    with reading("history"):
        overlay = stored.overlay(table, rows, context, private=request.private)
    ended = ended_series(overlay.frame)
    keeps = named is not None or ended.all() or not ended.any()
    notices = notices + warnings.about(rows.ids, ended, "ended_series", _KEPT if keeps else _LEFT_OUT)
    if not keeps:
        overlay = stored.overlay(table, rows.take(np.flatnonzero(~ended)), context, private=request.private)

    absent = stored.absent_from(sent)
    if named is None:
        notices += warnings.absent_series(stored, absent)
    notices += warnings.series_without_store(overlay) + warnings.early_origins(stored, overlay)
    notices += warnings.history_warnings(overlay.frame, overlay, _recent(layout, context))
    notices += warnings.unseen_categories(
        table, [layout.known, layout.past, layout.static], layout.id_columns
    )
    begins = np.zeros(len(overlay.stored), np.int64)
    return Origins(overlay.frame, begins, notices, sent, is_narrowed=named is not None or bool(absent.any()))


def _recent(layout: SeriesLayout, context: int) -> int:
    """The steps within which a gap is worth a warning."""
    return min(max(layout.horizon, layout.seasons[0], 8), context)
