"""One trial: a spec trained as a version would be, and scored on the stretch of time that follows."""

import time

import numpy as np
import optuna
import pyarrow as pa
from pydantic import BaseModel

from leadtime_models.errors import InputError, TrainingError
from leadtime_models.families import Model
from leadtime_models.learners.time_limit import CUT_SHORT
from leadtime_models.metrics.scorecard import Judgement
from leadtime_models.monitor import Silent
from leadtime_models.report import Epoch, Metrics
from leadtime_models.series.model import SeriesModel
from leadtime_models.series.scores.evaluating import judge_from
from leadtime_models.spec import Spec
from leadtime_models.workflows.folds import Fold, TimedTable
from leadtime_models.workflows.search.plan import Json
from leadtime_models.workflows.train import train

_RIVALS_NEEDED = 3


class TrialSpec(BaseModel):
    number: int
    spec: Json
    rivals: list[list[float]] = []  # validation curves of this kind's finished trials
    stretch: int = 0  # counted back from the latest


class TrialResult(BaseModel):
    score: float  # lower is better, and comparable across kinds
    metrics: Metrics
    seconds: float
    curve: list[float]
    cut_short: bool = False  # by max_seconds


def run_trial(
    table: pa.Table, trial: TrialSpec, stretches: list[Fold], threads: int | None, prior: Model | None
) -> TrialResult | None:
    """None if it was pruned.

    The rows that chose its best epoch would flatter a kind whose epochs vary, and miss what a refit gains.
    """
    if trial.stretch >= len(stretches):
        raise InputError("Too few rows lie before this stretch of time to train on.")
    whole, fold = TimedTable.of(table, Spec.model_validate(trial.spec)), stretches[trial.stretch]
    past = whole.past(fold)
    began = time.perf_counter()
    try:
        model = train(past.table, past.spec, _Pruning(trial.rivals), threads, prior).model
    except optuna.TrialPruned:
        return None
    with np.errstate(all="ignore"):
        # Trials are ranked against the baselines alone: a benchmark has other rows, or another measure.
        model.spec = model.spec.model_copy(update={"benchmark": None})
        if isinstance(model, SeriesModel):
            judged = judge_from(model, whole.between(fold.train_stop, fold.stop), fold.start)
        else:
            scored = whole.predict_known(model, fold)
            judged = model.scorer(scored.examples).judge(scored.made)
    return TrialResult(
        score=_score(judged, past.spec),
        metrics=judged.metrics,
        seconds=time.perf_counter() - began,
        curve=[epoch.validation_loss for epoch in model.report.epochs if epoch.validation_loss is not None],
        cut_short=CUT_SHORT in model.report.warnings,
    )


def _score(judged: Judgement, spec: Spec) -> float:
    """A kind chooses the unit of its own loss, but every trial faces the same baselines."""
    if spec.loss.trading:
        score = judged.metrics["loss"]
    elif any(baseline["mae"] == 0 for baseline in judged.baselines.values()):
        score = judged.metrics["mae"]
    else:
        score = judged.verdict.ratio
    if score is None:
        raise TrainingError("diverged", "The trial's loss is not finite.")
    return float(score)


class _Pruning(Silent):
    """Stops a trial that, halfway through a usual run, is worse than its rivals' median."""

    def __init__(self, rivals: list[list[float]]) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        halfway = int(np.median([len(curve) for curve in rivals] or [0])) // 2
        self._stride = max(1, halfway // 4)
        study = optuna.create_study(pruner=optuna.pruners.MedianPruner(_RIVALS_NEEDED, max(halfway, 3)))
        for curve in filter(None, rivals):
            best = np.minimum.accumulate(curve).tolist()
            losses = {epoch: best[epoch - 1] for epoch in range(self._stride, len(best) + 1, self._stride)}
            study.add_trial(optuna.trial.create_trial(value=best[-1], intermediate_values=losses))
        self._trial = study.ask()

    def epoch(self, epoch: Epoch) -> None:
        if epoch.validation_loss is not None and epoch.epoch % self._stride == 0:
            self._trial.report(epoch.validation_loss, epoch.epoch)
            if self._trial.should_prune():
                raise optuna.TrialPruned
