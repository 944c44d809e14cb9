"""A forecast's distribution is held as its quantiles on a grid of levels; all else is read off them.

Between the levels, and beyond the ends, quantiles are linear in the level's normal score.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import ndtri

from leadtime_models.series.arrays import Floats


@dataclass(frozen=True)
class QuantileGrid:
    levels: tuple[float, ...]  # ascending, with the median in the middle

    @property
    def middle(self) -> int:
        return len(self.levels) // 2

    @cached_property
    def normal(self) -> Floats:
        """The standard normal distribution's quantiles."""
        return np.asarray(ndtri(self.levels), np.float32)

    @cached_property
    def mean(self) -> Floats:
        """[levels]: quantiles @ this gives the mean."""
        return np.asarray(self.at_scores(ndtri((np.arange(4000) + 0.5) / 4000)).mean(1))

    def at_levels(self, levels: Sequence[float]) -> Floats:
        """[grid levels, levels]: quantiles @ this gives those at other levels."""
        return _at_levels(self, tuple(levels))

    def at_scores(self, scores: Floats) -> Floats:
        """As `at_levels`, for normal scores."""
        known = ndtri(self.levels)
        below = np.clip(np.searchsorted(known, scores) - 1, 0, len(known) - 2)
        share = (scores - known[below]) / np.diff(known)[below]
        weights = np.zeros((len(known), len(scores)))
        weights[below, np.arange(len(scores))], weights[below + 1, np.arange(len(scores))] = 1 - share, share
        return weights

    def summed_pinball(self, quantiles: Floats, actual: Floats) -> Floats:
        """[...]: the pinball loss of quantiles [..., levels] for each value, summed over the levels."""
        shortfall = actual[..., None] - quantiles
        return np.asarray(shortfall @ np.array(self.levels, np.float32) - np.minimum(shortfall, 0).sum(-1))

    def pinball(self, quantiles: Floats, actual: Floats, weights: Floats) -> float:
        """The weighted mean pinball loss of quantiles [..., levels] for values [...]."""
        losses = self.summed_pinball(quantiles, actual)
        return float(np.sum(losses * weights) / (np.sum(weights) * len(self.levels)))

    def verify(self) -> None:
        if not (np.diff([0, *self.levels, 1]) > 0).all():
            raise ValueError("its quantile levels are not in order")


@lru_cache(maxsize=256)
def _at_levels(grid: QuantileGrid, levels: tuple[float, ...]) -> Floats:
    return grid.at_scores(ndtri(np.array(levels, np.float64)))
