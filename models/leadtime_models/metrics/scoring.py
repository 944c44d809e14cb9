"""Judging predictions on some rows: metrics, the baselines' metrics, and a verdict."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from leadtime_models.arrays import Floats
from leadtime_models.data.examples import Examples, TableLayout
from leadtime_models.learners.losses.trading import portfolio_returns
from leadtime_models.learners.objective import Objective
from leadtime_models.learners.spec import TrainingSpec
from leadtime_models.learners.units import Units
from leadtime_models.metrics.points import error_metrics, holdings, trading_metrics
from leadtime_models.metrics.verdict import error_verdict, trading_verdict
from leadtime_models.report import Verdict

Scores = dict[str, Any]


@dataclass
class Judgement:
    metrics: Scores
    baselines: dict[str, Scores]
    verdict: Verdict


class Scorer:
    """Scores any predictions for one set of rows, within the bounds, by the spec's loss without penalties."""

    def __init__(self, spec: TrainingSpec, layout: TableLayout, units: Units, rows: Examples) -> None:
        self._loss, self._layout, self._units, self._rows = spec.loss, layout, units, rows
        self._turnover_cost = getattr(spec.loss, "turnover_cost", 0.0)
        self._objective = Objective(spec.with_training(penalties=None), layout, rows, units)

    def loss(self, predicted: Floats) -> float:
        return self._objective.score(predicted)

    def metrics(self, predicted: Floats) -> Scores:
        rows, targets, served = self._rows, self._layout.targets, predicted.clip(*self._layout.bounds)
        if self._loss.trading:
            return {"loss": self.loss(served)} | trading_metrics(served, rows, targets, self._turnover_cost)
        scores = {"loss": self.loss(served)} | error_metrics(served, rows, targets)
        return scores | self._loss.own_metrics(served, rows.targets, rows.cell_weights())

    def judge(self, predicted: Floats, guesses: dict[str, Floats]) -> Judgement:
        """`guesses` are the baselines' predictions."""
        metrics, baselines = self.metrics(predicted), {name: self.metrics(g) for name, g in guesses.items()}
        best = min(baselines, key=lambda name: np.nan_to_num(baselines[name]["loss"], nan=np.inf))
        sure = certainty(self.merits(predicted) - self.merits(guesses[best]))
        if self._loss.trading:
            verdict = trading_verdict(self._loss, metrics["loss"], best, baselines[best]["loss"], sure)
        else:
            against_mean = certainty(self.merits(predicted) - self.merits(guesses["mean"]))
            losses = {name: scores["loss"] for name, scores in baselines.items()}
            verdict = error_verdict(self._loss, metrics["loss"], losses, best, sure, against_mean)
        return Judgement(metrics, baselines, verdict)

    def merits(self, predicted: Floats) -> Floats:
        """How well each row went, or for positions each time, on a scale that suits any predictions."""
        rows, served = self._rows, predicted.clip(*self._layout.bounds)
        if self._loss.trading:
            returns: Floats = portfolio_returns(holdings(served, rows), self._turnover_cost)
            return returns / (returns.std() or 1)
        actual = np.nan_to_num(self._units.standard(rows.targets))
        merits: Floats = -(self._loss.errors(self._units.standard(served), actual) * rows.cell_weights()).sum(
            1
        )
        return merits


def certainty(gains: Floats) -> float:
    """How many standard errors the mean gain is above 0."""
    if len(gains) < 3:
        return 0.0
    return float(gains.mean() * np.sqrt(len(gains) - 1) / max(gains.std(), 1e-300))
