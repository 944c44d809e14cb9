"""The rows that a forecast's `future` needs, filled in as far as is known."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from leadtime_models.data.names import find_names, select
from leadtime_models.errors import InputError, listing
from leadtime_models.notices import Notice
from leadtime_models.operating.actuals import decoded
from leadtime_models.operating.columns import renamed, stack
from leadtime_models.series.data.cells import Cells
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.data.future import Future, rows_ahead
from leadtime_models.series.model import SeriesModel
from leadtime_models.series.requests.origins import origins_of
from leadtime_models.series.requests.request import Request
from leadtime_models.series.requests.window import window_of

_STEPS_OF_HABIT = 13  # enough that a run of promotions is outnumbered, and few enough to follow a new price


def plan_template(
    model: SeriesModel,
    series: Sequence[Any] | None = None,
    plan: pa.Table | None = None,
    changes: pa.Table | None = None,
    end: str | int | None = None,
) -> tuple[pa.Table, list[Notice]]:
    """A row for each series and step ahead. Its values are the filled cells of `changes`, or else the
    plan's, or where the plan has no row, the series' usual ones."""
    layout = model.layout
    names = [name for name in model.spec.known_future if name in layout.known.names]
    request = Request((), series=series, end=end)
    origins = origins_of(model.stored, request, _STEPS_OF_HABIT)
    frame, spans = origins.frame, origins.frame.spans
    horizon = window_of(origins, request).horizon
    each = np.repeat(np.arange(len(spans.ids)), horizon)
    ahead = frame.times_at(np.arange(len(spans.ids)), spans.lasts + 1, np.full(len(spans.ids), horizon))
    keys = [*spans.ids.take(each).columns, *layout.clock.write(ahead)]
    columns = dict(zip([*layout.id_columns, *layout.clock.columns], keys, strict=True))

    usual = decoded(layout.known, _usual_values(frame))
    if changes is not None:
        changes = renamed(changes, [*columns, *names])
        if strays := [name for name in changes.column_names if name not in (*columns, *names)]:
            raise InputError(f"A plan holds only {listing(names)}, not {listing(strays)}.", ("changes",))
    futures = [Future.read(layout, table) for table in (plan, changes)]
    planned, changed = (rows_ahead(frame, one, np.ones((len(spans.ids), horizon), bool)) for one in futures)
    plan, changes = (None if one is None else one.table for one in futures)
    for name in names:
        sources, rows = [pa.table({name: _as_written(usual[name])})], each
        if plan is not None:
            rows = np.where(planned >= 0, len(spans.ids) + planned, rows)
            sources.append(select(plan, [name]))
        if changes is not None and find_names([name], changes.column_names) != [None]:
            is_filled = (changed >= 0) & changes[name].is_valid().to_numpy()[changed]
            rows = np.where(is_filled, sum(map(len, sources)) + changed, rows)
            sources.append(changes.select([name]))
        values = stack(sources, layout.clock.zone).column(0).take(rows)
        columns[name] = values.cast(pa.bool_()) if usual[name].type == pa.bool_() else values
    return pa.table(columns), _assumed(names, int((planned < 0).sum()), len(planned))


def _usual_values(frame: SeriesFrame) -> Cells:
    """Each series' middle value among its last steps: one that it has had, and no promotion's."""
    lengths = frame.spans.lengths[:, None]
    steps = np.minimum(np.arange(_STEPS_OF_HABIT), lengths - 1)
    rows, is_own = frame.offsets[:-1, None] + steps, (np.arange(_STEPS_OF_HABIT) < lengths)[..., None]
    known = frame.steps["known"]

    def middle(values: np.ndarray) -> np.ndarray:
        ordered = np.sort(np.where(is_own, values[rows], np.nan), axis=1)  # NaN goes last
        places = np.maximum((~np.isnan(ordered)).sum(1, keepdims=True) - 1, 0) // 2
        return np.take_along_axis(ordered, places, 1)[:, 0]

    codes = np.nan_to_num(middle(np.where(known.codes > 0, known.codes, np.nan))).astype(np.int32)
    return Cells(middle(known.numbers), codes)


def _as_written(values: pa.Array) -> pa.Array:
    """By way of text, so that a stored 4.99 stays 4.99."""
    return values.cast(pa.string()).cast(pa.float64()) if pa.types.is_float32(values.type) else values


def _assumed(names: list[str], missing: int, rows: int) -> list[Notice]:
    if not (names and missing):
        return []
    start = (
        "No plan covers these steps" if missing == rows else f"The plan lacks {missing:,} of {rows:,} rows"
    )
    message = f"{start}, so each series' usual recent {listing(names)} stand in there."
    return [Notice(code="assumed_plan", message=message)]
