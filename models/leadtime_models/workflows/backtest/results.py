"""What a backtest's folds are and give, and pooling them into one result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel

from leadtime_models.arrays import Floats, Integers
from leadtime_models.data.spec import Validation
from leadtime_models.metrics.scoring import Judgement, certainty
from leadtime_models.metrics.sums import MODEL, ScoreSums, metrics_by_target, metrics_of, sum_by
from leadtime_models.metrics.verdict import error_verdict, trading_verdict
from leadtime_models.notices import Notice
from leadtime_models.report import Metrics, Verdict
from leadtime_models.series.scores.windows import judge
from leadtime_models.spec import Spec

MOST_SERIES = 2000  # listed in `by_series`: a job's result is read whole


class Fold(BaseModel):
    """In time keys: it trains on the rows before `train_stop`, and is scored from `start` up to `stop`."""

    fold: int
    train_stop: int
    start: int
    stop: int
    validation: Validation


class Scores(BaseModel):
    metrics: Metrics
    baselines: dict[str, Metrics]


class FoldScores(Scores):
    fold: int
    start: str | int  # the first and last time scored; row numbers if the table has no time
    end: str | int
    train_rows: int
    verdict: Verdict


class StepScores(Scores):
    step: int


class SeriesScores(Scores):
    series: Any


class FoldResult(FoldScores):
    """With what pooling needs."""

    spec: Spec
    tallies: dict[str, dict[str, list[Any]]]  # the model's and each baseline's
    series: dict[str, Any]  # the id of each row of `by_series`, under its name
    n_series: int


class BacktestResult(Scores):
    verdict: Verdict
    folds: list[FoldScores]
    by_step: list[StepScores]
    by_series: list[SeriesScores]
    warnings: list[Notice]


def summarise(results: Sequence[FoldResult]) -> BacktestResult:
    results = sorted(results, key=lambda result: result.fold)
    spec = results[0].spec
    ids = {name: id_ for result in results for name, id_ in result.series.items()}
    places = {name: place for place, name in enumerate(sorted(ids))}
    series = np.array([places[name] for result in results for name in result.series], np.int64)
    tallies = {
        name: _pooled([ScoreSums.from_lists(result.tallies[name]) for result in results], series)
        for name in results[0].tallies
    }
    judged = judge(tallies, spec.targets) if spec.horizon else _judge_table(results, tallies)
    by_step, by_series = [], []
    if not spec.loss.trading:  # positions have no errors to break down
        steps = _scores({name: tally.by_step for name, tally in tallies.items()})
        by_step = [StepScores(step=place + 1, **scores) for place, scores in steps.items()]
        names, own = list(places), _scores({name: tally.by_series for name, tally in tallies.items()})
        by_series = [SeriesScores(series=ids[names[place]], **scores) for place, scores in own.items()]
    message = f"by_series lists the {MOST_SERIES:,} largest series; all other scores cover every one."
    return BacktestResult(
        **vars(judged),
        folds=[FoldScores(**dict(result)) for result in results],
        by_step=by_step,
        by_series=by_series,
        warnings=[Notice(code="by_series_cut", message=message)] if results[0].n_series > MOST_SERIES else [],
    )


def _pooled(folds: list[ScoreSums], series: Integers) -> ScoreSums:
    steps = np.concatenate([np.arange(len(fold.by_step)) for fold in folds])
    return ScoreSums(
        by_target=np.sum([fold.by_target for fold in folds], 0),
        by_step=sum_by(steps, 0, np.concatenate([fold.by_step for fold in folds])),
        by_series=sum_by(series, 0, np.concatenate([fold.by_series for fold in folds])),
        losses=np.concatenate([fold.losses for fold in folds]),
    )


def _scores(sums: dict[str, Floats]) -> dict[int, dict[str, Any]]:
    """For each row of sums that scored anything."""
    scores = {}
    for place in np.flatnonzero(sums[MODEL][:, 0]).tolist():
        metrics = {name: metrics_of(own[place]) for name, own in sums.items()}
        scores[place] = {"metrics": metrics.pop(MODEL), "baselines": metrics}
    return scores


def _judge_table(results: list[FoldResult], tallies: dict[str, ScoreSums]) -> Judgement:
    """Errors are pooled over all rows. What does not add up, such as R² or the loss, is the folds' mean."""
    spec, metrics = results[0].spec, {}
    for name, tally in tallies.items():
        metrics[name] = _mean([r.metrics if name == MODEL else r.baselines[name] for r in results])
        if not spec.loss.trading:
            pooled = metrics_by_target(tally.by_target, spec.targets)
            for target, scores in pooled.pop("by_target").items():
                metrics[name]["by_target"][target] |= scores
            metrics[name] |= pooled
    losses = {name: scores["loss"] for name, scores in metrics.items()}
    own = losses.pop(MODEL)
    best = min(losses, key=lambda name: np.nan_to_num(losses[name], nan=np.inf))
    sure, against_mean = (certainty(tallies[name].losses - tallies[MODEL].losses) for name in (best, "mean"))
    if spec.loss.trading:
        verdict = trading_verdict(spec.loss, own, best, losses[best], sure)
    else:
        verdict = error_verdict(spec.loss, own, losses, best, sure, against_mean)
    return Judgement(metrics.pop(MODEL), metrics, verdict)


def _mean(folds: list[dict[str, Any]]) -> dict[str, Any]:
    """Each score over the folds where it is defined, weighted by their rows."""
    rows = np.array([fold["rows"] for fold in folds])
    means: dict[str, Any] = {}
    for name, first in folds[0].items():
        if name == "by_target":
            means[name] = {target: _mean([fold[name][target] for fold in folds]) for target in first}
        else:
            values = np.array([fold[name] for fold in folds], float)
            counted = (rows * ~np.isnan(values)).sum()
            means[name] = float(np.nansum(values * rows) / counted) if counted else np.nan
    return means | {"rows": int(rows.sum())}
