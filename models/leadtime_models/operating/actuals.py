"""A version that goes on from rows which came after its training."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from leadtime_models.data.names import select
from leadtime_models.data.ordering import Roles
from leadtime_models.data.rows import raw_rows
from leadtime_models.data.times import time_keys
from leadtime_models.data.types import one_array
from leadtime_models.notices import Notice
from leadtime_models.operating.columns import row_codes, stack
from leadtime_models.operating.keys import RowKeys
from leadtime_models.series.data import warnings
from leadtime_models.series.data.cells import Cells
from leadtime_models.series.data.frame import SeriesFrame, Spans
from leadtime_models.series.data.history import StoredHistory
from leadtime_models.series.data.ids import Ids, group_rows
from leadtime_models.series.data.layout import Columns
from leadtime_models.series.data.placing import Placed, sort_rows
from leadtime_models.series.model import SeriesModel
from leadtime_models.series.scores.baselines import baseline_context
from leadtime_models.table.model import TableModel


def check_actuals(model: SeriesModel | TableModel, table: pa.Table) -> list[Notice]:
    """Raises InputError unless the version could train on these rows."""
    spec = model.spec
    select(table, [*spec.series_columns, *spec.time_columns, *spec.targets])
    Roles.read(table, spec)
    if isinstance(model, TableModel):
        raw_rows(table, model.features)
        return []
    layout = model.layout
    select(table, [*layout.known.names, *layout.past.names])
    if layout.aggregation is not None:
        lines = layout.aggregation.read(table, layout.id_columns)
        table = layout.aggregation.apply(lines, layout.id_columns).table
        if not table.num_rows:
            return []
    overlay = model.stored.overlay(table, sort_rows(table, layout.id_columns, layout.clock), context=1)
    unseen = "Training never saw {}. From now on they are forecast too."
    notices = warnings.about(overlay.frame.spans.ids, overlay.stored < 0, "unseen_series", unseen)
    return notices + warnings.unseen_categories(
        table, [layout.known, layout.past, layout.static], layout.id_columns
    )


def skipped_steps(model: SeriesModel, end: int, times: np.ndarray) -> list[Notice]:
    """A forgotten week, or a mistyped year, leaves steps after the data's `end` that no series has."""
    grid = model.layout.grid
    later, aggregation = np.unique(np.append(times[times > end], end)), model.layout.aggregation
    ticks = np.unique(grid.ticks(later) if aggregation is None else aggregation.bins.ticks(later))
    if not (skipped := int(ticks[-1] - ticks[0]) + 1 - len(ticks)):
        return []
    steps = "1 step" if skipped == 1 else f"{skipped:,} steps"
    last, latest = model.layout.clock.spell(np.array([end, times.max()]))
    message = (
        f"The data ended at {last} and now end at {latest}, with no row for {steps} between. "
        "Post those too, or take this revision back if a time is wrong."
    )
    return [Notice(code="gaps", message=message)]


def with_actuals(model: SeriesModel, table: pa.Table, alone: bool = False) -> SeriesModel:
    """The same weights, with the table laid over the stored rows or, if `alone`, in their place."""
    layout, known = model.layout, model.stored.frame.spans
    table = RowKeys(model).completed(table)
    rows = sort_rows(table, layout.id_columns, layout.clock)
    stored = known.ids.find(rows.ids.keys)
    placed = model.stored.place(rows, stored)

    kept = np.arange(0 if alone else len(known.ids))
    ids, old, new = _union(known.ids, kept, placed.ids, layout.id_columns)
    codes, all_alignments = np.zeros((2, len(ids)), np.int64)
    began, lasts = np.full(len(ids), np.iinfo(np.int64).max), np.full(len(ids), np.iinfo(np.int64).min)
    codes[old], all_alignments[old] = known.codes[kept], known.alignments[kept]
    began[old], lasts[old] = model.stored.began[kept], known.lasts[kept]
    codes[new], all_alignments[new] = np.where(stored >= 0, known.codes[stored], 0), placed.alignments
    began[new], lasts[new] = (
        np.minimum(began[new], placed.first_ticks),
        np.maximum(lasts[new], placed.last_ticks),
    )
    steps = max(int(known.lengths.max()), model.forecaster.context, baseline_context(layout.seasons))
    spans = Spans(ids, codes, all_alignments, np.maximum(began, lasts + 1 - steps), lasts)

    frame = SeriesFrame.blank(layout, spans, ahead=0)
    frame.copy_from(model.stored.frame, old, kept)
    _fill(frame, new, table, placed)
    end = layout.grid.times(lasts, all_alignments).max(keepdims=True)
    return replace(
        model,
        stored=StoredHistory(frame, began),
        data_end=int(time_keys(layout.clock.values(end))[0]),
        report=model.report.model_copy(update={"data_end": layout.clock.spell(end)[0]}),
    )


