"""Combining any number of parts by averaging their quantiles (Lichtendahl et al. 2013), and weighing them.

Validation is often short, and its best setting is then mostly luck. So each choice is an average over a grid
of settings, weighted by a prior and by how much better they did, the more so the more windows there were.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from leadtime_models import presets
from leadtime_models.series.arrays import Floats
from leadtime_models.series.features.samples import WindowSample
from leadtime_models.series.quantiles import QuantileGrid

SMOOTHING = "smoothing"  # the part that every model has, and that keeps whatever weight the others leave

_MEDIAN_STEPS, _SPREAD_STEPS = 6, 4  # of the grids of weights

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

    @classmethod
    def alone(cls, name: str, parts: ByPart) -> Blend:
        """A part that gives only a median borrows the smoother's spread."""
        return cls({name: 1.0}, {name if parts[name].shape[-1] > 1 else SMOOTHING: 1.0})

    def median(self, parts: ByPart) -> Floats:
        return np.asarray(
            self.shift + sum(share * _median(parts[name]) for name, share in self.median_weights.items())
        )

    def distances(self, parts: ByPart) -> Floats:
        shares = self.spread_weights.items()
        return np.asarray(
            sum(share * (parts[name] - _median(parts[name])) for name, share in shares) * self.widening
        )

    def quantiles(self, parts: ByPart) -> Floats:
        return np.asarray(self.median(parts) + self.distances(parts))


def weigh(parts: ByPart, outcomes: Outcomes, trust: float) -> Blend:
    """`trust` is the share of the parts other than the smoother, before any validation."""
    learners = [name for name in parts if name != SMOOTHING]
    with_spread = [name for name in learners if parts[name].shape[-1] > 1]

    def choose(
        names: list[str], steps: int, sd: float, blend_of: Callable[[dict[str, float]], Blend]
    ) -> Blend:
        shares = (
            np.array([each for each in product(range(steps + 1), repeat=len(names)) if sum(each) <= steps])
            / steps
        )
        losses = np.array([outcomes.loss(blend_of(_by_name(names, one)).quantiles(parts)) for one in shares])
        unevenness = 2 * ((shares - shares.sum(1, keepdims=True) / max(len(names), 1)) ** 2).sum(1)
        log_prior = -0.5 * (((shares.sum(1) - trust) / sd) ** 2 + unevenness / presets.Blending.balance_sd**2)
        return blend_of(_by_name(names, outcomes.average(shares, losses, log_prior)))

    spreads = _by_name(with_spread, np.full(len(with_spread), 0.75 / max(len(with_spread), 1)))
    blend = choose(learners, _MEDIAN_STEPS, presets.Blending.trust_sd, lambda shares: Blend(shares, spreads))
    return choose(
        with_spread, _SPREAD_STEPS, presets.Blending.spread_sd, partial(Blend, blend.median_weights)
    )


def _by_name(names: list[str], shares: Floats) -> dict[str, float]:
    return {SMOOTHING: max(1 - float(shares.sum()), 0.0)} | dict(zip(names, shares.tolist(), strict=True))


def _median(quantiles: Floats) -> Floats:
    return quantiles[..., quantiles.shape[-1] // 2, None]
