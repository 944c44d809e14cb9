"""Issuing a forecast: the reply's rows in batches, beside the baselines as they stood at that moment."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Floats
from leadtime_models.data.encoder import Oddities
from leadtime_models.data.examples import Examples
from leadtime_models.data.names import select
from leadtime_models.data.ordering import number_columns
from leadtime_models.data.rows import raw_rows
from leadtime_models.data.types import one_array
from leadtime_models.errors import InputError, listing
from leadtime_models.notices import Notice
from leadtime_models.operating import issued
from leadtime_models.operating.actuals import decoded
from leadtime_models.operating.columns import find_series, id_texts, places_in, row_codes
from leadtime_models.operating.groups import IssuedGroups
from leadtime_models.operating.issued import ForecastSummary, IssuedRows
from leadtime_models.operating.keys import RowKeys
from leadtime_models.operating.layers import Layer
from leadtime_models.operating.promise import Promise
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.batches import RowsByBatch
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.data.ids import Ids
from leadtime_models.series.model import DEFAULT_QUANTILES, SeriesModel
from leadtime_models.series.requests.origins import origins_of
from leadtime_models.series.requests.request import Request
from leadtime_models.series.scores.baselines import baseline_context, baseline_forecasts
from leadtime_models.table.model import TableModel

_BATCH_CELLS = 1_000_000
_BASELINE_CELLS = 1_000_000


@dataclass(frozen=True)
class Batch:
    rows: IssuedRows
    summary: ForecastSummary | None  # None if it has no rows, as when all its series have ended
    warnings: list[Notice]


def can_be_shared(members: Mapping[str, Any]) -> bool:
    """Whether a forecast with these members and tables can be made a few series at a time."""
    return not members.keys() & {"series", "history", "by"}


def issue_series(
    version: SeriesModel, model: SeriesModel, members: Mapping[str, Any], share: int = 0, shares: int = 1
) -> Iterator[Batch]:
    """`model` is `version` with its actuals, and `members` are the arguments of its `forecast`."""
    asked = members.get("quantiles", DEFAULT_QUANTILES)
    members = {**members, "quantiles": [*asked, *issued.BAND]}
    unasked = {issued.quantile_column(t, level) for t in model.targets for level in {*issued.BAND} - {*asked}}
    for batch in _batches(model, members, share, shares):
        made = model.forecast(**batch)
        if not made.table.num_rows:
            yield Batch(IssuedRows(made.table, made.table, None), None, made.warnings)
            continue
        id_columns = members.get("by", model.layout.id_columns)
        rows = _indexed(
            made.table, None if made.totals is None else made.totals.drop(list(unasked)), id_columns
        )
        keys = RowKeys(model)
        summary = ForecastSummary(
            origin=keys.spell(keys.end),
            origin_time=keys.end,
            columns=[name for name in made.table.column_names if name not in unasked],
            id_columns=id_columns,
            of_groups="by" in members,
            targets=model.targets,
            has_totals=made.totals is not None,
        )
        yield Batch(*_with_series_baselines(version, model, batch, rows, summary), made.warnings)


def _batches(
    model: SeriesModel, members: dict[str, Any], share: int, shares: int
) -> Iterator[dict[str, Any]]:
    count, cells = len(model.ids), model.layout.horizon * len(model.targets) * (1 + len(members["quantiles"]))
    each = -(-count * cells // (_BATCH_CELLS * shares))  # batches in a share
    if not can_be_shared(members) or each * shares == 1:
        yield members
        return
    edges = np.linspace(0, count, each * shares + 1).astype(int).tolist()
    rows = None if (future := members.get("future")) is None else RowsByBatch(model, future, edges)
    for batch in range(share * each, (share + 1) * each):
        if edges[batch] < edges[batch + 1]:
            own = {} if rows is None else {"future": rows.of(batch)}
            yield members | own | {"among": slice(*edges[batch : batch + 2])}


def _indexed(table: pa.Table, totals: pa.Table | None, id_columns: Sequence[str]) -> IssuedRows:
    firsts, series = find_series(table, id_columns)
    named = pa.table({issued.ID: id_texts(firsts, id_columns)} | {name: firsts[name] for name in id_columns})
    totals = None if totals is None else totals.append_column(issued.ID, id_texts(totals, id_columns))
    return IssuedRows(table.append_column(issued.SERIES, pa.array(series)), named, totals)


def _with_series_baselines(
    version: SeriesModel,
    model: SeriesModel,
    members: Mapping[str, Any],
    rows: IssuedRows,
    summary: ForecastSummary,
) -> tuple[IssuedRows, ForecastSummary]:
    layout, keys, series = model.layout, RowKeys(model), rows.rows[issued.SERIES].to_numpy()
    context, among = baseline_context(layout.seasons), members.get("among", slice(None))
    if groups := IssuedGroups.of(model, members, context) if summary.of_groups else None:
        frame = groups.frame
    elif "history" in members:
        request = Request(
            (), members["history"], series=members.get("series"), through=members.get("through")
        )
        frame = origins_of(model.stored, request, context).frame
    else:
        stored = _places(rows, model.stored.frame, among)
        frame = model.stored.recent(
            stored[stored >= 0] if (stored >= 0).any() else np.arange(1), context, layout.horizon
        )
    places, times = _places(rows, frame), keys.step_times(rows.rows, summary.id_columns)
    ticks, is_new = layout.grid.ticks(times), places[series] < 0
    steps = ticks - np.where(is_new, frame.spans.lasts.max(), frame.spans.lasts[places[series]])
    steps = steps.clip(1, layout.horizon)
    baselines = {
        name: np.where(is_new[:, None], np.nan, means[places[series], steps - 1])
        for name, means in _baseline_means(frame).items()
    }
    trained = version.stored.frame
    learnt = trained.spans.lasts.argmax() if groups else _places(rows, trained, among)[series]
    steps[(learnt >= 0) & (ticks <= trained.spans.lasts[learnt])] = issued.HINDSIGHT

    named, sources = rows.series, pa.array(places, mask=places < 0)
    fixed = decoded(frame.layout.static, frame.static)
    static = [name for name in frame.layout.static.names if name not in layout.id_columns]
    for name in groups.members.column_names if groups else static:
        named = named.append_column(name, (groups.members if groups else fixed)[name].take(sources))
    origin = int(layout.grid.times(frame.spans.lasts, frame.spans.alignments).max())
    summary = summary.model_copy(
        update={"static": static, "origin": keys.spell(origin), "origin_time": origin}
    )
    return _scorable(
        RowKeys(version), IssuedRows(rows.rows, named, rows.totals), summary, times, steps, baselines
    )


def _places(rows: IssuedRows, frame: SeriesFrame, among: slice = slice(None)) -> Indexes:
    """Where each of the issued series is in the frame, or -1. Most often they are just those `among`."""
    if not (names := frame.layout.id_columns):
        return np.zeros(1, np.int64)
    ids, own = frame.spans.ids, Ids([one_array(rows.series[name]) for name in names])
    likely = np.arange(len(ids))[among]
    return likely if len(likely) == len(own) and ids.take(likely) == own else ids.find(own.keys)


@np.errstate(all="ignore")
def _baseline_means(frame: SeriesFrame) -> dict[str, Floats]:
    """[series, steps, targets] for each baseline."""
    panel = frame.panel()
    size = max(_BASELINE_CELLS // (len(frame.targets) // panel.n_series * panel.targets.shape[1]), 1)
    found: dict[str, list[Floats]] = {}
    for start in range(0, panel.n_series, size):
        series = np.arange(start, min(start + size, panel.n_series))
        for name, made in baseline_forecasts(panel, series, panel.lengths[series], panel.horizon).items():
            found.setdefault(name, []).append(made.mean)
    return {name: np.concatenate(means) for name, means in found.items()}


def issue_table(model: TableModel, members: Mapping[str, Any], posted: Layer | None) -> Batch:
    """`posted` holds the actuals known now, from which the baseline `last_value` goes on."""
    if others := members.keys() - {"future", "quantiles"}:
        raise InputError(f"{listing(sorted(others))} applies only to series models.", (min(others),))
    if "future" not in members:
        raise InputError(
            "Give the rows to predict as `future`, or put them as the model's plan.", ("future",)
        )
    keys, future, has_band = RowKeys(model), members["future"], not model.spec.loss.trading
    table = select(future, [*keys.id_columns, *keys.time_columns])
    asked = sorted(set(members.get("quantiles", DEFAULT_QUANTILES if has_band else ())))
    levels = sorted({*asked, *(issued.BAND if has_band else ())})
    prediction, columns = (
        model.predict(future, levels),
        dict(zip(table.column_names, table.columns, strict=True)),
    )
    shown = list(columns)
    for place, target in enumerate(model.targets):
        columns[target] = prediction.values[:, place]
        columns |= {
            issued.quantile_column(target, q): rows[:, place] for q, rows in prediction.quantiles.items()
        }
        shown += [target, *(issued.quantile_column(target, level) for level in asked)]
    rows = _indexed(pa.table(columns), None, keys.id_columns)
    origin = max(keys.end, keys.end if posted is None else int(posted.times.max()))
    summary = ForecastSummary(
        origin=keys.spell(origin),
        origin_time=origin,
        columns=shown,
        id_columns=keys.id_columns,
        targets=model.targets,
    )
    warnings = prediction.warnings
    if keys.time_columns:
        times = keys.times(table)
        if row_codes(table, keys.id_columns, times).max() + 1 < len(times):
            message = (
                "Rows that share a time and series cannot be matched with their actuals, so they will not be "
                "scored. Retrain with `series` naming the columns that tell them apart."
            )
            warnings = [*warnings, Notice(code="not_scored", message=message)]
        steps = np.unique(times, return_inverse=True)[1] + 1
        steps[times <= model.provenance.trained_until] = issued.HINDSIGHT
        baselines = _table_baselines(model, future, rows, times, posted)
        rows, summary = _scorable(keys, rows, summary, times, steps, baselines)
    return Batch(rows, summary, warnings)


def _table_baselines(
    model: TableModel, future: pa.Table, rows: IssuedRows, times: Indexes, posted: Layer | None
) -> dict[str, Floats]:
    ids = rows.series[issued.ID].combine_chunks()
    last = model.last_values.of(ids.to_pylist())
    if posted is not None:
        # A table model may be asked about times whose actuals are in, and a baseline must not read those.
        known = posted.between(model.provenance.data_end, int(times.min()) - 1)
        order = np.argsort(known.times, kind="stable")
        series = places_in(id_texts(known.table, model.spec.series_columns), ids)[order]
        for place, values in enumerate(number_columns(known.table, model.targets)[order].T):
            filled = (series >= 0) & ~np.isnan(values)
            last[series[filled], place] = values[filled]
    inputs = model.encoder.encode(raw_rows(future, model.features), Oddities())
    unknown = np.full((len(times), len(model.targets)), np.nan)
    examples = Examples(inputs, unknown, None, times, rows.rows[issued.SERIES].to_numpy())
    with np.errstate(all="ignore"):
        guesses = model.baselines.predict(examples, last[examples.series], model.spec.loss)
    return {name: guess.clip(*model.bounds) for name, guess in guesses.items()}


def _scorable(
    keys: RowKeys,
    rows: IssuedRows,
    summary: ForecastSummary,
    times: Indexes,
    steps: Indexes,
    baselines: dict[str, Floats],
) -> tuple[IssuedRows, ForecastSummary]:
    table = rows.rows.append_column(issued.TIME, pa.array(times)).append_column(
        issued.STEP, pa.array(steps, pa.int32())
    )
    for name, values in baselines.items():
        for place, target in enumerate(summary.targets):
            table = table.append_column(issued.baseline_column(name, target), pa.array(values[:, place]))
    found = {
        "shape": keys.step_shape,
        "first_time": int(times.min()),
        "last_time": int(times.max()),
        "baselines": list(baselines),
        "promise": Promise.of(keys.model.report),
    }
    return IssuedRows(table, rows.series, rows.totals), summary.model_copy(update=found)
