"""Bounded samples of windows, with what happened next, to learn from and to validate on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import Integers, spaced
from leadtime_models.presets import FeatureSettings
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.features.covariates import Covariates
from leadtime_models.series.features.featurizer import Featurizer
from leadtime_models.series.features.lookback import Lookback
from leadtime_models.series.features.windows import WindowInputs, history_rows
from leadtime_models.series.panel import Panel
from leadtime_models.series.smoothing.fitting import FitWindows, fit_smoother

LEAST_WINDOW_COST = 6
CELL_FEATURES = 150
_BY_WINDOW = ("errors", "weights", "floors", "chances")


@dataclass(frozen=True)
class Origins:
    """The origins from `starts` up to `ends` in each series. Nothing from `ends` on is looked at."""

    starts: Indexes
    ends: Indexes

    @property
    def counts(self) -> Indexes:
        return np.asarray(np.maximum(self.ends - self.starts, 0))

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    def places(self, picks: Indexes) -> tuple[Indexes, Indexes]:
        """The series and origin of each pick, a number below `size`."""
        totals = np.cumsum(self.counts)
        series = np.searchsorted(totals, picks, side="right")
        return series, self.ends[series] - (totals[series] - picks)


@dataclass(frozen=True)
class WindowSample:
    inputs: WindowInputs
    errors: Floats  # [windows, horizon]: the smoother's, in units of its spread; 0 where there is no value
    weights: Floats  # [windows, horizon]: 0 where there is no value; 1 on average elsewhere
    floors: Floats  # [windows, horizon]: the lower bound, in the same unit as the errors
    chances: Floats  # [windows]: how often to learn from each; later ones are more like those to come
    independent: float  # how many windows the stretch would hold if none overlapped
    names: list[str]

    def __len__(self) -> int:
        return len(self.errors)

    @property
    def n_values(self) -> int:
        return int(np.count_nonzero(self.weights))

    def of_target(self, target: int) -> Indexes:
        return np.flatnonzero(self.inputs.codes[:, 0] == target)

    def take(self, windows: Integers) -> WindowSample:
        arrays = {name: getattr(self, name)[windows] for name in _BY_WINDOW}
        return replace(self, inputs=self.inputs.take(windows), **arrays)

    @classmethod
    def join(cls, pieces: list[WindowSample]) -> WindowSample:
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(piece, name) for piece in pieces]) for name in _BY_WINDOW
        }
        return replace(pieces[0], inputs=WindowInputs.join([piece.inputs for piece in pieces]), **arrays)


def fit_featurizer(panel: Panel, ends: Indexes) -> Featurizer:
    """Scales and smoothers, from the steps below `ends`."""
    lookback, covariates = Lookback.of(panel), Covariates.fit(panel, ends)
    full = Origins(np.clip(ends // 2, 1, lookback.near), np.where(ends > 0, ends + 1, 0))
    series, origins = full.places(
        spaced(full.size, presets.Smoothing.cells // lookback.near).astype(np.int64)
    )
    histories = panel.history(series, origins, lookback.near)
    actual = _actual(panel, series, origins, ends)
    rows = history_rows(panel, series, origins, lookback.near, lookback.horizon)
    known = np.concatenate(
        [covariates.read_known(panel, series, rows), covariates.read_slow_waves(panel, rows)], 2
    )
    share = min(float(np.ceil(ends / lookback.near).sum()) / len(series), 1.0)
    fits = [
        fit_smoother(
            FitWindows(histories[..., target], actual[..., target], known, len(covariates.slow_waves), share),
            lookback.periods,
        )
        for target in range(histories.shape[2])
    ]
    return Featurizer(
        lookback, covariates, [profile for profile, _ in fits], [one for _, one in fits], FeatureSettings()
    )


def _actual(panel: Panel, series: Indexes, origins: Indexes, ends: Indexes) -> Floats:
    """[windows, horizon, targets]: what happened, and NaN from each series' end on."""
    actual = panel.targets[panel.rows_ahead(series, origins, panel.horizon)]
    actual[origins[:, None] + np.arange(panel.horizon) >= ends[series, None]] = np.nan
    return actual


@dataclass
class WindowSampler:
    """Draws examples from one stretch of a panel."""

    panel: Panel
    featurizer: Featurizer
    stretch: Origins

    def __post_init__(self) -> None:
        self._scales = np.nan_to_num(self.panel.seasonal_changes(self.stretch.ends))

    @property
    def cells(self) -> int:
        return self.stretch.size * self.window_cost * len(self.featurizer.profiles)

    @property
    def window_cost(self) -> int:
        """In cells: its steps, or more where its history or its many columns outweigh them."""
        covariates, horizon = self.featurizer.covariates, self.panel.horizon
        by_step, by_window = 6 * covariates.known.width, 4 * covariates.past.width + covariates.static.width
        return max(horizon, LEAST_WINDOW_COST, horizon * (by_step + by_window) // CELL_FEATURES)

    def draw(self, cells: int, random: np.random.Generator) -> WindowSample | None:
        """About `cells` steps' worth of windows, or all that there are. None if no window has a value."""
        size, targets = self.stretch.size, len(self.featurizer.profiles)
        count = min(size, max(cells // (self.window_cost * targets), 64))
        edges = np.arange(count + 1) * size // max(count, 1)
        series, origins = self.stretch.places(random.integers(edges[:-1], edges[1:]))
        chunks = [
            slice(start, start + self.featurizer.chunk) for start in range(0, count, self.featurizer.chunk)
        ]
        pieces = [self._read(series[c], origins[c], target) for target in range(targets) for c in chunks]
        if not any(piece.weights.any() for piece in pieces):
            return None
        examples = WindowSample.join(pieces)
        # Weighted so, the loss is close to the scaled pinball loss, but no few windows can rule it.
        weights = np.minimum(examples.weights, 5 * np.median(examples.weights[examples.weights > 0]))
        return replace(examples, weights=weights / weights[weights > 0].mean())

    def _read(self, series: Indexes, origins: Indexes, target: int) -> WindowSample:
        panel, ends = self.panel, self.stretch.ends[series]
        windows = self.featurizer.read(panel, series, origins, target)
        rows = panel.rows_ahead(series, origins, panel.horizon)
        actual = _actual(panel, series, origins, self.stretch.ends)[..., target]
        seen = ~np.isnan(actual)
        errors = np.where(seen, windows.error_of(actual), 0).clip(
            -presets.Sampling.farthest_error, presets.Sampling.farthest_error
        )
        sizes = windows.smoothed.spread * windows.warp.slope(windows.smoothed.mean)
        scales = self._scales[series, target, None]
        weights = seen * np.where(
            scales > 0, sizes / np.maximum(scales, 0.05 * sizes), presets.Sampling.flat_series_weight
        )
        # Windows from a series' first steps are unlike most of those that will be forecast.
        weights *= np.minimum(windows.counts / (2.5 * self.featurizer.lookback.stretch), 1)[:, None] ** 2
        if panel.weights is not None:
            weights *= np.nan_to_num(panel.weights[rows])
        floors = windows.error_of(np.full_like(actual, panel.bounds[target][0]))
        return WindowSample(
            inputs=windows.inputs,
            errors=errors.astype(np.float32),
            weights=weights.astype(np.float32),
            floors=floors.astype(np.float32),
            chances=(0.5 + origins / ends).astype(np.float32),
            independent=self.stretch.size / panel.horizon,
            names=windows.names,
        )
