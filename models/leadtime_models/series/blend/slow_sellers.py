"""A fair mean for slow sellers: a few quantiles cannot follow the jump from 0 to 1, so their mean is off."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import spaced
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.blend.forecaster import Forecaster
from leadtime_models.series.features.samples import Origins, actual_values
from leadtime_models.series.panel import Panel
from leadtime_models.series.smoothing.warping import level_and_spread


def with_fair_means(forecaster: Forecaster, panel: Panel, ends: Indexes) -> Forecaster:
    """By the later steps below `ends`: validation holds too few sales, and one number cannot overfit."""
    blends = [
        replace(blend, low_mean=_factor(forecaster, panel, ends, target))
        if forecaster.featurizer.profiles[target].sparse and np.isfinite(panel.bounds[target][0])
        else blend
        for target, blend in enumerate(forecaster.blends)
    ]
    return replace(forecaster, blends=blends)


@np.errstate(all="ignore")
def _factor(forecaster: Forecaster, panel: Panel, ends: Indexes, target: int) -> float:
    """In the target's unit: scaled by series, those that happened to sell little would count more."""
    later, floor, grid = Origins(np.maximum(ends // 2, 1), ends), panel.bounds[target][0], forecaster.grid
    count = min(presets.Blending.low_mean_cells // panel.horizon + 1, forecaster.featurizer.chunk)
    if not later.size:
        return 1.0
    series, origins = later.places(spaced(later.size, count).astype(np.int64))
    quantiles = forecaster.grid_quantiles(panel, series, origins, target)
    actual = actual_values(panel, series, origins, ends)[..., target] - floor
    low = forecaster.blends[target].is_low(quantiles, floor, grid)
    expected = np.maximum(quantiles - floor, 0) @ grid.mean
    if not len(sales := actual[low & (actual > 0)]):
        return 1.0
    # Whole windows: a part may remember the steps that sold, and then only the others are low.
    # A good seller that has just stopped is low too, but is no slow seller.
    history = panel.history(series, origins, forecaster.featurizer.lookback.near)[..., target] - floor
    slow = low.any(1) & (level_and_spread(history)[0][:, 0] <= presets.Blending.slow_level * np.median(sales))
    cells = slow[:, None] & ~np.isnan(actual)
    sold, expected, low = actual[cells], expected[cells], low[cells]
    if not sold.sum() > 0:
        return 1.0
    # Where a few large sales make up the sum, it says little.
    prior = presets.Blending.low_mean_prior * (sold**2).sum() / sold.sum()
    return float(np.clip(1 + (sold.sum() - expected.sum()) / (expected[low].sum() + prior), 0.6, 1.6))
