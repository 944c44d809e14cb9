"""Scoring a trained series model on a table of actual values."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from leadtime_models.errors import InputError
from leadtime_models.memory import announce
from leadtime_models.metrics.scorecard import Judgement
from leadtime_models.notices import Notice
from leadtime_models.report import Evaluation
from leadtime_models.series.arrays import Indexes, has_target
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.data.history import Overlay
from leadtime_models.series.data.placing import sort_rows
from leadtime_models.series.data.splitting import windows_from
from leadtime_models.series.data.steps import later_steps
from leadtime_models.series.data.warnings import (
    absent_series,
    series_without_store,
    uncovered_steps,
    unseen_categories,
)
from leadtime_models.series.fitted import FittedSeries
from leadtime_models.series.scores.baselines import baseline_context
from leadtime_models.series.scores.levels import reconciled_for
from leadtime_models.series.scores.windows import ScoredWindows, judge, score_windows

_MOST_CELLS = 2_000_000
_BYTES_A_CELL = 700  # its quantiles, the baselines' forecasts, and their losses


def lay_over(model: FittedSeries, table: pa.Table, private: bool = False) -> tuple[SeriesFrame, Overlay]:
    """The whole table of steps, with the stored steps that lead up to it."""
    layout = model.layout
    context = max(model.forecaster.context, baseline_context(layout.seasons))
    overlay = model.stored.overlay(
        table, sort_rows(table, layout.id_columns, layout.clock), context, whole=True, private=private
    )
    return overlay.frame.weighted(table, overlay.placed, model.spec), overlay


def windows_after(
    frame: SeriesFrame, starts: Indexes, horizon: int, most: int | None = None
) -> ScoredWindows:
    """Back-to-back forecasts that cover each series from its start, or a fair sample where they are many."""
    panel = frame.panel()
    series, origins = windows_from(panel, starts, horizon, most or max(_MOST_CELLS // horizon, 1))
    cells = len(series) * horizon * frame.targets.shape[1]
    announce(cells * _BYTES_A_CELL, f"Scoring {cells:,} forecast steps")
    return ScoredWindows.of(panel, frame.keys(), series, origins, horizon)


def judge_from(model: FittedSeries, table: pa.Table, start: int) -> Judgement:
    """Rows before the time key `start` serve only as history."""
    frame, _ = lay_over(model, table)
    windows = windows_after(frame, frame.steps_before(start), model.layout.horizon)
    return judge(score_windows(reconciled_for(model, frame, windows), windows), model.targets)


def evaluate(model: FittedSeries, table: pa.Table, private: bool = False) -> Evaluation:
    """Rows that the model trained on serve only as history, unless the table has no others."""
    steps = later_steps(model.stored, table, private=private, benchmarks=model.spec.benchmarks)
    if table.num_rows and not steps.table.num_rows:
        raise InputError(
            " ".join([*(notice.message for notice in steps.notices), "Nothing is left to score."])
        )
    table = steps.table
    layout, (frame, overlay) = model.layout, lay_over(model, table, private)
    spans, seen = frame.spans, overlay.stored >= 0
    first_given = overlay.placed.first_ticks - spans.firsts
    stored_steps = model.stored.frame.spans.lasts[overlay.stored] + 1 - spans.firsts
    learnt = np.where(seen, np.minimum(frame.steps_before(model.trained_until + 1), stored_steps), 0)

    # A series with nothing before its first row needs some of its rows as history.
    warm_up = np.minimum(spans.lengths // 2, max(layout.horizon, layout.seasons[0]))
    starts = np.where(first_given > 0, first_given, warm_up)
    windows = windows_after(frame, np.maximum(starts, learnt), layout.horizon)
    use = "They served as history, and only later rows were scored."
    if not len(windows.series):
        windows, use = windows_after(frame, starts, layout.horizon), "So these scores flatter it."
    windows = replace(windows, benchmark=frame.aligned(table, overlay.placed, model.spec.benchmarks))
    judged = judge(score_windows(reconciled_for(model, frame, windows), windows), model.targets)

    warnings = steps.notices + series_without_store(overlay) + uncovered_steps(overlay)
    if layout.missing_rows == "zero":  # leaving out what sold nothing would hide a bias
        warnings += absent_series(model.stored, model.stored.absent_from(spans.ids))
    warnings += unseen_categories(table, [layout.known, layout.past, layout.static], layout.id_columns)
    if (learnt > first_given).any():
        warnings.append(
            Notice(code="in_sample", message=f"The version trained on rows of these times. {use}")
        )
    rows = windows.rows.ravel()
    drift = model.drift.check(frame, rows[has_target(frame.targets[rows])])
    return Evaluation(**vars(judged), drift=drift, warnings=warnings)
