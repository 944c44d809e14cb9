"""A group's distribution, from its members' and from how their errors move together.

Its variance takes one correlation for all pairs of members. Its skew is theirs, which fades in a sum as
third cumulants say (Cornish and Fisher 1938). Quantiles are [..., grid levels].
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.hierarchy.membership import SummingMatrix
from leadtime_models.series.quantiles import QuantileGrid

_ROWS_IN_CACHE = 2048


def deviation(quantiles: Floats, grid: QuantileGrid) -> Floats:
    """The standard deviation."""
    flat = quantiles.reshape(-1, len(grid.levels))
    blocks = np.array_split(flat, 1 + len(flat) // _ROWS_IN_CACHE)
    squares = [np.square(block - (block @ grid.mean)[:, None]) @ grid.mean for block in blocks]
    variances = np.concatenate(squares) / (grid.normal**2 @ grid.mean)
    return np.reshape(np.sqrt(variances), quantiles.shape[:-1])


def moved(
    quantiles: Floats, change: Floats, grid: QuantileGrid, low: Floats | float, high: Floats | float
) -> Floats:
    """With their mean changed, by stretching them from a bound, so that what lies on it stays there."""
    from_high = np.isfinite(high) & ((change[..., None] > 0) | np.isinf(low))
    bounds = np.where(from_high, high, low)
    is_free = np.isinf(bounds)
    room = quantiles - np.where(is_free, 0, bounds)
    room[is_free[..., 0]] = 1
    mean_room = room @ grid.mean
    room *= (change / np.where(mean_room == 0, np.inf, mean_room))[..., None]
    room += quantiles
    return np.asarray(room.clip(low, high, out=room))


@dataclass(frozen=True)
class Shapes:
    """Of members' distributions, each [series, steps, ...]."""

    spreads: Floats
    unit: float  # of the next two, so that float32 holds the cubes
    skews: Floats  # departures from normal quantiles
    weighted_skews: Floats  # times the variance

    @classmethod
    def of(cls, quantiles: Floats, grid: QuantileGrid) -> Shapes:
        spreads = deviation(quantiles, grid)
        unit = float(spreads.max()) or 1.0
        skews = np.empty(quantiles.shape, np.float32)
        np.subtract(quantiles, (quantiles @ grid.mean)[..., None], out=skews)
        skews /= unit
        relative = (spreads / unit).astype(np.float32)[..., None]
        skews -= relative * grid.normal.astype(np.float32)
        return cls(spreads, unit, skews, skews * relative**2)


@dataclass(frozen=True)
class GroupMoments:
    """Of one target, each [groups, steps, ...]."""

    grid: QuantileGrid
    counts: Indexes  # [groups]: of members
    mean: Floats
    apart: Floats  # the variance if the members were independent
    together: Floats  # and if they moved as one
    skew_apart: Floats  # departures from normal quantiles, times the variance
    skew_together: Floats

    @classmethod
    def of(cls, matrix: SummingMatrix, mean: Floats, shapes: Shapes, grid: QuantileGrid) -> GroupMoments:
        together = matrix.sum(shapes.spreads) ** 2
        return cls(
            grid,
            matrix.counts,
            matrix.sum(mean),
            matrix.sum(shapes.spreads**2),
            together,
            matrix.sum(shapes.weighted_skews) * np.array([shapes.unit**3]),
            matrix.sum(shapes.skews) * (shapes.unit * together[..., None]),
        )

    def quantiles(self, correlations: Floats, widening: Floats | float, low: Floats, high: Floats) -> Floats:
        """`correlations` is [groups], `widening` is like the result, and the bounds are [groups, 1]."""
        variance = group_variance(self.apart, self.together, correlations[:, None])
        shared = correlations.clip(0, 1)[:, None, None] ** 1.5
        skews = (1 - shared) * self.skew_apart + shared * self.skew_together
        skews /= np.maximum(variance, self.apart + 1e-300)[..., None]
        skews *= np.sqrt(1 + np.minimum(correlations, 0))[:, None, None]
        raw = np.sort(self.mean[..., None] + np.sqrt(variance)[..., None] * self.grid.normal + skews)
        median, counts = raw[..., self.grid.middle, None], self.counts[:, None, None]
        low, high = low[..., None], high[..., None]
        inside = np.sort(median + (raw - median) * np.where(counts > 1, widening, 1)).clip(low, high)
        return moved(inside, self.mean - inside @ self.grid.mean, self.grid, low, high)


def group_variance(apart: Floats, together: Floats, correlations: Floats) -> Floats:
    """A negative number is the share that cancels out, as where members take each other's sales."""
    return np.asarray(apart + correlations * np.where(correlations > 0, together - apart, apart))
