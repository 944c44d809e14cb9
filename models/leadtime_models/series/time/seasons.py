"""Finding a season in the values, where the times tell of none. The model, baselines and MASE all use it."""

from __future__ import annotations

import numpy as np

from leadtime_models.arrays import spaced
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.panel import Panel

_LONGEST_SEASON, _FEWEST_CYCLES = 366, 3
_MOST_VALUES = 20_000


def find_season(panel: Panel, ends: Indexes) -> int:
    """The shortest lag over which values clearly change least, in the steps below `ends`; 1 if none is."""
    steps = min(int(ends.max()), _FEWEST_CYCLES * _LONGEST_SEASON)
    long_enough = np.flatnonzero(2 * ends >= steps)
    series = long_enough[spaced(len(long_enough), _MOST_VALUES // steps)]
    values = np.ma.masked_invalid(panel.history(series, ends[series], steps)[..., 0].astype(float))
    values = (values / values.std(axis=1, keepdims=True)).filled(np.nan)
    lags = np.arange(1, steps // _FEWEST_CYCLES + 1)
    if len(lags) < 2:
        return 1
    spreads, pairs = np.array([_change(values, lag) for lag in lags.tolist()]).T
    of_shorter_lags = np.cumsum(spreads)[:-1] / lags[:-1]
    clear = spreads[1:] < of_shorter_lags * (1 - np.maximum(0.15, 4 / np.sqrt(np.maximum(pairs[1:], 1))))
    if not clear.any():
        return 1
    best = int(lags[1:][np.where(clear, spreads[1:], np.inf).argmin()])
    # A season's multiples do as well as it does, and one of them may win by chance.
    divides = clear & (best % lags[1:] == 0) & (spreads[1:] <= 1.25 * spreads[best - 1] + 1e-3)
    season = int(lags[1:][divides][0])
    # A long, smooth season hardly differs from its neighbours over one cycle, but does over several.
    near = range(season - season // 16, season + season // 16 + 1)
    cycles = min(2 * steps // 3 // near[-1], 4)
    return min(near, key=lambda lag: _change(values, cycles * lag)[0])


def _change(values: np.ndarray, lag: int) -> tuple[float, int]:
    """The spread of changes over a lag, less each series' trend, and how many changes there are."""
    changes = values[:, lag:] - values[:, :-lag]
    counts = (~np.isnan(changes)).sum(axis=1, keepdims=True)
    changes -= np.nansum(changes, axis=1, keepdims=True) / np.maximum(counts, 1)
    return float(np.sqrt(np.nansum(changes**2) / max(counts.sum(), 1))), int(counts.sum())
