"""Fitting a panel's calendar effects: choose them on some series, then size them for each.

A series' own size is shrunk towards that of all series, by as little as the series are seen to differ.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import spaced
from leadtime_models.presets import EffectSettings
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.effects.annual import annual_profiles
from leadtime_models.series.effects.candidates import Candidates
from leadtime_models.series.effects.drivers import Drivers
from leadtime_models.series.effects.effects import CLOSED, Effects, Flag
from leadtime_models.series.effects.residuals import Residuals
from leadtime_models.series.effects.selection import Chosen, select_events, unusual_part
from leadtime_models.series.panel import Panel, PanelColumns
from leadtime_models.series.smoothing.warping import level_and_spread

_PASSES = 3
_NOISE_CELLS = 64  # of each series


@dataclass
class _Term:
    """An event or a flag, at the cells where it counts."""

    cells: Indexes
    exposure: Floats
    contrast: Floats  # the part of the exposure that residuals show
    cells_an_occurrence: float
    shrinkage: float


@np.errstate(all="ignore")
def fit_effects(panel: Panel, ends: Indexes) -> list[Effects | None]:
    """For each target, from the steps below `ends`; None where it has none."""
    fitting = _Fitting(panel, ends)
    return [fitting.effects(target) for target in range(panel.targets.shape[1])]


class _Fitting:
    def __init__(self, panel: Panel, ends: Indexes) -> None:
        self._panel, self._ends, self._series = panel, ends, np.flatnonzero(ends)
        count = max(presets.Events.selection_cells * len(self._series) // int(ends.sum()), 1)
        self._sample = self._series[spaced(len(self._series), count)]
        self._periods, self._lags, self._days = panel.calendar.periods, [panel.season], 0
        if self._periods is not None:
            longest = int(ends.argmax())
            days = self._periods.starts[self._periods_of(panel.offsets[longest] + np.arange(ends[longest]))]
            self._days = int(self._periods.stops[0] - self._periods.starts[0])
            week = int(np.median(days.searchsorted(days + 7) - days.searchsorted(days)))
            self._lags = [week] if self._days < 28 else [panel.season, 1]
            # Less than two months show nothing twice, and a year's steps show no days.
            self._days *= self._days < 100 and days[-1] - days[0] > 60

    @cached_property
    def _candidates(self) -> Candidates:
        assert self._periods is not None
        return Candidates.within(self._periods, self._panel.calendar.country)

    def _periods_of(self, rows: Indexes) -> Indexes:
        times, periods = self._panel.time_index[rows].astype(np.int64), self._panel.calendar.periods
        return times if periods is None else periods.of_time[times]

    def effects(self, target: int) -> Effects | None:
        panel = self._panel
        if not self._days and not panel.known.numbers.size + panel.known.codes.size:
            return None
        residuals = Residuals(panel, target, self._sample, self._ends, self._lags)
        closures, flags = self._choose_flags(residuals)
        self._size(residuals, closures, flags, [])
        drivers = Drivers.fit(panel.known, residuals) if self._days else Drivers({})
        residuals.driven = drivers.effect(panel.known, residuals)
        events = self._choose_events(residuals) if self._days else []
        sizes, annual = self._size(residuals, closures, flags, events), self._annual(residuals)
        if not (closures or flags or events or annual.size):
            return None
        if len(self._sample) < len(self._series) and (flags or events or len(annual) > 1):
            residuals = Residuals(panel, target, self._series, self._ends, self._lags)
            residuals.driven = drivers.effect(panel.known, residuals)
            sizes = self._size(residuals, closures, flags, events)
            annual = self._annual(residuals) if len(annual) > 1 else annual
        sizes = np.hstack([np.full((len(sizes), len(closures)), CLOSED), sizes])
        flag_sizes, event_sizes = np.hsplit(self._by_code(residuals, sizes), [len(closures) + len(flags)])
        return Effects(
            residuals.multiplies,
            [event for event, _ in events],
            event_sizes,
            [*closures, *flags],
            flag_sizes,
            # A logarithm needs few digits, and these are a third of a large version's bytes.
            self._by_code(residuals, annual).astype(np.float16 if residuals.multiplies else np.float32),
            EffectSettings(),
        )

    def _by_code(self, residuals: Residuals, sizes: Floats) -> Floats:
        """From [1 + series, ...] or [1, ...], the pooled row first. Unseen series get that one."""
        if residuals.multiplies and (sizes == sizes[0]).all():
            return np.array(sizes[:1], np.float32)
        sizes = np.broadcast_to(sizes, (1 + len(residuals.series), sizes.shape[1]))
        table = np.tile(sizes[0] * np.median(residuals.scales), (self._panel.n_known_series + 1, 1))
        table[self._panel.series_codes[residuals.series]] = sizes[1:] * residuals.scales[:, None]
        return np.asarray(table, np.float32)

    def _choose_flags(self, residuals: Residuals) -> tuple[list[Flag], dict[Flag, float]]:
        """Those under which the target is always 0, and rare ones with a clear effect, with its shrinkage."""
        preset, known, values = presets.Events, self._panel.known, residuals.values
        closures, flags, adjusted = [], {}, residuals.adjusted()
        some = residuals.at(spaced(len(values), 5000).astype(np.int64), adjusted)
        noise = np.sqrt(np.nansum(some**2) / np.count_nonzero(~np.isnan(some)))
        for flag in _flags(known, residuals.rows):
            is_set = flag.is_set(known, residuals.rows)
            cells, others = np.flatnonzero(is_set & ~np.isnan(values)), values[~is_set & ~np.isnan(values)]
            if not (len(cells) and len(others)):
                continue
            zeros = values[cells] == 0
            by_chance = max(np.mean(others == 0), 0.02) ** zeros.sum()
            if residuals.multiplies and zeros.mean() >= 0.98 and by_chance < 1e-4:
                closures.append(flag)
            elif (
                is_set.mean() <= preset.rare_flag
                and not np.isnan(found := residuals.at(cells, adjusted)).all()
            ):
                periods = self._periods_of(residuals.rows[cells])[~np.isnan(found)]
                distinct, places = np.unique(periods, return_inverse=True)
                occurrences = np.cumsum(np.diff(distinct, prepend=-2) > 1)[places] - 1
                means = np.bincount(occurrences, found[~np.isnan(found)]) / np.bincount(occurrences)
                variance = (preset.noise_occurrences * noise**2 + means.var() * len(means)) / (
                    preset.noise_occurrences + len(means) - 1
                )
                statistic = abs(means.mean()) * np.sqrt(len(means) / variance)
                if statistic > preset.flag_threshold and not residuals.is_amount(cells, adjusted):
                    flags[flag] = 1 - (preset.shrinkage * preset.flag_threshold / statistic) ** 2
        return closures, flags

    def _choose_events(self, residuals: Residuals) -> list[Chosen]:
        assert self._periods is not None
        found = residuals.at(np.arange(len(residuals.rows)), residuals.adjusted())
        noise = residuals.series_means(np.abs(found))
        found /= np.where(noise > 0, np.maximum(noise, 0.3 * np.median(noise)), np.nan)[residuals.owners]
        periods, count = self._periods_of(residuals.rows), len(self._periods.starts)
        alone = np.argsort(-residuals.series_means(np.abs(residuals.values)))[: presets.Events.series_alone]
        groups = [slice(None), *(slice(*residuals.offsets[one : one + 2]) for one in alone if len(alone) > 1)]
        seen, found = ~np.isnan(found), np.nan_to_num(found)
        by_period = [
            np.bincount(periods[g], found[g], count) / np.bincount(periods[g], seen[g], count) for g in groups
        ]
        return select_events(self._candidates, np.column_stack(by_period), self._periods)

    def _size(
        self, residuals: Residuals, closures: list[Flag], flags: dict[Flag, float], events: list[Chosen]
    ) -> Floats:
        """[1 + series, flags + events], the pooled sizes first. It leaves the effects in `residuals`."""
        residuals.effects[:] = 0
        for flag in closures:
            residuals.effects[flag.is_set(self._panel.known, residuals.rows)] = CLOSED
        terms = list(self._terms(residuals, flags, events))
        count = len(residuals.series)
        sizes = np.zeros((1 + count, len(terms)))
        if not terms:
            return sizes
        is_in_a_term = np.zeros(len(residuals.rows), bool)
        is_in_a_term[np.concatenate([term.cells for term in terms])] = True
        cells = np.flatnonzero(is_in_a_term)
        some = (
            residuals.offsets[:-1, None]
            + residuals.lengths[:, None] * np.arange(_NOISE_CELLS) // _NOISE_CELLS
        )
        found = np.empty(len(residuals.rows), np.float32)
        for _ in range(_PASSES):
            adjusted = residuals.adjusted()
            noise = (1.25 * np.nan_to_num(level_and_spread(residuals.at(some, adjusted))[1][:, 0])) ** 2
            found[cells] = residuals.at(cells, adjusted)
            for term, old in zip(terms, sizes.T, strict=True):
                owners, seen = residuals.owners[term.cells], ~np.isnan(found[term.cells])
                energy = np.bincount(owners, seen * term.contrast**2, count)
                own = old[1:] + np.bincount(
                    owners, np.nan_to_num(found[term.cells]) * term.contrast, count
                ) / (energy + 1e-12)
                new = _shrunk(own, energy / term.cells_an_occurrence, noise, term.shrinkage)
                new = new.clip(-5, 5) if residuals.multiplies else new
                change = (new - old)[1:][owners]
                found[term.cells] -= change * term.contrast
                residuals.effects[term.cells] += change * term.exposure
                old[:] = new
        return sizes

    def _terms(self, residuals: Residuals, flags: dict[Flag, float], events: list[Chosen]) -> Iterator[_Term]:
        for flag, shrinkage in flags.items():
            cells = np.flatnonzero(flag.is_set(self._panel.known, residuals.rows))
            ones = np.ones(len(cells), np.float32)
            yield _Term(cells, ones, ones, len(cells) / (np.diff(cells, prepend=-2) > 1).sum(), shrinkage)
        places = self._periods_of(residuals.rows)
        for event, shrinkage in events:
            assert self._periods is not None
            exposure = event.exposure(self._periods.starts, self._periods.stops)
            contrast = unusual_part(exposure, self._periods)
            cells = np.flatnonzero(((exposure > 0) | (np.abs(contrast) > 1e-6))[places])
            steps = max(event.length * (self._lags[0] / 7 if self._days == 1 else 1 / self._days), 1)
            yield _Term(cells, exposure[places[cells]], contrast[places[cells]], steps, shrinkage)

    def _annual(self, residuals: Residuals) -> Floats:
        """Only for days: the smoother itself reads years of weeks, and hours have little use for it."""
        if self._periods is None or self._days != 1 or self._lags[0] > 7 or self._ends.max() <= 60:
            return np.zeros((1, 0), np.float32)
        return annual_profiles(
            residuals, self._periods.starts[self._periods_of(residuals.rows)], self._lags[0]
        )


def _flags(known: PanelColumns, rows: Indexes) -> Iterator[Flag]:
    """Each value of a category with few, and of a number with two."""
    for column, cells in enumerate(known.numbers[rows].T):
        low, high = np.fmin.reduce(cells), np.fmax.reduce(cells)
        if low < high and not ((cells > low) & (cells < high)).any():
            yield from (Flag(column, float(value), False) for value in (low, high))
    for column, size in enumerate(known.sizes):
        if size <= presets.Events.most_flag_values:
            yield from (Flag(column, code, True) for code in range(1, size))


def _shrunk(own: Floats, occurrences: Floats, noise: Floats, shrinkage: float) -> Floats:
    """[1 + series]: the pooled size, then each series', as in DerSimonian and Laird (1986)."""
    varied = (noise > 0) & (occurrences > 0)
    if not varied.any():
        return np.append(shrinkage * np.average(own, weights=occurrences + 1e-12), own)
    weights = varied * occurrences / np.maximum(noise, 0.1 * np.median(noise[varied]))
    pooled = np.average(own, weights=weights)
    between = max(weights @ (own - pooled) ** 2 - varied.sum(), 0) / weights.sum()
    # A series that is plainly unlike the rest keeps its own size.
    between = np.maximum(between, (own - pooled) ** 2 - 9 * noise / (occurrences + 1e-12))
    trust = between * occurrences / (between * occurrences + noise + 1e-30)
    return np.append(shrinkage * pooled, shrinkage * pooled + trust * (own - shrinkage * pooled))
