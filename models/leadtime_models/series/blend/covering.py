"""Forecasts from the end of every series, whose totals may cover only some of the steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from leadtime_models.arrays import Flags
from leadtime_models.series.blend.forecaster import ForecastArrays, Forecaster
from leadtime_models.series.panel import Panel


def predict_covered(
    forecaster: Forecaster, panel: Panel, levels: Sequence[float], covered: Flags, totals: bool
) -> ForecastArrays:
    """`covered` is [series, steps to forecast]."""
    series, horizon = np.arange(panel.n_series), covered.shape[1]
    made = forecaster.predict(panel, series, panel.lengths, levels, horizon, totals and bool(covered.all()))
    if not totals or covered.all():
        return made
    sums, size = np.empty((len(series), len(panel.bounds), len(levels))), forecaster.featurizer.chunk
    for target, (low, high) in enumerate(panel.bounds):
        for some in np.split(series, range(size, len(series), size)):
            by_step = forecaster.grid_quantiles(panel, some, panel.lengths[some], target)[:, :horizon]
            read = forecaster.totals[target].quantiles(
                by_step.clip(low, high), np.array(levels), covered[some]
            )
            sums[some, target] = np.maximum.accumulate(forecaster.featurizer.profiles[target].snap(read), -1)
    return replace(made, total_mean=(made.mean * covered[..., None]).sum(1), total_quantiles=sums)
