"""Weigh the parts and calibrate their quantiles on validation windows.

Validation is often short, and its best setting is then mostly luck. So each choice is an average over a grid
of settings, weighted by a prior and by how much better they did, the more so the more windows there were.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leadtime_models.series.forecasters.knots import LEVELS, MIDDLE, normal_knots, pinball
from leadtime_models.series.forecasters.protocol import Floats

SHARPNESS = 4.0
MOST_EVIDENCE = 150.0  # series share their shocks, so many windows of one period are no proof
WIDENING = np.linspace(-1.0, 1.4, 25)  # logarithms of the factors that are tried
WIDENING_SPREAD = 0.25


@dataclass(frozen=True)
class Opinions:
    """What the learners expect of the baseline's error. A kind may lack either."""

    knots: Floats | None  # the network's, [windows, horizon, knots]
    points: Floats | None  # the trees' or the linear model's, [windows, horizon]

    def take(self, windows: Floats) -> Opinions:
        return Opinions(*(None if part is None else part[windows] for part in (self.knots, self.points)))


@dataclass(frozen=True)
class Outcomes:
    """One target's validation windows, as in `Examples`."""

    errors: Floats
    weights: Floats
    floors: Floats
    independent: float

    def loss(self, knots: Floats) -> float:
        return pinball(np.maximum(knots, self.floors[..., None]), self.errors, self.weights)

    def average(self, settings: Floats, losses: Floats, log_prior: Floats) -> Floats:
        evidence = 1 / (1 / self.independent + 1 / MOST_EVIDENCE)
        scores = log_prior - SHARPNESS * evidence * np.log(losses + 1e-9)
        chances = np.exp(scores - scores.max())
        return np.asarray(chances @ settings / chances.sum())


@dataclass(frozen=True)
class Blend:
    network: float  # the shares of the median; the smoothing baseline has the rest
    points: float
    network_shape: float  # the network's share of the knots' distances from the median
    widening: Floats  # [horizon, knots]

    def median(self, opinions: Opinions) -> Floats | float:
        median = 0.0 if opinions.knots is None else self.network * opinions.knots[..., MIDDLE, None]
        return median if opinions.points is None else median + self.points * opinions.points[..., None]

    def distances(self, opinions: Opinions) -> Floats:
        distances = (1 - self.network_shape) * normal_knots()
        if opinions.knots is not None:
            distances = distances + self.network_shape * (opinions.knots - opinions.knots[..., MIDDLE, None])
        return distances * self.widening

    def knots(self, opinions: Opinions) -> Floats:
        return self.median(opinions) + self.distances(opinions)


def plain_blend(horizon: int, network: float = 0.0, points: float = 0.0) -> Blend:
    return Blend(network, points, network, np.ones((horizon, len(LEVELS)), np.float32))


def weigh(opinions: Opinions, outcomes: Outcomes, trust: float) -> Blend:
    """`trust` is the learners' share, between 0 and 1, before any validation."""
    horizon = outcomes.errors.shape[1]
    ones = plain_blend(horizon).widening
    shapes = np.linspace(0, 1, 5)
    shape = 0.75 if opinions.knots is not None else 0.0
    shares = np.array([(a, b) for a in range(7) for b in range(7 - a)]) / 6
    shares = shares[(shares[:, 0] == 0) | (opinions.knots is not None)]
    shares = shares[(shares[:, 1] == 0) | (opinions.points is not None)]
    losses = np.array([outcomes.loss(Blend(a, b, shape, ones).knots(opinions)) for a, b in shares])
    log_prior = -0.5 * ((shares.sum(1) - trust) / 0.3) ** 2 - 0.5 * (np.diff(shares)[:, 0] / 0.4) ** 2
    network, points = outcomes.average(shares, losses, log_prior).tolist()
    if opinions.knots is not None:
        losses = np.array([outcomes.loss(Blend(network, points, s, ones).knots(opinions)) for s in shapes])
        shape = float(outcomes.average(shapes, losses, -0.5 * ((shapes - trust) / 0.4) ** 2))
    return Blend(network, points, shape, ones)


def calibrate(blend: Blend, opinions: Opinions, outcomes: Outcomes) -> Blend:
    """Widen or narrow each knot by a factor that changes smoothly from the first step to the last."""
    horizon = outcomes.errors.shape[1]
    median, distances, levels = (
        blend.median(opinions),
        blend.distances(opinions),
        np.array(LEVELS, np.float32),
    )
    table = np.empty((len(WIDENING), horizon, len(LEVELS)))
    for row, factor in zip(table, np.exp(WIDENING).astype(np.float32), strict=True):
        shortfall = outcomes.errors[..., None] - np.maximum(
            median + factor * distances, outcomes.floors[..., None]
        )
        row[:] = np.einsum("wh,whk->hk", outcomes.weights, shortfall * levels - np.minimum(shortfall, 0))

    first, last = (grid.ravel() for grid in np.meshgrid(*[np.arange(len(WIDENING))] * 2))
    along = np.log1p(np.arange(horizon)) / np.log(max(horizon, 2))
    curves = first[:, None] + (last - first)[:, None] * along  # [curves, horizon], as places in the table
    losses = table[curves.round().astype(int), np.arange(horizon)].sum(1) + 1e-9
    # A knot borrows evidence from the others, and most from those on its own side.
    sides = np.sign(normal_knots())
    kinship = np.eye(len(LEVELS)) + 0.3 * np.equal.outer(sides, sides) + 0.15 * np.abs(sides)[:, None]
    losses = np.exp(np.log(losses) @ (kinship / kinship.sum(0)))
    logs = np.interp(curves, np.arange(len(WIDENING)), WIDENING)
    log_prior = -0.5 * ((logs[:, 0] + logs[:, -1]) / 2 / WIDENING_SPREAD) ** 2
    log_prior -= 0.5 * ((logs[:, 0] - logs[:, -1]) / WIDENING_SPREAD) ** 2
    widening = np.exp(np.column_stack([outcomes.average(logs, loss, log_prior) for loss in losses.T]))
    return Blend(blend.network, blend.points, blend.network_shape, widening.astype(np.float32))
