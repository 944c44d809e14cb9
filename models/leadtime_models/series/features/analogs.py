"""References from more history than the smoother reads: similar windows, and seasonal profiles."""

from __future__ import annotations

import numpy as np
from scipy import fft

from leadtime_models.presets import FeatureSettings
from leadtime_models.series.arrays import Floats, nan_median
from leadtime_models.series.features.formulas import Features, Named
from leadtime_models.series.features.lookback import Lookback
from leadtime_models.series.smoothing.warping import level_and_spread


def from_long_history(
    features: Features, own: Floats, others: Floats, settings: FeatureSettings
) -> tuple[Named, Named]:
    """As the functions of `references.py`. `own` is [windows, steps], oldest first; `others` adds targets."""
    forecasts, spreads = _analogs(features.lookback, own, others, settings)
    forecasts["long-run median"] = nan_median(own[:, ::3])[:, None]
    forecasts |= _seasonal_profiles(features.lookback, own[:, ::-1])
    return {name: np.nan_to_num(one - features.smoothed.mean) for name, one in forecasts.items()}, spreads


def _seasonal_profiles(lookback: Lookback, values: Floats) -> Named:
    """At older and newer levels. `values` are newest first."""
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


def _analogs(
    lookback: Lookback, own: Floats, others: Floats, settings: FeatureSettings
) -> tuple[Named, Named]:
    """The method of analogs (Lorenz 1969).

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
