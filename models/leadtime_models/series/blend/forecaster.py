"""The forecaster of every kind: a panel goes in, numbers come out. It runs on NumPy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np

from leadtime_models.arrays import Flags, in_threads, memory_of
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.blend.totals import Totals
from leadtime_models.series.blend.weights import Blend
from leadtime_models.series.features.featurizer import Featurizer
from leadtime_models.series.features.wall_clock import WallClockWindows
from leadtime_models.series.features.windows import history_rows
from leadtime_models.series.features.zeros import ZeroRules
from leadtime_models.series.panel import Panel
from leadtime_models.series.parts.part import Part, SmoothingPart
from leadtime_models.series.quantiles import QuantileGrid
from leadtime_models.series.smoothing.warping import TargetProfile


@dataclass(frozen=True)
class ForecastArrays:
    """In the targets' units. Quantiles are in order, and everything is inside the bounds."""

    mean: Floats  # [windows, horizon, targets]
    quantiles: Floats  # [windows, horizon, targets, levels]
    total_mean: Floats | None = None  # [windows, targets]
    total_quantiles: Floats | None = None  # [windows, targets, levels]
    clipped: Flags | None = None  # [windows]: whether the bounds moved a median


@dataclass(frozen=True)
class Forecaster:
    grid: QuantileGrid
    featurizer: Featurizer
    parts: dict[str, Part]
    blends: list[Blend]  # for each target
    totals: list[Totals]
    zeros: list[ZeroRules | None]

    @property
    def context(self) -> int:
        """How many steps before an origin a forecast reads."""
        return self.featurizer.lookback.context

    @property
    def n_parameters(self) -> int:
        return sum(part.n_parameters for part in self.parts.values())

    @cached_property
    def nbytes(self) -> int:
        """With the matrices that the first forecast builds."""
        lookback = self.featurizer.lookback
        candidates = sum(len(smoother.variances) for smoother in self.featurizer.smoothers)
        built = candidates * lookback.near * (lookback.near + 2 * lookback.horizon)
        built += sum(len(totals.covariance) * totals.n_paths for totals in self.totals) * len(
            self.grid.levels
        )
        return 4 * built + memory_of(self)

    def predict(
        self,
        panel: Panel,
        series: Indexes,
        origins: Indexes,
        levels: Sequence[float],
        horizon: int,
        totals: bool | Flags = False,
        threads: int = 1,
    ) -> ForecastArrays:
        """Forecast `horizon` steps of each window; an origin is the first step forecast in its series.

        Of the origin's step and later ones, only known covariates and the calendar are read. `totals` may
        be [windows, horizon]: the steps that each covers.
        """
        count, targets = len(series), len(self.blends)
        mean, quantiles = (
            np.empty((count, horizon, targets)),
            np.empty((count, horizon, targets, len(levels))),
        )
        sums, size = np.empty((count, targets, len(levels))), self.featurizer.chunk
        clipped = np.zeros((targets, count), bool)
        covered = totals if isinstance(totals, np.ndarray) else np.full((count, horizon), totals)
        has_totals, steps = isinstance(totals, np.ndarray) or totals, covered.sum(1, keepdims=True).clip(1)

        @np.errstate(all="ignore")
        def fill(target: int, chunk: slice) -> None:
            profile, (low, high) = self.featurizer.profiles[target], panel.bounds[target]
            on_grid = self.grid_quantiles(panel, series[chunk], origins[chunk], target)[:, :horizon]
            medians, inside = on_grid[..., self.grid.middle], on_grid.clip(low, high)
            means = inside @ self.grid.mean
            if (factor := self.blends[target].low_mean) != 1:
                means = np.where(
                    self.blends[target].is_low(on_grid, low, self.grid), low + factor * (means - low), means
                )
            mean[chunk, :, target] = means.clip(low, high)
            quantiles[chunk, :, target] = _served(on_grid @ self.grid.at_levels(levels), profile, low, high)
            if has_totals:
                read = self.totals[target].quantiles(inside, np.array(levels), covered[chunk])
                sums[chunk, target] = _served(read, profile, steps[chunk] * low, steps[chunk] * high)
            clipped[target, chunk] = ((medians > high) | ((medians < low) & (not profile.sparse))).any(1)

        work = list(product(range(targets), (slice(start, start + size) for start in range(0, count, size))))
        in_threads(lambda piece: fill(*piece), work, threads)
        moved = np.asarray(clipped.any(0))
        if not has_totals:
            return ForecastArrays(mean, quantiles, clipped=moved)
        return ForecastArrays(mean, quantiles, (mean * covered[..., None]).sum(1), sums, moved)

    def grid_quantiles(self, panel: Panel, series: Indexes, origins: Indexes, target: int) -> Floats:
        """[windows, horizon, grid levels] in the target's unit, before bounds. Takes one chunk of windows."""
        quantiles, horizon = self._from_origins(panel, series, origins, target), panel.horizon
        if not self.featurizer.smoothers[target].settings.skips_gaps:
            return quantiles
        # After trailing gaps, the steps that the horizon reaches from the last value are forecast from there.
        gaps = (~np.isnan(panel.history(series, origins, horizon)[:, ::-1])).any(2).argmax(1)
        if len(late := np.flatnonzero(gaps)):
            earlier = self._from_origins(panel, series[late], origins[late] - gaps[late], target)
            windows, steps = np.nonzero(np.arange(horizon) + gaps[late, None] < horizon)
            quantiles[late[windows], steps] = earlier[windows, steps + gaps[late][windows]]
        return quantiles

    def _from_origins(self, panel: Panel, series: Indexes, origins: Indexes, target: int) -> Floats:
        shares = self.featurizer.clock_shares
        if panel.calendar.utc_offsets is None or not shares.any():
            return self._step_by_step(panel, series, origins, target)
        aligned = WallClockWindows.of(panel, series, origins, self.context, shares)
        quantiles = self._step_by_step(aligned.panel, np.arange(len(series)), aligned.panel.lengths, target)
        return aligned.at_real_steps(quantiles, target)

    def _step_by_step(self, panel: Panel, series: Indexes, origins: Indexes, target: int) -> Floats:
        windows, blend = self.featurizer.read(panel, series, origins, target), self.blends[target]
        by_part, inputs = {}, cache(lambda: windows.features()[0])  # the smoother needs none
        for name in blend.median_weights | blend.spread_weights:
            part = self.parts[name]
            by_part[name] = (
                np.asfortranarray(part.shapes[target])
                if isinstance(part, SmoothingPart)
                else part.quantiles(inputs())
            )
        quantiles = windows.value_of(blend.quantiles(by_part))
        crossed = (quantiles[..., 1:] < quantiles[..., :-1]).any(-1)
        quantiles[crossed] = np.sort(quantiles[crossed])
        if (zeros := self.zeros[target]) is not None:
            quantiles[zeros.certain(windows.history, panel.horizon)] = 0
        if self.featurizer.profiles[target].rising:
            rising = ~(np.diff(windows.history) < 0).any(1)
            last = np.fmax.reduce(windows.history[rising], 1)[:, None, None]
            quantiles[rising] = np.maximum.accumulate(np.fmax(quantiles[rising], last), 1)
        return quantiles

    def out_of_range(self, panel: Panel, horizon: int) -> dict[str, Flags]:
        """By known number: the series in which it lies well outside its range at some step ahead."""
        ranges, near = self.featurizer.ranges[0], self.featurizer.lookback.near
        if ranges is None:
            return {}
        far, read = np.zeros((panel.n_series, len(ranges.low)), bool), self.featurizer.covariates.read_known
        for start in range(0, panel.n_series, self.featurizer.chunk):
            series = np.arange(start, min(start + self.featurizer.chunk, panel.n_series))
            # A series' own history can only widen the range, so it is read only where that could matter.
            ahead = read(panel, series, panel.rows_ahead(series, panel.lengths[series], horizon))
            numbers = ahead[..., : len(ranges.low)]
            if len(series := series[((numbers < ranges.low) | (numbers > ranges.high)).any((1, 2))]):
                known = read(panel, series, history_rows(panel, series, panel.lengths[series], near, horizon))
                far[series] = ranges.confine(known, near)[2].max(1) > ranges.warning
        return {name: own for name, own in zip(panel.known.number_names, far.T, strict=True) if own.any()}


def _served(quantiles: Floats, profile: TargetProfile, low: Floats | float, high: Floats | float) -> Floats:
    served = profile.snap(quantiles).clip(low, high)
    for level in range(1, served.shape[-1]):  # `accumulate` is slow along so short an axis
        np.maximum(served[..., level], served[..., level - 1], out=served[..., level])
    return np.asarray(served)
