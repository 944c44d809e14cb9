"""Scoring a trained series model on a table of actual values."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from leadtime_models.evaluation.scoring import Judgement
from leadtime_models.notices import Notice
from leadtime_models.report import Evaluation
from leadtime_models.series import cautions
from leadtime_models.series.arrays import has_target
from leadtime_models.series.baselines import baseline_context
from leadtime_models.series.history import Overlay
from leadtime_models.series.panel import Indexes
from leadtime_models.series.placing import sort_rows
from leadtime_models.series.scoring import Windows, judge, tally_windows
from leadtime_models.series.splitting import windows_from
from leadtime_models.series.tracks import Tracks

if TYPE_CHECKING:
    from leadtime_models.series_model import SeriesModel

_MOST_CELLS = 2_000_000


def lay_over(model: SeriesModel, table: pa.Table, private: bool = False) -> tuple[Tracks, Overlay]:
    """The whole table, with the stored steps that lead up to it."""
    layout = model.layout
    context = max(model.forecaster.context, baseline_context(layout.seasons[0]))
    overlay = model.stored.overlay(
        table, sort_rows(table, layout.id_columns, layout.clock), context, whole=True, private=private
    )
    return overlay.tracks.weighted(table, overlay.placed, model.spec), overlay


def windows_after(tracks: Tracks, starts: Indexes, horizon: int) -> Windows:
    """Back-to-back forecasts that cover each series from its start, or a fair sample where they are many."""
    panel = tracks.panel()
    series, origins = windows_from(panel, starts, horizon, max(_MOST_CELLS // horizon, 1))
    return Windows.of(panel, series, origins, horizon)


def judge_from(model: SeriesModel, table: pa.Table, start: int) -> Judgement:
    """Rows before the time key `start` serve only as history."""
    tracks, _ = lay_over(model, table)
    windows = windows_after(tracks, tracks.steps_before(start), model.layout.horizon)
    return judge(tally_windows(model.forecaster, windows), model.targets)


def evaluate(model: SeriesModel, table: pa.Table, private: bool = False) -> Evaluation:
    """Rows that the model trained on serve only as history, unless the table has no others."""
    layout, (tracks, overlay) = model.layout, lay_over(model, table, private)
    spans, seen = tracks.spans, overlay.stored >= 0
    first_given = overlay.placed.first_ticks - spans.firsts
    stored_steps = model.stored.tracks.spans.lasts[overlay.stored] + 1 - spans.firsts
    learnt = np.where(seen, np.minimum(tracks.steps_before(model.trained_until + 1), stored_steps), 0)

    # A series with nothing before its first row needs some of its rows as history.
    warm_up = np.minimum(spans.lengths // 2, max(layout.horizon, layout.seasons[0]))
    starts = np.where(first_given > 0, first_given, warm_up)
    windows = windows_after(tracks, np.maximum(starts, learnt), layout.horizon)
    use = "They served as history, and only later rows were scored."
    if not len(windows.series):
        windows, use = windows_after(tracks, starts, layout.horizon), "So these scores flatter it."
    judged = judge(tally_windows(model.forecaster, windows), model.targets)

    warnings = cautions.series_without_store(overlay) + cautions.uncovered_steps(overlay)
    warnings += cautions.unseen_categories(
        table, [layout.known, layout.past, layout.static], layout.id_columns
    )
    if (learnt > first_given).any():
        warnings.append(
            Notice(code="in_sample", message=f"The version trained on rows of these times. {use}")
        )
    rows = windows.rows.ravel()
    drift = model.watch.check(tracks, rows[has_target(tracks.targets[rows])])
    return Evaluation(**vars(judged), drift=drift, warnings=warnings)
