"""The forecaster of every kind: the smoothing baseline, corrected by its learners. It runs on NumPy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

import numpy as np

from leadtime_models.arrays import State
from leadtime_models.series.forecasters.blending import Blend
from leadtime_models.series.forecasters.covariates import Columns, Covariates
from leadtime_models.series.forecasters.encoders import Encoder
from leadtime_models.series.forecasters.knots import LEVELS, MIDDLE, reading_levels, reading_mean
from leadtime_models.series.forecasters.learners import Learners
from leadtime_models.series.forecasters.network import Layout, Network
from leadtime_models.series.forecasters.packing import pack, unpack
from leadtime_models.series.forecasters.points import Points
from leadtime_models.series.forecasters.protocol import Floats, Indexes, Outlook
from leadtime_models.series.forecasters.reach import Reach
from leadtime_models.series.forecasters.smoothing import Regression, Smoother
from leadtime_models.series.forecasters.totals import PATHS, Totals
from leadtime_models.series.forecasters.warping import Habits
from leadtime_models.series.forecasters.windows import Reader
from leadtime_models.series.panel import Panel


@dataclass(frozen=True)
class BlendedForecaster:
    reader: Reader
    learners: Learners
    blends: list[Blend]  # for each target
    totals: list[Totals]

    @property
    def context(self) -> int:
        return self.reader.reach.context

    @cached_property
    def nbytes(self) -> int:
        """With the matrices that the first forecast builds."""
        reach = self.reader.reach
        candidates = sum(len(smoother.variances) for smoother in self.reader.smoothers)
        built = candidates * reach.near * (reach.near + 2 * reach.horizon)
        built += sum(len(totals.covariance) for totals in self.totals) * len(LEVELS) * PATHS
        return 4 * built + sum(array.nbytes for array in self.state()[0].values())

    def predict(
        self,
        panel: Panel,
        series: Indexes,
        origins: Indexes,
        levels: Sequence[float],
        horizon: int,
        totals: bool = False,
    ) -> Outlook:
        count, targets = len(series), len(self.blends)
        mean, quantiles = (
            np.empty((count, horizon, targets)),
            np.empty((count, horizon, targets, len(levels))),
        )
        sums, clipped = np.empty((count, targets, len(levels))), False
        for target, (low, high) in enumerate(panel.bounds):
            habits = self.reader.habits[target]
            for start in range(0, count, self.reader.chunk):
                chunk = slice(start, start + self.reader.chunk)
                knots = self._knots(panel, series[chunk], origins[chunk], target)[:, :horizon]
                medians, inside = knots[..., MIDDLE], knots.clip(low, high)
                clipped |= bool((medians > high).any() or ((medians < low).any() and not habits.sparse))
                mean[chunk, :, target] = (inside @ reading_mean()).clip(low, high)
                read = knots @ reading_levels(tuple(levels))
                quantiles[chunk, :, target] = _tidy(read, habits, low, high)
                if totals:
                    read = self.totals[target].quantiles(inside, np.array(levels))
                    sums[chunk, target] = _tidy(read, habits, horizon * low, horizon * high)
        if not totals:
            return Outlook(mean, quantiles, clipped=clipped)
        return Outlook(mean, quantiles, mean.sum(1), sums, clipped)

    def _knots(self, panel: Panel, series: Indexes, origins: Indexes, target: int) -> Floats:
        windows = self.reader.read(panel, series, origins, target)
        errors = self.blends[target].knots(self.learners.opinions(windows.inputs))
        return np.sort(windows.value_of(errors), axis=-1)

    def state(self) -> State:
        return pack(self)


def _tidy(quantiles: Floats, habits: Habits, low: float, high: float) -> Floats:
    """Where 0 is common, a quantile just beside it would shut it out of the interval."""
    if habits.sparse and habits.whole:
        quantiles = quantiles.round() + 0.0
    elif habits.sparse:
        quantiles = np.where(np.abs(quantiles) < 0.1 * habits.least_spread, 0, quantiles)
    return np.maximum.accumulate(quantiles, axis=-1).clip(low, high)


def load_forecaster(arrays: dict[str, Any], meta: dict[str, Any]) -> BlendedForecaster:
    reading = [Reader, Reach, Covariates, Columns, Habits, Smoother, Regression]
    learning = [Learners, Network, Layout, *get_args(Encoder), *get_args(Points)]
    forecaster: BlendedForecaster = unpack(
        (arrays, meta), [BlendedForecaster, Blend, Totals, *reading, *learning]
    )
    return forecaster
