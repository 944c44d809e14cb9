"""Judging predictions for a table's rows: metrics, the baselines' metrics, and a verdict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Floats, Integers
from leadtime_models.data.examples import Examples
from leadtime_models.data.names import find_names
from leadtime_models.data.ordering import number_columns
from leadtime_models.data.spec import DataSpec
from leadtime_models.learners.losses.base import BaseLoss, Outcome
from leadtime_models.learners.objective import time_ends
from leadtime_models.learners.spec import TrainingSpec
from leadtime_models.learners.units import Units
from leadtime_models.metrics.baselines import lag_of
from leadtime_models.metrics.overlap import heeding
from leadtime_models.metrics.scorecard import MODEL, PAIRED, Judgement, Scorecard, Scores
from leadtime_models.metrics.skill import Contest, Measure
from leadtime_models.metrics.sums import (
    BAND_METRICS,
    POINT_METRICS,
    Terms,
    band_terms,
    point_terms,
    spread_terms,
)
from leadtime_models.metrics.verdict import BENCHMARK, verdict_of
from leadtime_models.report import Overlap
from leadtime_models.table.scores.positions import holdings, trading_metrics

_METRICS = {"mse": "rmse", "mae": "mae", "cost": "cost", "sharpe": "sharpe", "correlation": "correlation"}
_JACKKNIFE_RUNS = 32


@dataclass(frozen=True)
class Predictions:
    """For some rows, each [rows, targets]."""

    values: Floats
    rivals: dict[str, Floats]  # the baselines', and BENCHMARK's, which is NaN where it has none
    quantiles: Floats | None = None  # [rows, targets, LEVELS]


def benchmark_of(table: pa.Table, spec: DataSpec, order: Integers) -> dict[str, Floats]:
    """As a rival for those rows of the table, if it has the columns."""
    if not spec.benchmarks or None in find_names(spec.benchmarks, table.column_names):
        return {}
    return {BENCHMARK: number_columns(table, spec.benchmarks)[order]}


@dataclass(frozen=True)
class Scorer:
    """Scores any predictions for one set of rows, within the bounds, by a loss without penalties."""

    loss: BaseLoss
    targets: list[str]
    units: Units
    bounds: Floats
    span: int  # this many neighbouring times share an error
    overlap: Overlap | None
    rows: Examples

    @classmethod
    def of(
        cls, spec: TrainingSpec, units: Units, bounds: Floats, overlap: Overlap | None, rows: Examples
    ) -> Scorer:
        span = max(lag_of(spec), overlap.span if overlap else 1)
        return cls(spec.loss, spec.targets, units, bounds, span, overlap, rows)

    @property
    def measure(self) -> Measure:
        loss = self.loss
        return Measure(_METRICS.get(loss.kind, "loss"), loss.title, loss.squared, signed=loss.trading)

    def loss_of(self, predicted: Floats) -> float:
        return self._value(self._outcome(predicted))

    def judge(self, made: Predictions, card: Scorecard | None = None) -> Judgement:
        """`card` is the scorecard of `made`, if that is at hand."""
        card, predicted, rivals = card or self.scorecard(made), made.values, made.rivals
        pooled = card.metrics(
            self.targets, [*POINT_METRICS, "r2", *(() if made.quantiles is None else BAND_METRICS)]
        )
        scores = {
            name: self._beside(name, values)._metrics(values, pooled[name])
            for name, values in ({MODEL: predicted} | {name: rivals[name] for name in card.rivals}).items()
        }
        contests = {name: self._contest(card, name, predicted, rivals[name]) for name in card.rivals}
        return Judgement(scores.pop(MODEL), scores, heeding(self.overlap, verdict_of(contests)))

    def contest(self, predicted: Floats, rival: Floats) -> Contest:
        return self._contest(
            self.scorecard(Predictions(predicted, {"rival": rival})), "rival", predicted, rival
        )

    def scorecard(self, made: Predictions, by: Mapping[str, Integers] | None = None) -> Scorecard:
        """`by` gives each row's key in each grouping."""
        predicted = made.values

        def terms() -> Iterator[tuple[str, Terms]]:
            yield MODEL, self._terms(predicted, made.quantiles)
            for name, values in made.rivals.items():
                yield name, self._beside(name, values)._terms(values)
                if name == BENCHMARK:
                    yield PAIRED, self._beside(name, values)._terms(predicted)

        card = Scorecard.of(terms(), self.rows.times, predicted - self.rows.targets, by or {})
        return replace(card, span=self.span)

    def _beside(self, name: str, values: Floats) -> Scorer:
        """For the cells that this forecaster is scored on."""
        if name != BENCHMARK:
            return self
        return replace(
            self, rows=replace(self.rows, targets=np.where(np.isnan(values), np.nan, self.rows.targets))
        )

    def _served(self, predicted: Floats) -> Floats:
        return np.nan_to_num(predicted).clip(*self.bounds)

    def _terms(self, predicted: Floats, quantiles: Floats | None = None) -> Terms:
        actual, weights = self.rows.targets, self.rows.cell_weights()
        centre = np.nan_to_num(np.fmin.reduce(actual, 0))
        terms = point_terms(self._served(predicted), actual, weights) | spread_terms(actual, weights, centre)
        losses = np.zeros_like(weights)
        if self._is_additive:
            outcome = self._outcome(predicted)
            losses = np.where(weights > 0, weights * self.loss.errors(outcome.predicted, outcome.actual), 0.0)
        terms |= {"loss_weight": weights, "loss": losses}
        return terms if quantiles is None else terms | band_terms(quantiles, actual, weights)

    def _metrics(self, predicted: Floats, pooled: Scores) -> Scores:
        rows, served, loss = self.rows, self._served(predicted), self.loss
        weights = rows.cell_weights()
        if loss.trading:
            held = np.flatnonzero(weights.any(1))
            pooled = trading_metrics(
                served[held], rows[held], self.targets, getattr(loss, "turnover_cost", 0.0)
            )
        own = loss.own_metrics(served, rows.targets, weights)
        return {"loss": self.loss_of(predicted)} | pooled | own | {"rows": int(weights.any(1).sum())}

    @property
    def _is_additive(self) -> bool:
        """Whether the loss is a mean over cells, as a Sharpe ratio is not."""
        return type(self.loss).errors is not BaseLoss.errors

    def _outcome(self, predicted: Floats) -> Outcome:
        served, rows = self._served(predicted), self.rows
        if self.loss.trading:
            return holdings(served, rows)
        return Outcome(
            self.units.standard(served), np.nan_to_num(self.units.standard(rows.targets)), rows.cell_weights()
        )

    def _value(self, outcome: Outcome, among: Integers | None = None) -> float:
        """Over the rows that have a value, or those `among` them. NaN where too few are left."""
        assert outcome.weights is not None
        among = np.flatnonzero(outcome.weights.any(1)) if among is None else among
        times, weights = self.rows.times[among], outcome.weights[among]
        if not len(among) or (self.loss.trading and times[0] == times[-1]):
            return np.nan
        before = None if outcome.before is None else outcome.before[among]
        part = Outcome(
            outcome.predicted[among],
            outcome.actual[among],
            weights / weights.mean(),
            before,
            time_ends(times),
        )
        return float(self.loss.value(part))

    def _contest(self, card: Scorecard, name: str, predicted: Floats, rival: Floats) -> Contest:
        contest = card.contest(name, self.measure)
        if self._is_additive:
            return contest
        # Tukey's jackknife: a run of times gains what the whole would lose without it.
        scorer = self._beside(name, rival)
        own, theirs = scorer._outcome(predicted), scorer._outcome(rival)
        scored = np.flatnonzero(scorer.rows.cell_weights().any(1))
        count = min(contest.times, _JACKKNIFE_RUNS)
        runs = np.unique(self.rows.times[scored], return_inverse=True)[1] * count // contest.times
        without = [
            self._value(theirs, kept) - self._value(own, kept)
            for kept in (scored[runs != run] for run in range(count))
        ]
        losses = self._value(own), self._value(theirs)
        gains = count * (losses[1] - losses[0]) - (count - 1) * np.array(without)
        return replace(contest, own=losses[0], theirs=losses[1], gains=gains)
