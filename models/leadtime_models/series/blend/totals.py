"""Quantiles of the sum over the horizon, from a Gaussian copula of the steps (Pinson et al. 2009).

A long horizon is cut into blocks of steps, so that the work does not grow with its square. The steps of a
block move as one, by only as much as their mean does.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from leadtime_models import presets
from leadtime_models.arrays import Flags
from leadtime_models.series.arrays import Floats
from leadtime_models.series.quantiles import QuantileGrid
from leadtime_models.series.smoothing.process import Smoother


@dataclass(frozen=True)
class Totals:
    covariance: Floats  # [blocks, blocks], of each block's mean error, where every step's has variance 1
    grid: QuantileGrid
    block: int = 1  # steps
    n_paths: int = presets.Totals.paths

    @classmethod
    def expected_by(cls, smoother: Smoother, grid: QuantileGrid) -> Totals:
        block = -(-smoother.horizon // presets.Totals.most_blocks)
        covariance = smoother.error_covariance(_averaging(smoother.horizon, block))
        return cls(covariance + presets.Totals.shared * (1 - covariance), grid, block)

    def updated(self, errors: Floats, by_step: Floats, seen: Floats, independent: float) -> Totals:
        """By validation errors. They are not centred: a lasting bias adds up just as correlation does."""
        misses = errors - by_step[..., self.grid.middle]
        widths = np.where(misses > 0, by_step[..., -3], by_step[..., 2]) - by_step[..., self.grid.middle]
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
        windows = (
            pairs
            / len(errors)
            * min(independent, presets.Totals.most_windows)
            * np.outer(spread > 0, spread > 0)
        )
        covariance = self.covariance + (observed - self.covariance) * windows / (
            windows + presets.Totals.prior_windows
        )
        return replace(self, covariance=covariance)

    @cached_property
    def paths(self) -> Floats:
        """[blocks x levels, paths]. On a path, each block and so the sum is a fixed mix of the quantiles."""
        strengths, directions = np.linalg.eigh(self.covariance)
        # Evenly spaced scores along each direction leave far less noise than free draws would.
        even = ndtri((np.arange(self.n_paths // 2) + 0.5) / (self.n_paths // 2))
        draws = np.random.default_rng(0).permuted(np.tile(even, (len(strengths), 1)), axis=1)
        scores = (directions * np.sqrt(np.maximum(strengths, 0))) @ np.hstack([draws, -draws])
        scores = (scores / scores.std(1, keepdims=True)).clip(
            *ndtri([self.grid.levels[0], self.grid.levels[-1]])
        )
        return np.concatenate([self.grid.at_scores(step).astype(np.float32) for step in scores])

    def quantiles(self, by_step: Floats, levels: Floats, covered: Flags | None = None) -> Floats:
        """[windows, levels], from quantiles [windows, steps, grid levels] in the target's unit.

        `covered` is [windows, steps]: those that each sum covers, if not all.
        """
        starts = np.arange(0, by_step.shape[1], self.block)
        sizes, whole = np.diff(starts, append=by_step.shape[1]), self.covariance.diagonal()[: len(starts)]
        if covered is not None:
            by_step = by_step * covered[..., None]
            sizes = np.maximum(np.add.reduceat(covered, starts, 1, dtype=np.int64), 1)
        # The mean of a block that is cut short varies more, up to as much as one step does.
        variances = whole + (1 - whole) * (self.block / sizes - 1) / max(self.block - 1, 1)
        by_step = np.add.reduceat(by_step, starts, 1)
        means = (by_step @ self.grid.mean)[..., None]
        distances = ((by_step - means) * np.sqrt(variances)[..., None]).reshape(len(by_step), -1)
        sums = np.sort(distances.astype(np.float32) @ self.paths[: distances.shape[1]], axis=1)
        below, share = np.divmod(levels * (self.n_paths - 1), 1)
        low, high = sums[:, below.astype(int)], sums[:, np.minimum(below.astype(int) + 1, self.n_paths - 1)]
        return np.asarray(means.sum(1) + low + share * (high - low))


def _averaging(horizon: int, block: int) -> Floats:
    """[blocks, horizon]"""
    members = np.equal.outer(np.arange(-(-horizon // block)), np.arange(horizon) // block)
    return np.asarray(members / members.sum(1, keepdims=True))
