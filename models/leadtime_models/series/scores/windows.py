"""Scoring forecasts from many origins beside the baselines. Reports, evaluation and backtests all use it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from leadtime_models.arrays import Floats, Integers
from leadtime_models.errors import InputError
from leadtime_models.metrics.scorecard import FAR_PAIRED, MODEL, PAIRED, Judgement, Scorecard
from leadtime_models.metrics.skill import ABSOLUTE_ERROR, Measure
from leadtime_models.metrics.sums import (
    BAND_METRICS,
    LEVELS,
    POINT_METRICS,
    SUMS,
    Terms,
    band_terms,
    point_terms,
)
from leadtime_models.metrics.verdict import BENCHMARK, FAR_BENCHMARK, verdict_of
from leadtime_models.presets import SkillTest
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.blend.forecaster import ForecastArrays, Forecaster
from leadtime_models.series.panel import Panel
from leadtime_models.series.scores.baselines import baseline_context, baseline_forecasts, recent_steps

METRICS = (*POINT_METRICS, "mase", "scaled_pinball", *BAND_METRICS)
SCALED_PINBALL, _PINBALL = (
    Measure("scaled_pinball", "scaled pinball loss"),
    Measure("pinball", "pinball loss"),
)
_CELLS_A_CHUNK = 2_000_000


@dataclass(frozen=True)
class ScoredWindows:
    """Forecasts to score, with what happened."""

    panel: Panel
    keys: Indexes  # the time key of each row of the panel's calendar
    series: Indexes
    origins: Indexes
    horizon: int
    scales: Floats  # [series, targets]: NaN for one that is left out of the scaled scores
    is_scaled: bool  # False if every series is flat, and then the loss is the plain one
    benchmark: Floats | None = None  # [rows of the panel, targets]

    @classmethod
    def of(
        cls,
        panel: Panel,
        keys: Indexes,
        series: Indexes,
        origins: Indexes,
        horizon: int,
        benchmark: Floats | None = None,
    ) -> ScoredWindows:
        """Errors are scaled by what came before each series' first origin."""
        ends = panel.lengths.copy()
        np.minimum.at(ends, series, origins)
        scales = panel.seasonal_changes(ends)
        is_scaled = bool(np.isfinite(scales[series]).any())
        return cls(panel, keys, series, origins, horizon, scales, is_scaled, benchmark)

    def __getitem__(self, chosen: slice | Integers) -> ScoredWindows:
        return replace(self, series=self.series[chosen], origins=self.origins[chosen])

    @property
    def rows(self) -> Indexes:
        return self.panel.rows_ahead(self.series, self.origins, self.horizon)

    def predict(self, forecaster: Forecaster, threads: int = 1) -> ForecastArrays:
        return forecaster.predict(
            self.panel, self.series, self.origins, LEVELS, self.horizon, threads=threads
        )

    def chunks(self) -> Iterator[ScoredWindows]:
        if not len(self.series):
            raise InputError("No row has an actual value, and one before it in its series to forecast from.")
        width = len(SUMS) * self.horizon + 2 * baseline_context(self.panel.seasons)
        size = max(_CELLS_A_CHUNK // (width * self.panel.targets.shape[1]), 1)
        return (self[start : start + size] for start in range(0, len(self.series), size))

    def loss(self, forecast: ForecastArrays) -> float:
        terms = self._terms(forecast)
        return float(terms["loss"].sum() / terms["loss_weight"].sum())

    def scorecard(
        self,
        forecast: ForecastArrays,
        rivals: Mapping[str, ForecastArrays] | None = None,
        series_keys: Integers | None = None,
    ) -> Scorecard:
        """The rivals are by default the baselines. With each series' key, it has sums by step and series."""
        panel, rows = self.panel, self.rows
        steps = np.tile(np.arange(1, self.horizon + 1), len(rows))

        def terms() -> Iterator[tuple[str, Terms]]:
            others = rivals or baseline_forecasts(panel, self.series, self.origins, self.horizon)
            for name, each in {MODEL: forecast, **others}.items():
                yield name, self._terms(each)
            if rivals is None and self.benchmark is not None:
                benchmark = self.benchmark[rows.ravel()]
                far = np.where(steps[:, None] > self.horizon // 2, benchmark, np.nan)
                for theirs, own, cells in ((BENCHMARK, PAIRED, benchmark), (FAR_BENCHMARK, FAR_PAIRED, far)):
                    yield theirs, self._beside(cells, cells)
                    yield own, self._beside(cells, forecast.mean.reshape(cells.shape))

        by = {}
        if series_keys is not None:
            by = {"step": steps, "series": series_keys[self.series].repeat(self.horizon)}
        surprises = np.diff(forecast.mean - panel.targets[rows], axis=1, prepend=0).reshape(rows.size, -1)
        card = Scorecard.of(terms(), self.keys[panel.time_index[rows.ravel()]], surprises, by)
        # A mean of n steps errs by about 1/n more than the true one, which a model learns from other series.
        history = np.minimum(self.origins, recent_steps(panel.season))
        return replace(
            card, span=self.horizon, least_gain=SkillTest.least_gain + float(np.median(1 / history))
        )

    def _actual(self) -> tuple[Floats, Floats]:
        """With their weights, each [windows x horizon, targets]."""
        rows = self.rows.ravel()
        actual = self.panel.targets[rows]
        weights = 1.0 * ~np.isnan(actual)
        return actual, weights if self.panel.weights is None else weights * self.panel.weights[rows, None]

    def _scaled(self, median: Floats, actual: Floats, weights: Floats) -> tuple[Terms, Floats]:
        """The terms of MASE, and each cell's factor."""
        factors = np.nan_to_num(1 / self.scales[self.series]).repeat(self.horizon, 0)
        errors = np.where(weights > 0, abs(median - actual), 0.0)
        return {
            "scaled_weight": weights * (factors > 0),
            "scaled_absolute": weights * factors * errors,
        }, factors

    def _terms(self, forecast: ForecastArrays) -> Terms:
        actual, weights = self._actual()
        quantiles = forecast.quantiles.reshape(*actual.shape, -1)
        terms, factors = self._scaled(quantiles[..., LEVELS.index(0.5)], actual, weights)
        terms |= point_terms(forecast.mean.reshape(actual.shape), actual, weights)
        terms |= band_terms(quantiles, actual, weights)
        terms["scaled_pinball"] = factors * terms["pinball"]
        loss, weight = ("scaled_pinball", "scaled_weight") if self.is_scaled else ("pinball", "weight")
        return terms | {"loss": terms[loss], "loss_weight": terms[weight]}

    def _beside(self, benchmark: Floats, predicted: Floats) -> Terms:
        """A benchmark has no quantiles, so it is compared by absolute error, on the cells that it fills."""
        actual, weights = self._actual()
        weights = weights * ~np.isnan(benchmark)
        terms = point_terms(predicted, actual, weights) | self._scaled(predicted, actual, weights)[0]
        return terms | {"loss": terms["absolute"], "loss_weight": weights}


def score_windows(forecaster: Forecaster, windows: ScoredWindows, threads: int = 1) -> Scorecard:
    return reduce(add, (chunk.scorecard(chunk.predict(forecaster, threads)) for chunk in windows.chunks()))


def judge(card: Scorecard, targets: Sequence[str]) -> Judgement:
    metrics = card.metrics(targets, METRICS)
    measure = _PINBALL if metrics[MODEL]["scaled_pinball"] is None else SCALED_PINBALL
    contests = {
        name: card.contest(name, ABSOLUTE_ERROR if name == BENCHMARK else measure) for name in card.rivals
    }
    has_far = BENCHMARK in contests and not np.isnan(card.loss(FAR_BENCHMARK))
    far = card.contest(FAR_BENCHMARK, ABSOLUTE_ERROR) if has_far else None
    return Judgement(metrics.pop(MODEL), metrics, verdict_of(contests, far))
