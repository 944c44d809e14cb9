"""Quantiles of the sum over the horizon, from paths whose steps are correlated as past errors were."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from leadtime_models.series.forecasters.knots import LEVELS, MIDDLE, reading
from leadtime_models.series.forecasters.protocol import Floats

PATHS = 1024
PRIOR_WINDOWS = 6.0  # the baseline's own correlation counts for this many validation windows


@dataclass(frozen=True)
class Totals:
    correlation: Floats  # [horizon, horizon]

    @cached_property
    def paths(self) -> Floats:
        """[horizon x knots, paths]. On a path, each step and so the sum is a fixed mix of the knots."""
        horizon, random = len(self.correlation), np.random.default_rng(0)
        strengths, directions = np.linalg.eigh(self.correlation.astype(np.float64))
        # Evenly spaced scores along each direction leave far less noise than free draws would.
        even = ndtri((np.arange(PATHS // 2) + 0.5) / (PATHS // 2))
        draws = random.permuted(np.tile(even, (horizon, 1)), axis=1)
        scores = (directions * np.sqrt(np.maximum(strengths, 0))) @ np.hstack([draws, -draws])
        scores = (scores / scores.std(1, keepdims=True)).clip(*ndtri([LEVELS[0], LEVELS[-1]]))
        return np.concatenate([reading(step).astype(np.float32) for step in scores])

    def quantiles(self, knots: Floats, levels: Floats) -> Floats:
        """[windows, levels], from knots [windows, steps, knots] in the target's unit."""
        medians = knots[..., MIDDLE, None]
        distances = (knots - medians).reshape(len(knots), -1).astype(np.float32)
        sums = np.sort(distances @ self.paths[: distances.shape[1]], axis=1)
        below, share = np.divmod(levels * (PATHS - 1), 1)
        low, high = sums[:, below.astype(int)], sums[:, np.minimum(below.astype(int) + 1, PATHS - 1)]
        return np.asarray(medians.sum(1) + low + share * (high - low))


def fit_totals(prior: Floats, errors: Floats, knots: Floats, seen: Floats, independent: float) -> Totals:
    """Errors are not centred: a bias that lasts through the horizon adds up just as correlation does."""
    misses = errors - knots[..., MIDDLE]
    widths = np.where(misses > 0, knots[..., -3], knots[..., 2]) - knots[..., MIDDLE]
    scores = np.where(seen, np.arcsinh(misses / (np.abs(widths) + 1e-6)), 0).astype(np.float64)
    squares, pairs = (scores**2).T @ seen, seen.T.astype(np.float64) @ seen
    observed = scores.T @ scores / np.sqrt(squares * squares.T + 1e-12)
    windows = pairs / max(len(errors), 1) * min(independent, 60)
    correlation = prior + (observed - prior) * windows / (windows + PRIOR_WINDOWS)
    np.fill_diagonal(correlation, 1)
    return Totals(correlation.astype(np.float32))
