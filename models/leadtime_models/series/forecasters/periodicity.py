"""Find a season in the values themselves, where the times tell of none."""

from __future__ import annotations

import numpy as np

from leadtime_models.arrays import spaced
from leadtime_models.series.forecasters.protocol import Indexes
from leadtime_models.series.panel import Panel

MOST_STEPS = 2048
MOST_SERIES = 64
LONGEST_PERIOD = 400
FEWEST_CYCLES = 3
LEAST_CORRELATION = 0.2


def find_period(panel: Panel, ends: Indexes) -> list[int]:
    """The lag at which the changes in the training steps repeat, if they clearly do."""
    steps, trained = min(int(ends.max()), MOST_STEPS), np.flatnonzero(ends)
    lags = np.arange(2, min(steps // FEWEST_CYCLES, LONGEST_PERIOD) + 1)
    if len(lags) < 2:
        return []
    series = trained[spaced(len(trained), MOST_SERIES)]
    changes = np.diff(panel.history(series, ends[series], steps).astype(np.float64), axis=1)
    seen = ~np.isnan(changes)
    changes = np.nan_to_num(changes)
    changes -= seen * changes.sum(1, keepdims=True) / np.maximum(seen.sum(1, keepdims=True), 1)
    changes = np.tanh(changes / (3 * np.abs(changes).mean(1, keepdims=True) + 1e-300))
    power = np.abs(np.fft.rfft(changes, 2 * steps, axis=1)) ** 2
    covariances = np.fft.irfft(power.sum((0, 2)))
    correlations = covariances[: lags[-1] + 1] / (covariances[0] + 1e-300)
    # Smooth series correlate at every short lag; only a rise after a fall is a repeat.
    rises = (correlations - np.maximum(np.minimum.accumulate(correlations), 0))[lags]
    if rises.max() < max(LEAST_CORRELATION, 4.5 / np.sqrt(max(seen.sum(), 1))):
        return []
    # Multiples of the period repeat too, and by chance a little better.
    best = lags[rises.argmax()]
    return [int(lags[(best % lags == 0) & (rises > 0.75 * rises.max())][0])]
