"""What is known of a series before its first value: how static columns set a level, and how launches go.

Log levels are a sum of random effects, one for each static column, found by backfitting their best linear
unbiased predictors (Henderson 1975). A number is cut into bins.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leadtime_models.arrays import Flags
from leadtime_models.series.arrays import Floats, Indexes, offsets_of, runs
from leadtime_models.series.data.cells import Cells
from leadtime_models.series.data.ending import ended_series
from leadtime_models.series.data.frame import SeriesFrame

_FEWEST_SERIES = 3
_SERIES_A_BIN, _MOST_BINS = 6, 16
_ROUNDS = 6
_LOG_OFFSET = 0.1  # of the median level, so that a series that sold nothing is low, and not infinitely so
_MISMATCH, _MISMATCH_BY_SHARE = 4.0, 8.0  # any column may set the season; more for its share of the level
_LAUNCH_SPREAD = 0.5  # how far launches may lie from like series, before any is seen
_MISSED_SALES = 5  # a series that would have sold so often before its first row was not there yet


@dataclass(frozen=True)
class Launches:
    edges: list[Floats]  # for each static number, between its bins
    effects: list[Floats]  # for each static column, [its codes, targets]; NaN for a code that no series had
    mismatches: Floats  # [static columns]: the log of how much less a series counts that differs in it
    offsets: Floats  # [targets]: added before the logarithm; 0 for a signed target, which is never scaled
    curve: Floats  # [steps since the launch, targets]: new series over like ones
    recent: int  # the steps that make a series' level

    @classmethod
    def fit(cls, frame: SeriesFrame) -> Launches | None:
        """None if there are too few series to learn from."""
        layout = frame.layout
        recent = max(2 * layout.horizon, layout.seasons[0], 26)
        levels, ended = levels_of(frame, recent), ended_series(frame)
        live = ~np.isnan(levels).all(1) & (~ended | ended.all())
        if live.sum() < _FEWEST_SERIES:
            return None
        bins = int(np.clip(live.sum() // _SERIES_A_BIN, 2, _MOST_BINS))
        edges = [_edges(numbers[live], bins) for numbers in frame.static.numbers.T]
        codes = codes_of(frame.static, edges)
        unsigned = np.array([low >= 0 or name in layout.signed_series for name, (low, _) in _limits(frame)])
        offsets = _LOG_OFFSET * unsigned * np.array([_median_above_0(one) for one in levels[live].T])
        logs = log_levels(levels[live], offsets)
        sizes = [len(one) + 2 for one in edges] + [len(one) + 1 for one in layout.static.levels.values()]
        effects = _backfit(logs - logs.mean(0), codes[live], sizes)
        each = [np.nan_to_num(effect)[column] for effect, column in zip(effects, codes.T, strict=True)]
        shares = np.array([part[live].var(0).sum() for part in each]) / (logs.var(0).sum() or 1)
        curve = _curve(frame, np.exp(sum(each, np.zeros_like(levels))), live)
        mismatches = _MISMATCH + _MISMATCH_BY_SHARE * shares
        return cls(edges, effects, mismatches, offsets, np.where(offsets > 0, curve, 1.0), recent)

    def verify(self) -> None:
        parts = [self.mismatches, self.offsets, self.curve, *self.edges]
        if len(self.effects) != len(self.mismatches) or not all(np.isfinite(part).all() for part in parts):
            raise ValueError("its model of launches is broken")


def levels_of(frame: SeriesFrame, recent: int) -> Floats:
    """[series, targets]: the mean of the last steps, or NaN if they have no value."""
    lengths = np.minimum(frame.spans.lengths, recent)
    values = frame.targets[runs(frame.offsets[:-1] + frame.spans.lengths - lengths, lengths)]
    heads, seen = offsets_of(lengths)[:-1], ~np.isnan(values)
    counts = np.add.reduceat(seen, heads, dtype=np.int64)
    return np.add.reduceat(np.where(seen, values, 0), heads, dtype=float) / np.where(counts, counts, np.nan)


def log_levels(levels: Floats, offsets: Floats) -> Floats:
    return np.log(np.where(offsets > 0, np.fmax(levels, 0) + offsets, 1))


def codes_of(static: Cells, edges: list[Floats]) -> Indexes:
    """[series, static columns]: 0 is empty or unseen."""
    bins = [
        np.where(np.isnan(numbers), 0, 1 + np.searchsorted(own, numbers))
        for own, numbers in zip(edges, static.numbers.T, strict=True)
    ]
    return np.column_stack([*bins, static.codes]).astype(np.int64)


def _limits(frame: SeriesFrame) -> list[tuple[str, tuple[float, float]]]:
    return list(zip(frame.layout.targets.names, frame.layout.limits, strict=True))


def _edges(numbers: Floats, bins: int) -> Floats:
    """Halfway between values, so that a number that was never seen joins the nearest."""
    numbers = np.sort(numbers[~np.isnan(numbers)]).astype(float)
    found = np.unique(numbers)
    if len(found) > bins:
        cuts = np.searchsorted(found, numbers[len(numbers) * np.arange(1, bins) // bins])
        cuts = np.unique(np.maximum(cuts, 1))
        return np.asarray((found[cuts - 1] + found[cuts]) / 2)
    return np.asarray((found[:-1] + found[1:]) / 2)


def _median_above_0(levels: Floats) -> float:
    return float(np.median(levels[levels > 0])) if (levels > 0).any() else 0.0


def _backfit(logs: Floats, codes: Indexes, sizes: list[int]) -> list[Floats]:
    effects, left = [np.zeros((size, logs.shape[1])) for size in sizes], logs.copy()
    for _ in range(_ROUNDS):
        for effect, column in zip(effects, codes.T, strict=True):
            left += effect[column]
            for target, values in enumerate(left.T):
                effect[:, target] = _shrunk_means(values, column, len(effect))
            left -= effect[column]
    for effect, column in zip(effects, codes.T, strict=True):
        effect[np.bincount(column, minlength=len(effect)) == 0] = np.nan
    return effects


def _shrunk_means(values: Floats, codes: Indexes, size: int) -> Floats:
    """By the variances between and within groups, from a one-way analysis of variance."""
    counts = np.bincount(codes, minlength=size)
    groups, total = np.count_nonzero(counts), len(values)
    if groups < 2 or total - groups < 2:
        return np.zeros(size)
    means = np.bincount(codes, values - values.mean(), size) / np.maximum(counts, 1)
    within = ((values - values.mean() - means[codes]) ** 2).sum() / (total - groups)
    between = max(counts @ means**2 - (groups - 1) * within, 0) / (total - counts @ counts / total)
    return np.asarray(means * counts * between / (counts * between + within + 1e-12))


def _curve(frame: SeriesFrame, sizes: Floats, live: Flags) -> Floats:
    """Launched series over what settled ones of their size sold at the same time, shrunk toward 1."""
    layout, spans = frame.layout, frame.spans
    curve, waited = np.ones((layout.horizon, sizes.shape[1])), spans.firsts - spans.firsts.min()
    if not waited.any():
        return curve
    sales = np.add.reduceat((np.abs(frame.targets) > 0).any(1), frame.offsets[:-1], dtype=np.int64)
    launched = waited * sales / spans.lengths >= _MISSED_SALES
    if not launched.any():
        return curve
    series = np.repeat(np.arange(len(waited)), np.diff(frame.offsets))
    ages, (times, at) = np.arange(len(series)) - frame.offsets[series], frame.timeline
    young = launched[series] & (ages < layout.horizon)
    for target, values in enumerate(frame.targets.T):
        settled = np.flatnonzero(live[series] & ~young & ~np.isnan(values))
        sold, size = (
            np.bincount(at[settled], part, len(times))
            for part in (values[settled], sizes[series[settled], target])
        )
        rows = np.flatnonzero(young & ~np.isnan(values) & (sold[at] > 0))
        ratios = values[rows] * size[at[rows]] / (sold[at[rows]] * sizes[series[rows], target])
        counts, sums, squares = (np.bincount(ages[rows], ratios**power, layout.horizon) for power in range(3))
        means = sums / np.maximum(counts, 1)
        # One imagined launch with a wide spread keeps a few real ones from seeming certain.
        variances = (squares - counts * means**2 + _LAUNCH_SPREAD**2) / np.maximum(counts, 1)
        trust = counts * _LAUNCH_SPREAD**2 / (counts * _LAUNCH_SPREAD**2 + variances)
        curve[:, target] = 1 + (np.maximum(means, 0) - 1) * trust
    if layout.missing_rows == "zero" and layout.horizon > 1:
        curve[0] = np.minimum(curve[0], curve[1])  # a first row is always a sale, which flatters that step
    return curve