def _union(known: Ids, kept: np.ndarray, given: Ids, names: list[str]) -> tuple[Ids, np.ndarray, np.ndarray]:
    """All the ids in order, and where the kept ones and the given ones are among them."""
    if not names:
        return given, kept, np.zeros(1, np.int64)
    ids, places = group_rows(
        stack([pa.table(known.take(kept).columns, names), pa.table(given.columns, names)]), names
    )
    return ids, places[: len(kept)], places[len(kept) :]


def _fill(frame: SeriesFrame, series: np.ndarray, table: pa.Table, placed: Placed) -> None:
    """Lays a table that has only some of the frame's series over it."""
    is_all = len(series) == len(frame.spans.ids) and (series == np.arange(len(series))).all()
    some = frame if is_all else SeriesFrame.blank(frame.layout, frame.spans.take(series), ahead=0)
    if not is_all:
        some.copy_from(frame, np.arange(len(series)), series)
    some.fill(table, placed)
    some.fill_static(table, placed, frame.layout.static.names)
    if not is_all:
        frame.copy_from(some, series, np.arange(len(series)))


def with_latest_static(model: SeriesModel, table: pa.Table) -> pa.Table:
    """An item that a later post puts in another category is in that one throughout."""
    ids = model.layout.id_columns
    names = [name for name in model.spec.static if name in table.column_names and name not in ids]
    series = row_codes(table, ids) if names else None
    for name in names:
        assert series is not None
        column = one_array(table[name])
        filled, latest = np.flatnonzero(column.is_valid()), np.full(series.max() + 1, -1)
        latest[series[filled]] = filled
        sources = pa.array(latest[series], mask=latest[series] < 0)
        table = table.set_column(table.column_names.index(name), name, column.take(sources))
    return table


def stored_rows(model: SeriesModel) -> pa.Table:
    """The rows that a version keeps, as a table that it could train on."""
    frame, layout = model.stored.frame, model.layout
    series = np.repeat(np.arange(len(frame.spans.ids)), frame.spans.lengths)
    times, places = frame.timeline
    columns = dict(zip(layout.id_columns, frame.spans.ids.take(series).columns, strict=True))
    columns |= dict(zip(layout.clock.columns, layout.clock.write(times[places]), strict=True))
    for role, cells in frame.steps.items():
        columns = decoded(layout.by_step[role], cells) | columns
    columns = decoded(layout.static, frame.static[series]) | columns
    if model.spec.weight:
        columns.setdefault(model.spec.weight, pa.repeat(1.0, len(series)))
    return pa.table(columns)


def decoded(columns: Columns, cells: Cells) -> dict[str, pa.Array]:
    found = {}
    for (name, kind), values in zip(columns.numbers.items(), cells.numbers.T, strict=True):
        column = pa.array(np.ascontiguousarray(values), from_pandas=True)
        if kind == "time":
            column = column.cast(pa.int64(), safe=False).cast(pa.timestamp("s")).cast(pa.timestamp("us"))
        found[name] = column.cast(pa.bool_()) if kind == "boolean" else column
    for (name, levels), codes in zip(columns.levels.items(), cells.codes.T, strict=True):
        found[name] = pa.array([None, *levels], pa.string()).take(np.ascontiguousarray(codes))
    return found
