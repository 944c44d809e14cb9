"""Pooling a backtest's folds: every metric is over all scored rows, and none is a mean over folds."""

from __future__ import annotations

import io
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
import pyarrow as pa

from leadtime_models.data.examples import Examples
from leadtime_models.data.ordering import Roles, series_codes
from leadtime_models.data.rows import Inputs
from leadtime_models.learners.units import Units
from leadtime_models.metrics.overlap import heeding_warnings
from leadtime_models.metrics.scorecard import Judgement, Scorecard
from leadtime_models.metrics.sums import BAND_METRICS, POINT_METRICS
from leadtime_models.notices import Notice
from leadtime_models.report import Overlap
from leadtime_models.series.data.steps import as_steps
from leadtime_models.series.scores.levels import level_scores
from leadtime_models.series.scores.windows import METRICS, judge
from leadtime_models.spec import Spec
from leadtime_models.table.scores.scorer import Predictions, Scorer
from leadtime_models.workflows.backtest.listing import MOST_SERIES, UNLISTED, ListedSeries
from leadtime_models.workflows.backtest.plan import FoldPlan
from leadtime_models.workflows.backtest.results import (
    BacktestResult,
    FoldScores,
    FoldSummary,
    SeriesScores,
    StepScores,
)
from leadtime_models.workflows.backtest.scoring import RIVAL

_MOST_STEPS = 1000  # a table fold's later times are pooled into the last


@np.errstate(all="ignore")
def pool(
    table: pa.Table, plan: FoldPlan, folds: Sequence[FoldSummary], parts: Iterable[bytes]
) -> BacktestResult:
    """From each fold's summary and `for_pooling`, oldest first."""
    table, spec = as_steps(table, plan.spec)
    listed, latest = ListedSeries.of(table, spec), folds[-1]
    if spec.horizon is None:
        judged, card = _pool_rows(table, spec, latest.overlap, listed, parts)
        names: Sequence[str] = (*POINT_METRICS, *BAND_METRICS)
    else:
        card, names = reduce(add, map(Scorecard.from_bytes, parts)), METRICS
        judged = judge(card, spec.targets)
        judged = replace(judged, verdict=heeding_warnings(plan.warnings, judged.verdict))
    # Positions have no errors to break down.
    by_step, by_series = ({} if spec.loss.trading else card.breakdown(by, names) for by in ("step", "series"))
    message = f"by_series lists the {MOST_SERIES:,} largest series; all other scores cover every one."
    cut = [Notice(code="by_series_cut", message=message)] if listed.n_series > MOST_SERIES else []
    return BacktestResult(
        **vars(judged),
        folds=[FoldScores(**dict(fold)) for fold in folds],
        by_step=[StepScores(step=step, **scores) for step, scores in by_step.items()],
        by_level=level_scores(card, spec.groups),
        by_series=[
            SeriesScores(series=listed.ids[key], **own) for key, own in by_series.items() if key != UNLISTED
        ],
        warnings=plan.warnings + latest.warnings + cut,
    )


def _pool_rows(
    table: pa.Table, spec: Spec, overlap: Overlap | None, listed: ListedSeries, parts: Iterable[bytes]
) -> tuple[Judgement, Scorecard]:
    """As one run, so that a Sharpe ratio is of all returns, and turnover is paid between folds."""
    folds = [dict(np.load(io.BytesIO(part))) for part in parts]
    arrays = {name: np.concatenate([fold[name] for fold in folds]) for name in folds[0]}
    roles, places, (codes, names) = (
        Roles.read(table, spec),
        arrays["places"],
        series_codes(table, spec.series_columns),
    )
    no_inputs = Inputs(np.empty((len(places), 0)), np.empty((len(places), 0), np.int32))
    weights = None if roles.weights is None else roles.weights[places]
    rows = Examples(no_inputs, roles.targets[places], weights, roles.keys[places], codes[places])
    rivals = {name.removeprefix(RIVAL): values for name, values in arrays.items() if name.startswith(RIVAL)}
    made = Predictions(arrays["values"], rivals, arrays.get("quantiles"))
    steps = np.concatenate(
        [np.unique(roles.keys[fold["places"]], return_inverse=True)[1] + 1 for fold in folds]
    )
    unbounded = np.repeat([[-np.inf], [np.inf]], len(spec.targets), 1)  # each fold has applied its own bounds
    scorer = Scorer.of(spec, Units(folds[-1]["centre"], folds[-1]["scale"]), unbounded, overlap, rows)
    card = scorer.scorecard(
        made, {"step": steps.clip(max=_MOST_STEPS), "series": listed.keys(names)[rows.series]}
    )
    return scorer.judge(made, card), card
