"""Training one fold, and scoring its model on the rows after its origin."""

from __future__ import annotations

import io
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Floats
from leadtime_models.data.times import spell_times
from leadtime_models.errors import InputError
from leadtime_models.metrics.scorecard import Judgement
from leadtime_models.metrics.sums import LEVELS
from leadtime_models.monitor import Monitor
from leadtime_models.series.data.splitting import windows_from
from leadtime_models.series.hierarchy.reconciling import Reconciled
from leadtime_models.series.model import DEFAULT_QUANTILES, SeriesModel
from leadtime_models.series.scores.evaluating import lay_over
from leadtime_models.series.scores.levels import validated_at, with_levels
from leadtime_models.series.scores.windows import ScoredWindows, judge
from leadtime_models.spec import Spec
from leadtime_models.table.model import TableModel
from leadtime_models.workflows.backtest.listing import ListedSeries
from leadtime_models.workflows.backtest.results import FoldResult, FoldSummary
from leadtime_models.workflows.folds import Fold, TimedTable
from leadtime_models.workflows.train import train

RIVAL = "rival "  # before a baseline's name, among a table fold's arrays
_ID_SEPARATOR = "\x1f"  # as `series_codes` joins the parts of an id
_SHOWN = [LEVELS.index(level) for level in DEFAULT_QUANTILES]

Scored = tuple[Judgement, bytes, pa.Table]


def run_fold(
    table: pa.Table, spec: Spec, fold: Fold, monitor: Monitor | None = None, threads: int | None = None
) -> FoldResult:
    whole = TimedTable.of(table, spec)
    past = whole.past(fold)
    model = train(past.table, past.spec, monitor, threads).model
    with np.errstate(all="ignore"):
        scored = (
            _score_series(model, whole, fold)
            if isinstance(model, SeriesModel)
            else _score_table(model, whole, fold)
        )
    judged, for_pooling, predictions = scored
    tested, roles = whole.places(fold.start, fold.stop), whole.roles
    ends = tested[[roles.keys[tested].argmin(), roles.keys[tested].argmax()]]
    first, last = (ends + 1).tolist() if roles.times is None else spell_times(roles.times.take(ends))
    summary = FoldSummary(
        fold=fold.fold,
        start=first,
        end=last,
        train_rows=past.table.num_rows,
        **vars(judged),
        overlap=model.report.overlap,
        warnings=[warning for warning in model.report.warnings if warning.code in ("leak", "overlap")],
    )
    return FoldResult(summary, for_pooling, predictions)


def _score_series(model: SeriesModel, whole: TimedTable, fold: Fold) -> Scored:
    known = whole.between(None, fold.stop)
    frame, overlay = lay_over(model, known)
    panel, starts, layout = frame.panel(), frame.steps_before(fold.start), frame.layout
    series, origins = windows_from(panel, starts, panel.horizon, most=2 * panel.n_series)
    from_origin = origins == starts[series]  # not so for a series that began after it
    if not from_origin.any():
        raise InputError(
            f"Fold {fold.fold} has no actual value to score. Use other `folds` or another `step`."
        )
    windows = ScoredWindows.of(panel, frame.keys(), series[from_origin], origins[from_origin], panel.horizon)
    windows = replace(windows, benchmark=frame.aligned(known, overlay.placed, model.spec.benchmarks))
    listed = ListedSeries.of(whole.table, model.spec).keys(
        [_ID_SEPARATOR.join(key) for key in frame.spans.ids.keys]
    )
    validated = validated_at(model, frame, windows)
    forecaster = Reconciled.by(model.forecaster, (reconciliation for _, reconciliation in validated))
    cards, tables = [], []
    for chunk in windows.chunks():
        made, actual = chunk.predict(forecaster), panel.targets[chunk.rows]
        cards.append(chunk.scorecard(made, series_keys=listed))
        window, step = cells = np.nonzero(~np.isnan(actual).all(2))
        times = frame.timeline[0][panel.time_index[chunk.rows[cells]]]
        keys = [*frame.spans.ids.take(chunk.series[window]).columns, *layout.clock.write(times)]
        columns = dict(zip([*layout.id_columns, *layout.clock.columns], keys, strict=True))
        added = {"fold": np.full(len(step), fold.fold), "step": step + 1}
        tables.append(
            _table(columns, added, model.targets, actual[cells], made.mean[cells], made.quantiles[cells])
        )
    card = with_levels(reduce(add, cards), validated)
    return judge(card, model.targets), card.to_bytes(), pa.concat_tables(tables)


def _score_table(model: TableModel, whole: TimedTable, fold: Fold) -> Scored:
    scored, spec = whole.predict_known(model, fold), model.spec
    made, places = scored.made, scored.places
    arrays: dict[str, Any] = {
        RIVAL + name: values.clip(*model.bounds) for name, values in made.rivals.items()
    }
    arrays |= {
        "places": places,
        "values": made.values,
        "centre": model.units.centre,
        "scale": model.units.scale,
    }
    arrays |= {} if made.quantiles is None else {"quantiles": made.quantiles}
    file = io.BytesIO()
    np.savez(file, **arrays)
    columns = {name: whole.table[name].take(places) for name in [*spec.series_columns, *spec.time_columns]}
    added = ({} if spec.time else {"row": places + 1}) | {"fold": np.full(len(places), fold.fold)}
    table = _table(columns, added, model.targets, scored.examples.targets, made.values, made.quantiles)
    return model.scorer(scored.examples).judge(made), file.getvalue(), table


def _table(
    keys: dict[str, Any],
    added: dict[str, Any],
    targets: list[str],
    actual: Floats,
    values: Floats,
    quantiles: Floats | None,
) -> pa.Table:
    """A name of ours that one of the user's columns has gets an underscore after it."""
    columns, taken = dict(keys), {*keys, *targets}

    def put(name: str, cells: Any) -> None:
        while name in taken or name in columns:
            name += "_"
        columns[name] = pa.array(cells, from_pandas=True)

    for name, cells in added.items():
        put(name, cells)
    for place, target in enumerate(targets):
        put(f"{target}_actual", _widened(actual[:, place]))
        columns[target] = pa.array(values[:, place].astype(np.float64))
        for level in () if quantiles is None else _SHOWN:
            assert quantiles is not None
            put(f"{target}_q{LEVELS[level]}", quantiles[:, place, level].astype(np.float64))
    return pa.table(columns)


def _widened(values: Floats) -> Any:
    """A panel holds float32, and 10.1 should not come back as 10.100000381."""
    cells = pa.array(values, from_pandas=True)
    return cells.cast(pa.string()).cast(pa.float64()) if values.dtype == np.float32 else cells
