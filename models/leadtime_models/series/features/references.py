"""Plain forecasts that the parts may move towards: medians of the past, and what followed similar windows."""

from __future__ import annotations

import numpy as np
from scipy import fft

from leadtime_models.presets import FeatureSettings
from leadtime_models.series.arrays import Floats, nan_median
from leadtime_models.series.features.formulas import Features, Named
from leadtime_models.series.features.lookback import Lookback
from leadtime_models.series.smoothing.warping import level_and_spread


def medians(lookback: Lookback, values: Floats, settings: FeatureSettings) -> tuple[Named, Named]:
    """Forecasts, and the spreads behind them. `values` are newest first, and NaN before the start."""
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
        spreads[f"spread of {period}-step cycles"] = (
            np.nansum(np.abs(by_place - usual[..., None]), 2) / cycles
        )[:, ages]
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
    return forecasts, spreads


def seasonal_profiles(lookback: Lookback, values: Floats) -> Named:
    """From more cycles than the smoother reads, at an old and at a new level. `values` are newest first."""
    forecasts = {}
    for period in lookback.periods:
        if (cycles := values.shape[1] // period) < 2:
            continue
        by_cycle = values[:, : cycles * period].reshape(len(values), cycles, period)
        levels = level_and_spread(by_cycle.swapaxes(1, 2))[0].swapaxes(1, 2).astype(np.float32)
        profile = nan_median((by_cycle - levels).swapaxes(1, 2))
        left = (by_cycle - profile[:, None]).reshape(len(values), -1)
        for name, steps in (("usual", None), ("slower", lookback.near // 3), ("recent", lookback.stretch)):
            level = nan_median(left[:, :steps])[:, None]
            forecasts[f"{period}-step profile at the {name} level"] = (
                profile[:, lookback.ages(period, 1)] + level
            )
    return forecasts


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
    return {"similar steps": smoothed.adjusted[:, :1] + mean - features.base}, {
        "spread of similar steps": spread
    }


def analogs(
    lookback: Lookback, own: Floats, others: Floats, settings: FeatureSettings
) -> tuple[Named, Named]:
    """The method of analogs (Lorenz 1969). `own` is [windows, steps], oldest first; `others` adds targets.

    One set matches the last steps anywhere. The other matches their shape, at the same place in the season.
    """
    (windows, steps), horizon = own.shape, lookback.horizon
    scaled = np.empty((windows, 1 + others.shape[2], steps), np.float32)
    scaled[:, 0], scaled[:, 1:] = own, others.swapaxes(1, 2)
    level, spread, _ = (
        part.astype(np.float32)[:, 0, :, None] for part in level_and_spread(scaled[..., ::-7].swapaxes(1, 2))
    )
    shares = np.r_[1, np.full(others.shape[2], 1 / max(others.shape[2], 1))][:, None] ** 0.5
    scaled -= level
    scaled *= (shares / (spread + 1e-20)).astype(np.float32)
    scaled[np.isnan(scaled)] = 0
    scaled.clip(-6, 6, out=scaled)
    memory = min(max(horizon / 4, 3), settings.analog_memory)
    weights = (
        np.exp(-np.arange(min(int(4 * memory), steps)) / memory)
        + np.exp(-np.arange(min(int(4 * memory), steps)) / 1.5) * memory / 4
    )
    weights = (weights / weights.sum()).astype(np.float32)
    query, size = scaled[..., : -len(weights) - 1 : -1], fft.next_fast_len(steps + len(weights), real=True)
    spectra, kernel = fft.rfft(scaled, size), fft.rfft(weights, size)
    squares = (
        fft.rfft(np.einsum("wcs,wcs->ws", scaled, scaled) + np.float32(100) * np.isnan(own), size) * kernel
    )
    distances = fft.irfft(squares - 2 * (spectra * fft.rfft(query * weights, size)).sum(1), size)[
        :, : steps - horizon
    ]
    offsets = (query[:, 0] @ weights)[:, None] - fft.irfft(spectra[:, 0] * kernel, size)[:, : steps - horizon]
    distances[:, : len(weights)] = np.inf
    in_season = (steps - 1 - np.arange(steps - horizon)) % lookback.season == 0

    forecasts, spreads = {}, {}
    for name, costs, moved in (
        ("analogs", distances, 0.0),
        ("seasonal analogs", np.where(in_season, distances - offsets**2, np.inf), 1.0),
    ):
        costs[:, 1:-1][(costs[:, 1:-1] > costs[:, :-2]) | (costs[:, 1:-1] > costs[:, 2:])] = np.inf
        best = np.argpartition(costs, settings.analogs, 1)[:, : settings.analogs]
        rows = np.arange(windows)[:, None]
        paths = own[rows[:, None], best[:, None] + np.arange(1, horizon + 1)[:, None]]
        paths = (
            paths
            + np.where(np.isfinite(costs[rows, best]), moved * offsets[rows, best] * spread[:, 0], np.nan)[
                :, None
            ]
        )
        forecasts[name] = nan_median(paths)
        spreads[f"spread of {name}"] = (
            np.nansum(np.abs(paths - forecasts[name][..., None]), 2) / settings.analogs
        )
    return forecasts, spreads
