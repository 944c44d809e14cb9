"""Weigh the parts and calibrate their quantiles.

Validation is often short, and its best setting is then mostly luck. So each choice is an average over a grid
of settings, weighted by a prior and by how much better they did, the more so the more windows there were.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from leadtime_models.series.forecasters.knots import LEVELS, MIDDLE, normal_knots, pinball, reading_mean
from leadtime_models.series.forecasters.protocol import Floats, Indexes

SHARPNESS = 2.0
MOST_EVIDENCE = 150.0  # series share their shocks, so many windows of one period are no proof
SHARES = 6  # the grid of shares is in steps of one over this
WIDENING = np.linspace(-1.2, 1.2, 25)  # logarithms of the factors that are tried
WIDENING_DOUBT = 0.15
SHAPE_DOUBT = 0.4
CAUTION = 0.4
SHIFTS = (-1.0, -0.6, -0.3, -0.15, 0.0)


@dataclass(frozen=True)
class Opinions:
    """What the learners expect of the baseline's error. A kind may lack either."""

    knots: Floats | None = None  # the network's, [windows, horizon, knots]
    points: Floats | None = None  # the trees' or the linear model's, [windows, horizon]

    def take(self, windows: Indexes) -> Opinions:
        return Opinions(*(None if part is None else part[windows] for part in (self.knots, self.points)))


@dataclass(frozen=True)
class Outcomes:
    """What happened in some windows of one target, as in `Examples`."""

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
    baseline: Floats  # [horizon, knots]: the baseline's knots, about its median
    network: float = 0.0  # the shares of the median; the baseline has the rest
    points: float = 0.0
    network_shape: float = 0.0  # the network's share of the knots' distances from the median
    widening: Floats | float = 1.0  # [horizon, knots]
    shift: float = 0.0

    @classmethod
    def normal(cls, horizon: int) -> Blend:
        return cls(np.tile(normal_knots(), (horizon, 1)))

    def median(self, opinions: Opinions) -> Floats | float:
        median: Floats | float = self.shift
        if opinions.knots is not None:
            median = median + self.network * opinions.knots[..., MIDDLE, None]
        return median if opinions.points is None else median + self.points * opinions.points[..., None]

    def distances(self, opinions: Opinions) -> Floats:
        distances = (1 - self.network_shape) * self.baseline
        if opinions.knots is not None:
            distances = distances + self.network_shape * (opinions.knots - opinions.knots[..., MIDDLE, None])
        return distances * self.widening

    def knots(self, opinions: Opinions) -> Floats:
        return self.median(opinions) + self.distances(opinions)


def shape_baseline(outcomes: Outcomes) -> Blend:
    """The baseline has so few settings that even its errors on training windows tell their true shape."""
    normal = Blend.normal(outcomes.errors.shape[1])
    return Blend(normal.baseline * _widening(normal, Opinions(), outcomes, 0.0, SHAPE_DOUBT))


def weigh(blend: Blend, opinions: Opinions, outcomes: Outcomes, trust: float) -> Blend:
    """`trust` is the learners' share, between 0 and 1, before any validation."""
    shares = np.array([(a, b) for a in range(SHARES + 1) for b in range(SHARES + 1 - a)]) / SHARES
    tried = (replace(blend, network=a, points=b, network_shape=0.75) for a, b in shares.tolist())
    losses = np.array([outcomes.loss(one.knots(opinions)) for one in tried])
    log_prior = -0.5 * ((shares.sum(1) - trust) / 0.3) ** 2 - 0.5 * (np.diff(shares)[:, 0] / 0.4) ** 2
    network, points = outcomes.average(shares, losses, log_prior).tolist()
    blend, shapes = replace(blend, network=network, points=points), np.linspace(0, 1, 5)
    losses = np.array(
        [outcomes.loss(replace(blend, network_shape=s).knots(opinions)) for s in shapes.tolist()]
    )
    return replace(
        blend, network_shape=float(outcomes.average(shapes, losses, -0.5 * ((shapes - trust) / 0.4) ** 2))
    )


def calibrate(blend: Blend, opinions: Opinions, outcomes: Outcomes, learned_from: float) -> Blend:
    """A model that `learned_from` few separate windows has met fewer surprises than are to come."""
    expected = CAUTION / np.sqrt(4 + learned_from)
    return replace(blend, widening=_widening(blend, opinions, outcomes, expected, WIDENING_DOUBT))


def keep_mean(blend: Blend, opinions: Opinions, outcomes: Outcomes) -> Blend:
    """Knots spread about one number and cut off at 0 have too high a mean. Lower them until it is fair."""
    knots, floors = blend.knots(opinions) - blend.shift, outcomes.floors[..., None]
    excess = np.array(
        [
            np.sum(outcomes.weights * (np.maximum(knots + shift, floors) @ reading_mean() - outcomes.errors))
            for shift in SHIFTS
        ]
    )
    return replace(blend, shift=float(np.interp(0, excess, SHIFTS)))


def _widening(blend: Blend, opinions: Opinions, outcomes: Outcomes, expected: float, doubt: float) -> Floats:
    """[horizon, knots]: for each knot, a factor that changes smoothly from the first step to the last."""
    horizon = outcomes.errors.shape[1]
    median, distances, levels = (
        blend.median(opinions),
        blend.distances(opinions),
        np.array(LEVELS, np.float32),
    )
    table = np.empty((len(WIDENING), horizon, len(LEVELS)))
    for row, factor in zip(table, np.exp(WIDENING).tolist(), strict=True):
        shortfall = outcomes.errors[..., None] - np.maximum(
            median + factor * distances, outcomes.floors[..., None]
        )
        row[:] = np.einsum("wh,whk->hk", outcomes.weights, shortfall * levels - np.minimum(shortfall, 0))

    first, last = (grid.ravel() for grid in np.meshgrid(*[np.arange(len(WIDENING))] * 2))
    along = np.log1p(np.arange(horizon)) / np.log(max(horizon, 2))
    curves = first[:, None] + (last - first)[:, None] * along  # [curves, horizon], as places in the table
    steps = np.arange(horizon)
    losses = np.array([table[curve, steps].sum(0) for curve in curves.round().astype(int)]) + 1e-9
    # A knot borrows evidence from those about as far from the median, and most from its own side.
    sides, depths = np.sign(normal_knots()), np.abs(normal_knots())
    kinship = (0.3 + 0.6 * np.equal.outer(sides, sides)) * np.exp(-2 * np.subtract.outer(depths, depths) ** 2)
    kinship = kinship * np.abs(sides)[:, None] + np.eye(len(LEVELS))
    losses = np.exp(np.log(losses) @ (kinship / kinship.sum(0)))
    logs = np.interp(curves, np.arange(len(WIDENING)), WIDENING)
    log_prior = -0.5 * (((logs[:, 0] + logs[:, -1]) / 2 - expected) / doubt) ** 2
    log_prior -= 0.5 * ((logs[:, 0] - logs[:, -1]) / doubt) ** 2
    chosen = np.column_stack([outcomes.average(logs, loss, log_prior) for loss in losses.T])
    return np.asarray(np.exp(chosen), np.float32)
