"""Scoring one fold's model on the rows after its origin."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Floats, Integers
from leadtime_models.data.ordering import number_columns, series_codes
from leadtime_models.data.spec import DataSpec
from leadtime_models.data.times import spell_times, time_values
from leadtime_models.data.types import labels
from leadtime_models.errors import InputError
from leadtime_models.families import Model
from leadtime_models.metrics.scoring import Judgement
from leadtime_models.metrics.sums import MODEL, ScoreSums, point_sums, sum_by
from leadtime_models.series.data.splitting import windows_from
from leadtime_models.series.model import SeriesModel
from leadtime_models.series.scores.evaluating import lay_over
from leadtime_models.series.scores.windows import MOST_TRIALS, ScoredWindows, judge, tally_windows
from leadtime_models.table.model import TableModel
from leadtime_models.workflows.backtest.results import MOST_SERIES, Fold, FoldResult

_ID_SEPARATOR = "\x1f"  # as `series_codes` joins the parts of an id
_MOST_STEPS = 1000  # a table fold's later times are pooled into the last

Scored = tuple[Judgement, dict[str, ScoreSums], list[str]]  # the last names the rows of `by_series`


def score_fold(model: Model, table: pa.Table, keys: Integers, fold: Fold) -> FoldResult:
    """`keys` are the rows' time keys."""
    spec, tested = model.spec, np.flatnonzero((keys >= fold.start) & (keys < fold.stop))
    if isinstance(model, SeriesModel):
        scored = _score_series(model, table.filter(keys < fold.stop), fold)
    else:
        scored = _score_table(model, table.take(tested))
    if scored is None:
        raise InputError(
            f"Fold {fold.fold} has no actual value to score. Use other `folds` or another `step`."
        )
    judged, tallies, names = scored
    ends = tested[[keys[tested].argmin(), keys[tested].argmax()]]
    first, last = (
        spell_times(time_values(table.take(ends), spec.time_columns)) if spec.time else (ends + 1).tolist()
    )
    ids, n_series = _largest_series(table, spec)
    listed = [place for place, name in enumerate(names) if name in ids]
    return FoldResult(
        fold=fold.fold,
        start=first,
        end=last,
        train_rows=int((keys < fold.train_stop).sum()),
        **vars(judged),
        spec=spec,
        tallies={name: replace(t, by_series=t.by_series[listed]).as_lists() for name, t in tallies.items()},
        series={names[place]: ids[names[place]] for place in listed},
        n_series=n_series,
    )


def _score_series(model: SeriesModel, table: pa.Table, fold: Fold) -> Scored | None:
    frame, _ = lay_over(model, table)
    panel, starts = frame.panel(), frame.steps_before(fold.start)
    series, origins = windows_from(panel, starts, panel.horizon, most=2 * panel.n_series)
    from_origin = origins == starts[series]  # not so for a series that began after it
    if not from_origin.any():
        return None
    windows = ScoredWindows.of(panel, series[from_origin], origins[from_origin], panel.horizon)
    tallies = tally_windows(model.forecaster, windows)
    return judge(tallies, model.targets), tallies, [_ID_SEPARATOR.join(key) for key in frame.spans.ids.keys]


def _score_table(model: TableModel, table: pa.Table) -> Scored:
    rows, examples, _ = model.read(table, model.spec)
    guesses = model.baselines.predict(examples, model.last_values.of(rows.series_names), model.spec.loss)
    scorer, predicted = model.scorer(examples), model.predict_inputs(examples.inputs)
    steps = np.minimum(np.unique(examples.times, return_inverse=True)[1], _MOST_STEPS - 1)

    def tally(values: Floats) -> ScoreSums:
        sums = point_sums(values.clip(*model.bounds), examples.targets, examples.cell_weights())
        losses, by_row = -scorer.merits(values), sums.sum(1)
        trials = np.arange(len(losses)) * min(len(losses), MOST_TRIALS) // len(losses)
        return ScoreSums(
            by_target=sums.sum(0),
            by_step=sum_by(steps, 0, by_row),
            by_series=sum_by(examples.series, len(rows.series_names), by_row),
            losses=sum_by(trials, 0, losses[:, None])[:, 0],
        )

    tallies = {name: tally(values) for name, values in ({MODEL: predicted} | guesses).items()}
    return scorer.judge(predicted, guesses), tallies, rows.series_names


def _largest_series(table: pa.Table, spec: DataSpec) -> tuple[dict[str, Any], int]:
    """The ids, as they were sent, of the series that a result lists, and how many series there are."""
    if not spec.series_columns:
        return {"": None}, 1
    codes, names = series_codes(table, spec.series_columns)
    sizes = np.bincount(codes, np.nansum(abs(number_columns(table, spec.targets)), 1))
    chosen = np.sort(np.argsort(-sizes, kind="stable")[:MOST_SERIES])
    a_row = np.empty(len(names), np.int64)
    a_row[codes] = np.arange(len(codes))
    columns = table.select(spec.series_columns).take(a_row[chosen]).columns
    spelt = [(labels(c) if pa.types.is_temporal(c.type) else c).to_pylist() for c in columns]
    ids = spelt[0] if len(spelt) == 1 else [list(id_) for id_ in zip(*spelt, strict=True)]
    return {names[place]: id_ for place, id_ in zip(chosen, ids, strict=True)}, len(names)
