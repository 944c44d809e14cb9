"""Bounded samples of windows, with what happened next, to learn from and to validate on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import Integers, in_threads
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.features.featurizer import Featurizer
from leadtime_models.series.features.windows import WindowInputs
from leadtime_models.series.panel import Panel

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


def actual_values(panel: Panel, series: Indexes, origins: Indexes, ends: Indexes) -> Floats:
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
    threads: int = 1

    def __post_init__(self) -> None:
        self._scales = np.nan_to_num(self.panel.seasonal_changes(self.stretch.ends))

    @property
    def cells(self) -> int:
        return self.stretch.size * self._window_cost(self._kept_steps) * len(self.featurizer.profiles)

    @property
    def _kept_steps(self) -> int:
        return min(self.panel.horizon, presets.Sampling.most_steps)

    def _window_cost(self, steps: int) -> int:
        """In cells: its steps, or more where its history or its many columns outweigh them."""
        covariates = self.featurizer.covariates
        by_step, by_window = 6 * covariates.known.width, 4 * covariates.past.width + covariates.static.width
        return max(steps, LEAST_WINDOW_COST, steps * (by_step + by_window) // CELL_FEATURES)

    def draw(self, cells: int, random: np.random.Generator, whole: bool = False) -> WindowSample | None:
        """About `cells` steps' worth of windows, or all that there are. None if no window has a value.

        Unless they are to be `whole`, a long horizon is thinned: more windows teach more than more steps.
        """
        size, targets, horizon = self.stretch.size, len(self.featurizer.profiles), self.panel.horizon
        steps = horizon if whole else self._kept_steps
        count = min(size, max(cells // (self._window_cost(steps) * targets), 64))
        edges, chunks = np.arange(count + 1) * size // max(count, 1), []
        strata = np.arange(steps + 1) + ((horizon - steps) * np.linspace(0, 1, steps + 1) ** 1.5).astype(int)
        strata[1] = 1  # the first step is always kept
        for target in range(targets):
            series, origins = self.stretch.places(random.permutation(random.integers(edges[:-1], edges[1:])))
            if 4 * count < size and not whole:
                origins = self._in_phase(series, self._later(series, origins), random)
            for start in range(0, count, self.featurizer.chunk):
                chunk, leads = (
                    slice(start, start + self.featurizer.chunk),
                    random.integers(strata[:-1], strata[1:]),
                )
                chunks.append((series[chunk], origins[chunk], target, leads))
        pieces = in_threads(lambda chunk: self._read(*chunk), chunks, self.threads)
        if not any(piece.weights.any() for piece in pieces):
            return None
        sample = WindowSample.join(pieces)
        weights = sample.weights * np.diff(strata).astype(np.float32)
        # Weighted so, the loss is close to the scaled pinball loss, but no few windows can rule it.
        weights = np.minimum(weights, 5 * np.median(weights[weights > 0]))
        return replace(sample, weights=weights / weights[weights > 0].mean())

    def _later(self, series: Indexes, origins: Indexes) -> Indexes:
        ends, counts = self.stretch.ends[series], self.stretch.counts[series]
        ages = counts * ((ends - 1 - origins) / counts) ** presets.Sampling.recency
        return np.asarray(ends - 1 - ages.astype(np.int64))

    def _in_phase(self, series: Indexes, origins: Indexes, random: np.random.Generator) -> Indexes:
        """Forecasts are mostly issued at the time of day at which the data end, so some move there."""
        season, lengths = self.panel.season, self.panel.lengths[series]
        moved = origins - (origins - lengths) % season
        share = min(presets.Sampling.in_phase, 2 * self.stretch.size / season / len(origins))
        may_move = (moved >= self.stretch.starts[series]) & ("day_sin1" in self.panel.calendar.number_names)
        return np.where(may_move & (random.random(len(origins)) < share), moved, origins)

    def _read(self, series: Indexes, origins: Indexes, target: int, leads: Indexes) -> WindowSample:
        panel, ends = self.panel, self.stretch.ends[series]
        windows = self.featurizer.read(panel, series, origins, target, leads)
        rows = panel.rows_ahead(series, origins, panel.horizon)
        actual = actual_values(panel, series, origins, self.stretch.ends)[..., target]
        errors = windows.error_of(actual)
        seen = ~np.isnan(errors)
        errors = np.nan_to_num(errors).clip(-presets.Sampling.farthest_error, presets.Sampling.farthest_error)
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
        inputs, names = windows.features()
        return WindowSample(
            inputs=inputs,
            errors=errors[:, leads].astype(np.float32),
            weights=weights[:, leads].astype(np.float32),
            floors=np.fmax(floors[:, leads], -np.inf).astype(np.float32),
            chances=(0.5 + origins / ends).astype(np.float32),
            independent=self.stretch.size / panel.horizon,
            names=names,
        )
