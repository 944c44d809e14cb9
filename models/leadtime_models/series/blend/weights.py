"""Combining any number of parts by averaging their quantiles (Lichtendahl et al. 2013), and weighing them.

Validation is often short, and its best setting is then mostly luck. So each choice is an average over a grid
of settings, weighted by a prior and by how much better they did, the more so the more windows there were.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement
from operator import add

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import Flags, spaced
from leadtime_models.series.arrays import Floats
from leadtime_models.series.features.samples import WindowSample
from leadtime_models.series.quantiles import QuantileGrid

SMOOTHING = "smoothing"  # the part that every model has, and that keeps whatever weight the others leave
COMBINATION = "combination"

_MEDIAN_STEPS, _SPREAD_STEPS = 6, 4  # of the grids of weights
_MOST_CELLS = 8000

ByPart = Mapping[str, Floats]  # each part's quantiles, [windows, horizon, levels or 1]


@dataclass(frozen=True)
class Outcomes:
    """What happened in some windows of one target, as in `WindowSample`."""

    grid: QuantileGrid
    errors: Floats
    weights: Floats
    floors: Floats
    independent: float

    @classmethod
    def of(cls, grid: QuantileGrid, sample: WindowSample) -> Outcomes:
        return cls(grid, sample.errors, sample.weights, sample.floors, sample.independent)

    def loss(self, quantiles: Floats) -> float:
        return self.grid.pinball(np.maximum(quantiles, self.floors[..., None]), self.errors, self.weights)

    def average(self, settings: Floats, losses: Floats, log_prior: Floats) -> Floats:
        evidence = 1 / (1 / self.independent + 1 / presets.Blending.most_evidence)
        scores = log_prior - presets.Blending.sharpness * evidence * np.log(losses + 1e-9)
        chances = np.exp(scores - scores.max())
        return np.asarray(chances @ settings / chances.sum())


@dataclass(frozen=True)
class Blend:
    """Each set of weights is by part, and adds up to 1."""

    median_weights: dict[str, float]
    spread_weights: dict[str, float]  # for the quantiles' distances from the median
    widening: Floats | float = 1.0  # [horizon, levels]
    shift: float = 0.0
    low_mean: float = 1.0  # the factor on the mean of a step that may well be at its lower bound
    low_margin: float = presets.Blending.low_margin
    learned_steps: int | None = None  # beyond these the other parts never trained, so they fade out

    @classmethod
    def alone(cls, name: str, parts: ByPart) -> Blend:
        """A part that gives only a median borrows the smoother's spread."""
        return cls({name: 1.0}, {name if parts[name].shape[-1] > 1 else SMOOTHING: 1.0})

    def is_low(self, quantiles: Floats, floor: float, grid: QuantileGrid) -> Flags:
        """Whether a step has a fair chance to be at its floor."""
        margin = self.low_margin * (quantiles[..., -1] - floor)
        return np.asarray(quantiles[..., grid.middle - 3] <= floor + margin)

    def median(self, parts: ByPart) -> Floats:
        median = sum(share * _median(parts[name]) for name, share in self.median_weights.items())
        if self.learned_steps is not None:
            median = (
                median
                * np.minimum(self.learned_steps / np.arange(1, np.shape(median)[-2] + 1), 1)[:, None] ** 2
            )
        return np.asarray(self.shift + median)

    def distances(self, parts: ByPart) -> Floats:
        # NumPy is quick where each level's values lie together in every array, as the network's do.
        shares = self.spread_weights.items()
        distances = reduce(add, (share * (parts[name] - _median(parts[name])) for name, share in shares))
        return np.asarray(distances * np.asarray(self.widening, distances.dtype, order="F"))

    def quantiles(self, parts: ByPart) -> Floats:
        return np.asarray(self.median(parts) + self.distances(parts))


def weigh(
    parts: ByPart, outcomes: Outcomes, usual_shares: Mapping[str, float], for_spread: float = 1.0
) -> Blend:
    """`usual_shares` hold before any validation. A part with none is a baseline, and must earn one.

    `for_spread` is the usual share of the bands that come from other parts than the smoother.
    """
    preset, others = presets.Blending, [name for name in parts if name != SMOOTHING]
    shares, learns = (
        _simplex(len(others), _MEDIAN_STEPS),
        np.array([name in usual_shares for name in others]),
    )
    medians = np.stack([_median(parts[name]).ravel() for name in others])
    weights, errors, floors = (part.ravel() for part in (outcomes.weights, outcomes.errors, outcomes.floors))
    cells = np.flatnonzero(weights)
    cells = cells[spaced(len(cells), _MOST_CELLS)]
    misses = np.abs(np.maximum(shares @ medians[:, cells], floors[cells]) - errors[cells])
    usual = np.array([usual_shares.get(name, 0.0) for name in others])
    log_prior = _log_prior(shares[:, learns], usual[learns], preset.trust_sd)
    # A baseline that takes over leaves nothing for the learners, which must not count against it twice.
    log_prior = np.where(
        shares[:, ~learns].any(1), np.maximum(log_prior, -1) - preset.baseline_cost, log_prior
    )
    chosen = _moved(usual, shares, misses @ weights[cells] / weights[cells].sum(), log_prior, outcomes)
    median_weights = _by_name(others, chosen)

    with_spread = [name for name in others if parts[name].shape[-1] > 1]
    shares = _simplex(len(with_spread), _SPREAD_STEPS)
    losses = [
        outcomes.loss(Blend(median_weights, _by_name(with_spread, one)).quantiles(parts)) for one in shares
    ]
    usual = np.full(len(with_spread), for_spread / max(len(with_spread), 1))
    chosen = _moved(usual, shares, np.array(losses), _log_prior(shares, usual, preset.spread_sd), outcomes)
    return Blend(median_weights, _by_name(with_spread, chosen))


def _simplex(count: int, steps: int) -> Floats:
    """[settings, count]: all shares in whole steps that add up to 1 or less."""
    running_sums = np.array(list(combinations_with_replacement(range(steps + 1), count)), np.float32)
    return np.diff(running_sums, prepend=np.float32(0)) / steps


def _moved(usual: Floats, shares: Floats, losses: Floats, log_prior: Floats, outcomes: Outcomes) -> Floats:
    """The usual shares, moved as far as validation moves their mean, which itself is never near 0 or 1."""
    after, before = (outcomes.average(shares, each, log_prior) for each in (losses, np.ones_like(losses)))
    moved = after + (usual - before) * np.exp(-np.abs(after - before).sum())
    moved = np.where(moved < presets.Blending.least_weight, 0, moved)
    return np.asarray(moved / max(moved.sum(), 1))


def _log_prior(shares: Floats, usual: Floats, sd: float) -> Floats:
    total = shares.sum(1)
    unevenness = 2 * ((shares - total[:, None] * usual / (usual.sum() or 1)) ** 2).sum(1)
    return np.asarray(
        -0.5 * (((total - usual.sum()) / sd) ** 2 + unevenness / presets.Blending.balance_sd**2)
    )


def _by_name(names: list[str], shares: Floats) -> dict[str, float]:
    return {SMOOTHING: max(1 - float(shares.sum()), 0.0)} | {
        name: share for name, share in zip(names, shares.tolist(), strict=True) if share
    }


def _median(quantiles: Floats) -> Floats:
    return quantiles[..., quantiles.shape[-1] // 2, None]
