"""What a planner would get with no model: the last value, the value each season ago, and the recent mean."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from leadtime_models.metrics.sums import LEVELS
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.blend.forecaster import ForecastArrays
from leadtime_models.series.panel import Panel


def recent_steps(season: int) -> int:
    """How many steps before an origin give the mean and the spreads."""
    return max(104, min(4 * season, 512), 2 * season)


def baseline_context(seasons: Sequence[int]) -> int:
    """How many steps before an origin the baselines need."""
    return max(recent_steps(seasons[0]), *seasons)


def baseline_forecasts(
    panel: Panel, series: Indexes, origins: Indexes, horizon: int
) -> dict[str, ForecastArrays]:
    """`seasonal_naive` is of the main season. Any other has its steps in its name: `seasonal_naive_168`."""

    def history(season: int, steps: int) -> np.ndarray:
        """[windows, whole seasons of steps, targets]."""
        steps = -(-min(steps, int(origins.max())) // season) * season
        return panel.history(series, origins, steps).astype(np.float64)

    past, ahead = history(panel.season, recent_steps(panel.season)), np.arange(horizon)

    last, spread = np.nan_to_num(_latest(past))[:, None], np.nan_to_num(_spread(past, 1))[:, None]
    centre, width = last.repeat(horizon, 1), spread * np.sqrt(ahead + 1)[:, None]
    normals = {"naive": (centre, width)}
    for season in panel.seasons:  # where one has no value to go by, it takes the previous one's
        cycles = past if season == panel.season else history(season, 2 * season)
        by_place = _latest(cycles.reshape(len(past), -1, season, past.shape[2]))[:, ahead % season]
        widths = _spread(cycles, season)[:, None] * np.sqrt(ahead // season + 1)[:, None]
        centre, width = (
            np.where(np.isnan(by_place), centre, by_place),
            np.where(np.isnan(widths), width, widths),
        )
        normals["seasonal_naive" if season == panel.season else f"seasonal_naive_{season}"] = centre, width

    normal = np.array([NormalDist().inv_cdf(level) for level in LEVELS])
    found = {
        name: (centre, centre[..., None] + width[..., None] * normal)
        for name, (centre, width) in normals.items()
    }
    mean, quantiles = _distribution(past)
    found["mean"] = mean[:, None].repeat(horizon, 1), quantiles[:, None].repeat(horizon, 1)
    low, high = np.array(panel.bounds).T
    return {
        name: ForecastArrays(mean.clip(low, high), quantiles.clip(low[:, None], high[:, None]))
        for name, (mean, quantiles) in found.items()
    }


def _latest(past: np.ndarray) -> np.ndarray:
    """The last value along axis 1 that is not NaN."""
    newest_first = past[:, ::-1]
    return np.take_along_axis(newest_first, np.isnan(newest_first).argmin(1, keepdims=True), 1)[:, 0]


def _spread(past: np.ndarray, lag: int) -> np.ndarray:
    changes = past[:, lag:] - past[:, :-lag]
    counts = (~np.isnan(changes)).sum(1)
    spread: np.ndarray = np.sqrt(np.nansum(changes**2, 1) / np.where(counts, counts, np.nan))
    return spread


def _distribution(past: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[windows, targets] means and [windows, targets, levels] quantiles."""
    ordered = np.sort(past.swapaxes(1, 2))  # NaN goes last
    counts = (~np.isnan(ordered)).sum(-1)
    quantiles = np.take_along_axis(ordered, (counts[..., None] * np.array(LEVELS)).astype(int), -1)
    return np.nansum(ordered, -1) / np.maximum(counts, 1), np.nan_to_num(quantiles)
