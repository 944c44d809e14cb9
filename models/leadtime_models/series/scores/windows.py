"""Scoring forecasts from many origins beside the baselines. Reports, evaluation and backtests all use it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from leadtime_models.arrays import Floats, Integers
from leadtime_models.errors import InputError
from leadtime_models.learners.losses.base import BaseLoss
from leadtime_models.metrics.scoring import Judgement, certainty
from leadtime_models.metrics.sums import (
    LEVELS,
    MODEL,
    SUMS,
    ScoreSums,
    metrics_by_target,
    point_sums,
    quantile_sums,
    sum_by,
)
from leadtime_models.metrics.verdict import error_verdict
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.blend.forecaster import ForecastArrays, Forecaster
from leadtime_models.series.panel import Panel
from leadtime_models.series.scores.baselines import baseline_context, baseline_forecasts

_CELLS_A_CHUNK = 1_000_000
_BLOCKS_A_WINDOW = 4  # errors at neighbouring steps are alike, so a window counts as only a few trials
MOST_TRIALS = 1000


class ScaledPinball(BaseLoss):
    kind: str = "scaled_pinball"
    title: ClassVar[str] = "scaled pinball loss"


@dataclass(frozen=True)
class ScoredWindows:
    """Forecasts to score, with what happened."""

    panel: Panel
    series: Indexes
    origins: Indexes
    horizon: int
    scales: Floats  # [series, targets]

    @classmethod
    def of(cls, panel: Panel, series: Indexes, origins: Indexes, horizon: int) -> ScoredWindows:
        """Errors are scaled by what came before each series' first origin."""
        ends = panel.lengths.copy()
        np.minimum.at(ends, series, origins)
        return cls(panel, series, origins, horizon, panel.seasonal_changes(ends))

    def __getitem__(self, chosen: slice | Integers) -> ScoredWindows:
        return ScoredWindows(self.panel, self.series[chosen], self.origins[chosen], self.horizon, self.scales)

    @property
    def rows(self) -> Indexes:
        return self.panel.rows_ahead(self.series, self.origins, self.horizon)

    def predict(self, forecaster: Forecaster) -> ForecastArrays:
        return forecaster.predict(self.panel, self.series, self.origins, LEVELS, self.horizon)

    def sums(self, forecast: ForecastArrays) -> Floats:
        """[windows, horizon, targets, SUMS]."""
        actual = self.panel.targets[self.rows]
        weights = 1.0 * ~np.isnan(actual)
        if self.panel.weights is not None:
            weights *= self.panel.weights[self.rows][..., None]
        scaled = quantile_sums(forecast.quantiles, actual, weights, self.scales[self.series, None])
        return np.concatenate([point_sums(forecast.mean, actual, weights), scaled], -1)


def tally_windows(forecaster: Forecaster, windows: ScoredWindows) -> dict[str, ScoreSums]:
    """The model's tally and each baseline's."""
    panel, count = windows.panel, len(windows.series)
    if not count:
        raise InputError("No row has an actual value, and one before it in its series to forecast from.")
    width = (len(SUMS) * windows.horizon + baseline_context(panel.season)) * panel.targets.shape[1]
    size, blocks = max(_CELLS_A_CHUNK // width, 1), min(_BLOCKS_A_WINDOW, windows.horizon)
    loss = SUMS.index("scaled_pinball" if np.isfinite(windows.scales[windows.series]).any() else "pinball")
    trials = min(count * blocks, MOST_TRIALS)
    tallies: dict[str, ScoreSums] = {}
    for start in range(0, count, size):
        chunk = windows[start : start + size]
        forecasts = baseline_forecasts(panel, chunk.series, chunk.origins, chunk.horizon)
        block = np.arange(start, start + len(chunk.series))[:, None] * blocks
        trial = (block + np.arange(chunk.horizon) * blocks // chunk.horizon) * trials // (count * blocks)
        for name, forecast in ({MODEL: chunk.predict(forecaster)} | forecasts).items():
            sums = chunk.sums(forecast)
            by_cell = sums.sum(2)
            tally = ScoreSums(
                by_target=sums.sum((0, 1)),
                by_step=by_cell.sum(0),
                by_series=sum_by(chunk.series, panel.n_series, by_cell.sum(1)),
                losses=sum_by(trial.ravel(), trials, by_cell[..., loss].reshape(-1, 1))[:, 0],
            )
            tallies[name] = tallies[name] + tally if name in tallies else tally
    return tallies


def loss_of(sums: Floats) -> float:
    """From [..., SUMS]: the scaled pinball loss, or the plain one where every series is flat."""
    total = dict(zip(SUMS, sums.reshape(-1, len(SUMS)).sum(0).tolist(), strict=True))
    if total["scaled_weight"]:
        return float(total["scaled_pinball"] / total["scaled_weight"])
    return float(total["pinball"] / total["weight"]) if total["weight"] else np.nan


def judge(tallies: Mapping[str, ScoreSums], targets: Sequence[str]) -> Judgement:
    metrics = {name: metrics_by_target(tally.by_target, targets) for name, tally in tallies.items()}
    losses = {name: loss_of(tally.by_target) for name, tally in tallies.items()}
    own = losses.pop(MODEL)
    best = min(losses, key=lambda name: losses[name])
    sure = [certainty(tallies[name].losses - tallies[MODEL].losses) for name in (best, "mean")]
    return Judgement(metrics.pop(MODEL), metrics, error_verdict(ScaledPinball(), own, losses, best, *sure))
