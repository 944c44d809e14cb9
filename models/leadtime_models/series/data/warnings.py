"""Warnings about the series behind a version or a forecast."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leadtime_models.arrays import Flags
from leadtime_models.data.examples import Examples
from leadtime_models.data.examples import TableLayout as Names
from leadtime_models.data.names import find_names
from leadtime_models.data.rows import Inputs
from leadtime_models.data.types import label
from leadtime_models.errors import listing
from leadtime_models.metrics.leaks import leak_notices
from leadtime_models.notices import MOST_SERIES_LISTED, Notice
from leadtime_models.series.arrays import Indexes, has_target, runs
from leadtime_models.series.data.ending import ended_series
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.data.history import Overlay, StoredHistory
from leadtime_models.series.data.ids import Ids, describe
from leadtime_models.series.data.layout import Columns
from leadtime_models.series.panel import Panel, PanelSplit

_MOST_NAMED = 5
_ROWS_SEARCHED_FOR_LEAKS = 100_000
_FEW_VALIDATION_VALUES = 12


def history_warnings(
    frame: SeriesFrame, overlay: Overlay | None = None, recent: int | None = None
) -> list[Notice]:
    """Gaps count within the `recent` last steps, and wherever an overlay leaves steps uncovered."""
    spans, ends = frame.spans, frame.offsets[:-1] + frame.spans.lengths
    empty = frame.layout.lacks_target(frame.targets)
    counts = np.diff(frame.offsets - np.flatnonzero(~has_target(frame.targets)).searchsorted(frame.offsets))
    notices = []
    if (counts < spans.lengths).any():
        lookback = np.minimum(spans.lengths, recent or spans.lengths)
        gaps = np.zeros_like(empty)
        gaps[runs(ends - lookback, lookback)] = True
        if overlay is not None:
            gaps |= overlay.uncovered
        notices += _gaps(frame, np.flatnonzero(gaps & empty))
    notices += about(
        spans.ids,
        empty[ends - 1],
        "empty_targets",
        "The last rows of {} have no target. They are gaps, and the forecast starts after them.",
    )
    fewest = min(max(8, frame.layout.horizon), recent or frame.layout.horizon + 8)
    short = f"There are fewer than {fewest} values to go on for {{}}, so expect large errors there."
    return notices + about(spans.ids, counts < fewest, "short_history", short)


def uncovered_steps(overlay: Overlay) -> list[Notice]:
    return _gaps(overlay.frame, np.flatnonzero(overlay.uncovered))


def series_without_store(overlay: Overlay) -> list[Notice]:
    ids = overlay.frame.spans.ids
    withheld = (
        "Only the rows sent were used for {}: this call would reveal stored ones, which needs an admin key."
    )
    unseen = "Training never saw {}: the forecast rests on the rows sent and on what other series taught."
    notices = about(ids, overlay.stored < 0, "unseen_series", unseen)
    overruled = (
        "For {}, stored rows stand over those sent for the same times. Only an admin key corrects them."
    )
    notices += about(ids, overlay.overruled, "stored_rows_kept", overruled)
    return notices + about(ids, overlay.withheld, "stored_history_withheld", withheld)


def absent_series(history: StoredHistory, absent: Flags) -> list[Notice]:
    """Unless an absent row means 0, a table of only a few series was surely meant so."""
    if history.frame.layout.missing_rows != "zero" and 2 * absent.sum() >= (~history.ended).sum():
        return []
    sentence = (
        "The table has no row for {}, so they are left out. "
        "If they sold nothing, send a row of 0 for each, or post the rows as actuals."
    )
    return about(history.frame.spans.ids, absent, "absent_series", sentence)


def early_origins(history: StoredHistory, overlay: Overlay) -> list[Notice]:
    spans = overlay.frame.spans
    early = "The history of {} ends before the training data did, so the model has seen what it forecasts."
    ends_early = (overlay.stored >= 0) & (spans.lasts < history.frame.spans.lasts[overlay.stored])
    return about(spans.ids, ends_early, "in_sample", early)


def unseen_categories(table: pa.Table, roles: list[Columns], skip: list[str]) -> list[Notice]:
    notices = []
    for columns in roles:
        names = [name for name in columns.levels if name not in skip]
        for name, place in zip(names, find_names(names, table.column_names), strict=True):
            if place is not None and (unseen := columns.unseen(name, table.column(place))):
                message = f"Training never saw {listing(unseen)} in {name!r}; treated as unknown."
                notices.append(Notice(code="unseen_category", message=message, column=name))
    return notices


def empty_cells(future: pa.Table, names: list[str]) -> list[Notice]:
    places = find_names(names, future.column_names)
    empty = [name for name, place in zip(names, places, strict=True) if _has_empty(future.column(place))]
    message = f"`future` has empty cells in {listing(empty)}; usual values stand in for them."
    return [Notice(code="missing_value", message=message)] if empty else []


def training_warnings(frame: SeriesFrame, panel: Panel, split: PanelSplit) -> list[Notice]:
    notices = history_warnings(frame)
    ended = "Forecasts leave out {}, which ended, unless `series` names them."
    if not (have_ended := ended_series(frame)).all():
        notices += about(frame.spans.ids, have_ended, "ended_series", ended)
    constant = []
    for inputs in (panel.known, panel.past, panel.static):
        low, high = (extreme.reduce(inputs.numbers, axis=0) for extreme in (np.fmin, np.fmax))
        constant += [name for name, varies in zip(inputs.number_names, low < high, strict=True) if not varies]
        constant += [name for name, size in zip(inputs.code_names, inputs.sizes, strict=True) if size <= 2]
    constant = [name for name in constant if name not in frame.layout.id_columns]
    if constant:
        message = f"{listing(constant)} never varied in the table, so the model cannot know its effect."
        notices.append(Notice(code="constant_column", message=message))
    values = int(
        (~np.isnan(panel.targets[panel.rows_ahead(split.series, split.origins, panel.horizon)])).sum()
    )
    if values < _FEW_VALIDATION_VALUES:
        message = f"Only {values} values were held out, so the metrics and intervals are rough."
        notices.append(Notice(code="few_validation_rows", message=message))
    return notices + _leaks(frame, panel)


def about(ids: Ids, affected: Flags, code: str, sentence: str, steps: int | None = None) -> list[Notice]:
    """One warning that names the affected series in place of `{}`, or none."""
    if not len(places := np.flatnonzero(affected)):
        return []
    return [_worded(code, sentence, ids.take(places[:MOST_SERIES_LISTED]).values(), len(places), steps)]


def _worded(code: str, sentence: str, series: list[list[Any]], count: int, steps: int | None) -> Notice:
    message = sentence
    if steps:
        message = message.replace("{steps}", "1 step has" if steps == 1 else f"{steps:,} steps have", 1)
    message = message.replace("{}", _named(series, count), 1)
    return Notice(code=code, message=message, series=series, count=count, sentence=sentence, steps=steps)


def _named(series: Sequence[Sequence[object]], count: int) -> str:
    names = ", ".join(describe(tuple(map(label, id_))) for id_ in series[:_MOST_NAMED])
    return names if count <= _MOST_NAMED else f"{names} and {count - _MOST_NAMED:,} more"


def merged_warnings(warnings: Sequence[Notice]) -> list[Notice]:
    """Those of several batches of series, as if they had been one."""
    kinds: dict[tuple[str, str], list[Notice]] = {}
    for warning in dict.fromkeys(warnings):
        subject = "" if warning.steps else warning.column or warning.sentence or warning.message
        kinds.setdefault((warning.code, subject), []).append(warning)
    return [_merged(alike) if alike[1:] else alike[0] for alike in kinds.values()]


def _merged(alike: list[Notice]) -> Notice:
    first = alike[0]
    if first.sentence is None:
        return first.model_copy(update={"message": f"{first.message} The same holds for others."})
    series = [id_ for warning in alike for id_ in warning.series or []][:MOST_SERIES_LISTED]
    count, steps = sum(each.count or 0 for each in alike), sum(each.steps or 0 for each in alike)
    return _worded(first.code, first.sentence, series, count, steps or None)


def _gaps(frame: SeriesFrame, rows: Indexes) -> list[Notice]:
    if not len(rows):
        return []
    series = np.searchsorted(frame.offsets, rows, side="right") - 1
    times, places = frame.timeline
    first = frame.layout.clock.spell_one(times[places[rows[0]]])
    sentence = f"{{steps}} no value in {{}}, first at {first}. Gaps are masked, not read as zero"
    if frame.layout.missing_rows != "zero":
        sentence += ': where nothing happened, send rows with 0, or train with `"missing_rows": "zero"`'
    affected = np.bincount(series, minlength=len(frame.spans.ids)) > 0
    return about(frame.spans.ids, affected, "gaps", sentence + ".", steps=len(rows))


def _leaks(frame: SeriesFrame, panel: Panel) -> list[Notice]:
    """Only what is known in advance can leak: the rest is never read past an origin."""
    if not panel.known.number_names:
        return []
    rows = np.flatnonzero(has_target(panel.targets[:_ROWS_SEARCHED_FOR_LEAKS]))
    inputs = Inputs(panel.known.numbers[rows].astype(float), np.empty((len(rows), 0), np.int32))
    series = np.searchsorted(panel.offsets, rows, side="right") - 1
    examples = Examples(inputs, panel.targets[rows].astype(float), None, panel.time_index[rows], series)
    names = Names(
        list(panel.known.number_names), [], frame.layout.targets.names, [], [], np.array(panel.bounds).T
    )
    return list(leak_notices(examples, names))


def _has_empty(column: pa.ChunkedArray) -> bool:
    return bool(pc.any(column.is_null(nan_is_null=True)).as_py())
