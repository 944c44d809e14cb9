"""Plain forecasts that the parts may move towards: medians of the past, and what followed similar windows."""

from __future__ import annotations

import numpy as np
from scipy import fft

from leadtime_models.presets import FeatureSettings
from leadtime_models.series.arrays import Floats, nan_median
from leadtime_models.series.features.formulas import Named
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
