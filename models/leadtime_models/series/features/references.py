"""Plain forecasts that the parts may move towards.

Each function gives their distances from the smoother's forecast, and the spreads behind them.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from leadtime_models.presets import FeatureSettings
from leadtime_models.series.arrays import Floats, nan_median
from leadtime_models.series.features.formulas import Features, Named
from leadtime_models.series.smoothing.process import Smoothed


def medians(features: Features, settings: FeatureSettings) -> tuple[Named, Named]:
    lookback = features.lookback
    values = np.where(features.history.inside, features.smoothed.adjusted, np.nan)
    recent = max(lookback.stretch, 8)
    ordered = np.sort(values)
    count = values.shape[1] - np.isnan(ordered).sum(1, keepdims=True)
    low, middle, high = (np.take_along_axis(ordered, count * share // 10, 1) for share in (1, 5, 9))
    forecasts = {"last value": values[:, :1], "last season": values[:, :1], "median": middle}
    forecasts["recent median"] = nan_median(values[:, :recent])[:, None]
    spreads = {"lows": middle - low, "highs": high - middle}
    for period in lookback.periods:
        cycles = min(lookback.near // period, settings.most_cycles)
        by_place = values[:, : cycles * period].reshape(len(values), cycles, period).swapaxes(1, 2)
        usual, ages = nan_median(by_place), lookback.ages(period, 1)
        usual = np.where(np.isnan(usual), values[:, :1], usual)
        name = f"median of {cycles} {period}-step cycles"
        forecasts[name] = usual[:, ages]
        if "spreads" in settings.by_step:
            deviations = np.nansum(np.abs(by_place - usual[..., None]), 2) / cycles
            spreads[f"spread of {period}-step cycles"] = deviations[:, ages]
        if (every := lookback.near // period) >= 2 * cycles:
            longer = nan_median(
                values[:, : every * period].reshape(len(values), every, period).swapaxes(1, 2)
            )
            forecasts[f"median of {every} {period}-step cycles"] = np.where(np.isnan(longer), usual, longer)[
                :, ages
            ]
        if period == lookback.season:
            forecasts["last season"] = np.where(np.isnan(by_place[..., 0]), usual, by_place[..., 0])[:, ages]
            forecasts[f"{name}, from the last value"] = usual[:, ages] + (values[:, :1] - usual[:, :1])
    return {name: forecast - features.base for name, forecast in forecasts.items()}, spreads


def on_other_scale(
    features: Features, smoothed: Smoothed, rescale: Callable[[Floats], Floats], settings: FeatureSettings
) -> tuple[Named, Named]:
    """The smoother's forecast by rank, which follows skew and floors; by value, if ranks are its scale."""
    band = settings.other_quantile * smoothed.spread
    low, middle, high = (rescale(smoothed.mean + side * band) for side in (-1, 0, 1))
    spreads = {"lows on another scale": np.abs(middle - low), "highs on another scale": np.abs(high - middle)}
    return {"forecast on another scale": middle - features.smoothed.mean}, spreads


def extremes_and_moves(features: Features) -> tuple[Named, Named]:
    """The way back into the window's range, and how far the window has lately moved over each lead."""
    values, inside, horizon = features.smoothed.adjusted, features.history.inside, features.lookback.horizon
    ordered, beyond = np.sort(values), values.shape[1] // 30
    inside_range = features.base.clip(ordered[:, beyond, None], ordered[:, -1 - beyond, None])
    steps = min(max(4 * horizon, 48), values.shape[1])
    lags = np.unique(np.minimum(np.geomspace(1, horizon, 6).round().astype(int), steps // 2))
    moves = [
        (np.abs(values[:, : steps - lag] - values[:, lag:steps]) * inside[:, lag:steps]).sum(1)
        / np.maximum(inside[:, lag:steps].sum(1, dtype=np.float32), 1)
        for lag in lags
    ]
    by_lead = np.array(
        [np.interp(np.arange(horizon) + 1, lags, one) for one in np.eye(len(lags))], np.float32
    )
    return {"range": inside_range - features.base}, {"moves": np.column_stack(moves) @ by_lead}


def similar_steps(features: Features, settings: FeatureSettings) -> tuple[Named, Named]:
    """What the covariates left unexplained where their effect was alike: a kernel regression (Nadaraya 1964).

    Steps count more if they are recent, and at the same place in the season.
    """
    lookback, history, smoothed = features.lookback, features.history, features.smoothed
    if lookback.near * lookback.horizon > settings.similar_cells:
        return {}, {}
    ages, season = np.arange(lookback.near), lookback.season
    apart = (ages + np.arange(1, lookback.horizon + 1)[:, None]) % season
    apart = np.minimum(apart, season - apart) / max(season / 12, 0.7)
    by_time = np.exp(-np.minimum(apart**2 / 2, 4) - 1.5 * ages / lookback.near, dtype=np.float32)
    effects = np.einsum("wk,kws->ws", smoothed.coefficients, history.covariates)
    unit = settings.similar_effect * (effects.std(1, keepdims=True) + 1e-3)
    weights = np.square((smoothed.effect / unit)[..., None] - (effects / unit)[:, None], dtype=np.float32)
    weights = np.exp(-0.5 * np.minimum(weights, 36, out=weights), out=weights)
    weights *= by_time
    values = smoothed.adjusted - smoothed.adjusted[:, :1]
    sums = weights @ (np.stack([values**0, values, values**2], 2) * history.seen[..., None])
    mean, square = (sums[..., power] / (sums[..., 0] + 1e-30) for power in (1, 2))
    spread = np.sqrt(np.maximum(square - mean**2, 0))
    distance = smoothed.adjusted[:, :1] + mean - features.base
    return {"similar steps": distance}, {"spread of similar steps": spread}
