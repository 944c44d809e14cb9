"""Which steps ahead a reply shows, and which of them each total covers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Flags
from leadtime_models.data.faults import first_fault
from leadtime_models.data.ordering import number_columns
from leadtime_models.errors import InputError
from leadtime_models.notices import Notice
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.data.ids import group_rows
from leadtime_models.series.data.warnings import about
from leadtime_models.series.requests.origins import Origins
from leadtime_models.series.requests.request import Request, reading


@dataclass(frozen=True)
class Window:
    """Each is [series, steps ahead], as far as any series is shown."""

    needed: Flags  # must be forecast to reach those shown
    shown: Flags
    summed: Flags
    notices: list[Notice]

    @property
    def horizon(self) -> int:
        return int(self.shown.shape[1])


def check_horizon(asked: int | None, trained: int) -> int:
    if asked is not None and not 1 <= asked <= trained:
        message = f"`horizon` is {asked}, and this version forecasts 1 to {trained} steps. Ask for those"
        raise InputError(f"{message}, or train with a longer one.", ("horizon",))
    return asked or trained


def window_of(origins: Origins, request: Request) -> Window:
    frame, begins = origins.frame, origins.begins
    horizon = check_horizon(request.horizon, frame.layout.horizon)
    firsts, stops, notices = begins, np.full_like(begins, horizon), list[Notice]()
    if request.start is not None or request.end is not None:
        firsts, stops, notices = _between(origins, request, horizon)
    ends = stops
    if request.lead_times is not None:
        if not request.totals:
            raise InputError(
                "`lead_times` sets the steps of `totals`. Ask for `totals` too.", ("lead_times",)
            )
        with reading("lead_times"):
            lengths = _lead_times(frame, request.lead_times)
        sentence = "`lead_times` has no row for {}, so those totals cover all the steps."
        notices += about(frame.spans.ids, (lengths == 0) & (firsts < stops), "missing_lead_time", sentence)
        # A lead time runs from the order, also for an item that is launched during it.
        opens = _steps_before(frame, request.start, "start", 0) if request.start is not None else 0 * firsts
        ends = np.where(lengths > 0, np.maximum(opens, 0) + lengths, stops)
        _check_lead_times(frame, np.where(firsts < stops, ends, 0), stops, request)
    steps = np.arange(max(stops.max(), 1))
    shown = (steps >= firsts[:, None]) & (steps < stops[:, None])
    needed = (steps >= begins[:, None]) & (steps < stops[:, None]) & shown.any(1, keepdims=True)
    return Window(needed, shown, shown & (steps < ends[:, None]), notices)


def _between(origins: Origins, request: Request, horizon: int) -> tuple[Indexes, Indexes, list[Notice]]:
    """Each series' first step from `start` on, and the step after its last up to `end`."""
    frame, start, end = origins.frame, request.start, request.end
    counts = origins.begins < frame.layout.horizon
    firsts = np.zeros_like(origins.begins) if start is None else _steps_before(frame, start, "start", 0)
    stops = np.full_like(firsts, horizon) if end is None else _steps_before(frame, end, "end", 1)
    if not counts.any():
        return origins.begins, np.minimum(stops, horizon), []
    if end is not None and (stops <= np.maximum(firsts, 0))[counts].all():
        first = frame.layout.clock.spell_one(_times_ahead(frame, 0)[counts].min())
        span = f"up to {end!r}" if start is None else f"from {start!r} to {end!r}"
        message = f"No step ahead lies {span}: the forecast begins at {first}. Give a later `end`."
        raise InputError(message, ("end",))
    if (reach := int(np.maximum(stops, firsts + 1)[counts].max())) > horizon:
        member, time = ("start", start) if end is None else ("end", end)
        mend = _which_horizon(reach, frame.layout.horizon)
        mend += " Or post the latest actuals first." * (reach > frame.layout.horizon)
        raise InputError(f"`{member}` is {time!r}. {mend}", (member,))
    sentence = "The history of {} reaches into the window, so the reply has only the steps after it."
    notices = about(frame.spans.ids, counts & ((firsts < 0) | (stops <= 0)), "window_begun", sentence)
    return np.maximum(firsts, origins.begins), np.minimum(stops, horizon), notices


def _steps_before(frame: SeriesFrame, time: str | int, member: str, side: int) -> Indexes:
    """[series]: the steps ahead that lie before the time's start (side 0), or before its end (side 1)."""
    grid, spans = frame.layout.grid, frame.spans
    edge = np.full_like(spans.lasts, frame.layout.clock.span_of(time, member)[side] + side)
    ticks = grid.ticks(edge)
    ticks += grid.times(ticks, spans.alignments) < edge
    return ticks - spans.lasts - 1


def _times_ahead(frame: SeriesFrame, step: int) -> Indexes:
    return frame.layout.grid.times(frame.spans.lasts + 1 + step, frame.spans.alignments)


def _which_horizon(reach: int, trained: int) -> str:
    if reach <= trained:
        return f"To reach it, ask for a `horizon` of {reach:,}, or leave `horizon` out."
    return f"To reach it, train with a `horizon` of {reach:,}: this version has {trained:,}."


def _lead_times(frame: SeriesFrame, table: pa.Table) -> Indexes:
    """[series]: 0 where the table has no row. Rows of other series are ignored."""
    if not table.num_rows:
        raise InputError("The table has no rows.")
    ids, series = group_rows(table, frame.layout.id_columns)
    steps, places = number_columns(table, ["steps"])[:, 0], frame.spans.ids.find(ids.keys)[series]
    if (wrong := (places >= 0) & ~((steps >= 1) & (steps < 2**31) & (steps % 1 == 0))).any():
        fault = first_fault(table, wrong)
        cell = "empty" if np.isnan(steps[fault.place]) else f"{steps[fault.place]:g}"
        message = f"Column 'steps' must hold whole numbers from 1 on, but row {fault.row} is {cell}."
        raise InputError(message + fault.others, ("steps", fault.place))
    lengths = np.zeros(len(frame.spans.ids), np.int64)
    lengths[places[places >= 0]] = steps[places >= 0]
    if (differs := (places >= 0) & (lengths[places] != steps)).any():
        fault = first_fault(table, differs)
        message = f"Row {fault.row} and a later one give {ids.name(series[fault.place])} different `steps`."
        raise InputError(f"{message}{fault.others} Keep one row for each series.")
    return lengths


def _check_lead_times(frame: SeriesFrame, ends: Indexes, stops: Indexes, request: Request) -> None:
    if (late := (ends > np.maximum(stops, 0))).any():
        longest = int(np.where(late, ends, 0).argmax())
        more = f", like those of {late.sum() - 1:,} more," * bool(late.sum() > 1)
        mend = _which_horizon(int(ends[longest]), frame.layout.horizon)
        if request.end is not None:
            mend = (
                f"Leave `end` out. {mend}"
                if ends[longest] > (request.horizon or frame.layout.horizon)
                else "Leave `end` out."
            )
        message = f"The lead time of {frame.spans.ids.name(longest)}{more} ends after the last step. {mend}"
        raise InputError(f"In `lead_times`: {message}", ("lead_times",))
