"""Quantiles of the sum over the horizon, from paths whose steps are correlated as past errors were.

A long horizon is cut into blocks of steps, so that the work does not grow with its square. The steps of a
block move as one, by only as much as their mean does.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from leadtime_models.series.forecasters.knots import LEVELS, MIDDLE, reading, reading_mean
from leadtime_models.series.forecasters.protocol import Floats
from leadtime_models.series.forecasters.smoothing import Smoother

PATHS = 1024
MOST_BLOCKS = 192
SHARED = 0.25  # the baseline knows nothing of its own faults, which last through the horizon
PRIOR_WINDOWS = 6.0  # the baseline's own correlation counts for this many validation windows
MOST_WINDOWS = 60.0


@dataclass(frozen=True)
class Totals:
    covariance: Floats  # [blocks, blocks], of each block's mean error, where every step's has variance 1
    block: int = 1  # steps

    @classmethod
    def expected_by(cls, smoother: Smoother) -> Totals:
        block = -(-smoother.horizon // MOST_BLOCKS)
        covariance = smoother.error_covariance(_averaging(smoother.horizon, block))
        return cls(covariance + SHARED * (1 - covariance), block)

    def updated(self, errors: Floats, knots: Floats, seen: Floats, independent: float) -> Totals:
        """By validation errors. They are not centred: a lasting bias adds up just as correlation does."""
        misses = errors - knots[..., MIDDLE]
        widths = np.where(misses > 0, knots[..., -3], knots[..., 2]) - knots[..., MIDDLE]
        scores = np.where(seen, np.arcsinh(misses / (np.abs(widths) + 1e-6)), 0).astype(np.float64)
        scores /= np.sqrt((scores**2).sum(0) / np.maximum(seen.sum(0), 1)) + 1e-12
        averaging = _averaging(errors.shape[1], self.block).T
        means, filled = (
            scores @ averaging / np.maximum(seen @ averaging, 1e-9),
            1.0 * (seen @ averaging > 0.5),
        )
        means *= filled
        squares, pairs = (means**2).T @ filled, filled.T @ filled
        spread = np.sqrt(squares.diagonal() / np.maximum(pairs.diagonal(), 1))
        observed = means.T @ means / np.sqrt(squares * squares.T + 1e-12) * np.outer(spread, spread)
        windows = pairs / len(errors) * min(independent, MOST_WINDOWS) * np.outer(spread > 0, spread > 0)
        covariance = self.covariance + (observed - self.covariance) * windows / (windows + PRIOR_WINDOWS)
        return Totals(covariance, self.block)

    @cached_property
    def paths(self) -> Floats:
        """[blocks x knots, paths]. On a path, each block and so the sum is a fixed mix of the knots."""
        strengths, directions = np.linalg.eigh(self.covariance)
        # Evenly spaced scores along each direction leave far less noise than free draws would.
        even = ndtri((np.arange(PATHS // 2) + 0.5) / (PATHS // 2))
        draws = np.random.default_rng(0).permuted(np.tile(even, (len(strengths), 1)), axis=1)
        scores = (directions * np.sqrt(np.maximum(strengths, 0))) @ np.hstack([draws, -draws])
        scores = (scores / scores.std(1, keepdims=True)).clip(*ndtri([LEVELS[0], LEVELS[-1]]))
        return np.concatenate([reading(step).astype(np.float32) for step in scores])

    def quantiles(self, knots: Floats, levels: Floats) -> Floats:
        """[windows, levels], from knots [windows, steps, knots] in the target's unit."""
        starts = np.arange(0, knots.shape[1], self.block)
        sizes, whole = np.diff(starts, append=knots.shape[1]), self.covariance.diagonal()[: len(starts)]
        # The mean of a block that the horizon cuts short varies more, up to as much as one step does.
        variances = whole + (1 - whole) * (self.block / sizes - 1) / max(self.block - 1, 1)
        knots = np.add.reduceat(knots, starts, 1)
        means = (knots @ reading_mean())[..., None]
        distances = ((knots - means) * np.sqrt(variances)[:, None]).reshape(len(knots), -1)
        sums = np.sort(distances.astype(np.float32) @ self.paths[: distances.shape[1]], axis=1)
        below, share = np.divmod(levels * (PATHS - 1), 1)
        low, high = sums[:, below.astype(int)], sums[:, np.minimum(below.astype(int) + 1, PATHS - 1)]
        return np.asarray(means.sum(1) + low + share * (high - low))


def _averaging(horizon: int, block: int) -> Floats:
    """[blocks, horizon]"""
    members = np.equal.outer(np.arange(-(-horizon // block)), np.arange(horizon) // block)
    return np.asarray(members / members.sum(1, keepdims=True))
