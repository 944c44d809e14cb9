"""A forecast's distribution is held as its quantiles at fixed levels; everything else is read off them."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from leadtime_models.series.forecasters.protocol import Floats

LEVELS = (0.005, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.995)
MIDDLE = len(LEVELS) // 2


def normal_knots() -> Floats:
    return np.asarray(ndtri(LEVELS), np.float32)


def reading(scores: Floats) -> Floats:
    """[knots, scores]: knots @ this gives the quantiles at these normal scores, also past the ends."""
    known = ndtri(LEVELS)
    below = np.clip(np.searchsorted(known, scores) - 1, 0, len(known) - 2)
    share = (scores - known[below]) / np.diff(known)[below]
    weights = np.zeros((len(known), len(scores)))
    weights[below, np.arange(len(scores))], weights[below + 1, np.arange(len(scores))] = 1 - share, share
    return weights


@lru_cache(maxsize=256)
def reading_levels(levels: tuple[float, ...]) -> Floats:
    return reading(ndtri(np.array(levels, np.float64)))


@lru_cache(maxsize=1)
def reading_mean() -> Floats:
    """[knots]: knots @ this gives the mean."""
    return np.asarray(reading(ndtri((np.arange(4000) + 0.5) / 4000)).mean(1))


def pinball(knots: Floats, actual: Floats, weights: Floats) -> float:
    """The weighted mean pinball loss of knots [..., levels] for values [...]."""
    shortfall = actual[..., None] - knots
    losses = shortfall @ np.array(LEVELS, np.float32) - np.minimum(shortfall, 0).sum(-1)
    return float(np.sum(losses * weights) / (np.sum(weights) * len(LEVELS)))
