"""One trial: a spec trained and scored on the rows before the validation part."""

import time

import numpy as np
import optuna
import pyarrow as pa
from pydantic import BaseModel

from leadtime_models.evaluation.search.plan import Json, trial_rows
from leadtime_models.models import Model, train
from leadtime_models.monitor import Silent
from leadtime_models.report import Epoch, Metrics, Report, Score
from leadtime_models.spec import Spec

_BLOCKS = 8
_RIVALS_NEEDED = 3


class TrialSpec(BaseModel):
    number: int
    spec: Json
    rivals: list[list[float]]  # validation curves of this kind's finished trials


class TrialResult(BaseModel):
    score: Score  # lower is better, and comparable across kinds
    metrics: Metrics
    seconds: float
    curve: list[float]
    block_errors: list[float]  # mean squared error in consecutive stretches of time


def run_trial(
    table: pa.Table, trial: TrialSpec, threads: int | None, prior: Model | None
) -> TrialResult | None:
    """None if it was pruned."""
    rows, spec = trial_rows(table, Spec.model_validate(trial.spec))
    began = time.perf_counter()
    spec = spec.with_training(refit=False)
    try:
        report = train(rows, spec, _Pruning(trial.rivals), threads, prior).model.report
    except optuna.TrialPruned:
        return None
    metrics, is_trading = report.metrics["validation"], spec.loss.trading
    return TrialResult(
        # A kind chooses the unit of its own loss, but every trial faces the same baselines.
        score=metrics["loss"] if is_trading or report.verdict.ratio is None else report.verdict.ratio,
        metrics=metrics,
        seconds=time.perf_counter() - began,
        curve=[epoch.validation_loss for epoch in report.epochs if epoch.validation_loss is not None],
        block_errors=[] if is_trading else _block_errors(report),
    )


def _block_errors(report: Report) -> list[float]:
    sample = sorted(report.validation_sample, key=lambda point: point.time or 0)
    squares = np.array([(point.predicted - point.actual) ** 2 for point in sample])
    return [float(block.mean()) for block in np.array_split(squares, _BLOCKS) if len(block)]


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
