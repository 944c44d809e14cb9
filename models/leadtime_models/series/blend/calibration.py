"""Calibrating a blend's quantiles: a factor for each level and step, chosen by pinball loss."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leadtime_models import presets
from leadtime_models.series.arrays import Floats
from leadtime_models.series.blend.weights import Blend, ByPart, Outcomes

_LOG_FACTORS = np.linspace(-1.2, 1.2, 25)
_SHIFTS = (-1.0, -0.6, -0.3, -0.15, 0.0)


def smoothing_shape(outcomes: Outcomes) -> Floats:
    """[horizon, levels]. The smoother has so few settings that even its training errors show their shape."""
    normal = outcomes.grid.normal
    return np.asarray(normal * _widening(0.0, normal, outcomes, 0.0, presets.Blending.shape_sd))


def calibrate(blend: Blend, parts: ByPart, outcomes: Outcomes, learned_from: float) -> Blend:
    """A model that `learned_from` few separate windows has met fewer surprises than are to come."""
    expected = presets.Blending.caution / np.sqrt(4 + learned_from)
    widening = _widening(
        blend.median(parts), blend.distances(parts), outcomes, expected, presets.Blending.widening_sd
    )
    return replace(blend, widening=widening)


def keep_mean(blend: Blend, parts: ByPart, outcomes: Outcomes) -> Blend:
    """Quantiles spread about one number and cut off at 0 have too high a mean. Lower them to make it fair."""
    quantiles, floors = blend.quantiles(parts) - blend.shift, outcomes.floors[..., None]
    means = (np.maximum(quantiles + shift, floors) @ outcomes.grid.mean for shift in _SHIFTS)
    excess = [np.sum(outcomes.weights * (mean - outcomes.errors)) for mean in means]
    return replace(blend, shift=float(np.interp(0, excess, _SHIFTS)))


def _widening(
    median: Floats | float, distances: Floats, outcomes: Outcomes, expected: float, prior_sd: float
) -> Floats:
    """[horizon, levels]: for each level, a factor that changes smoothly from the first step to the last."""
    horizon, levels = outcomes.errors.shape[1], np.array(outcomes.grid.levels, np.float32)
    table = np.empty((len(_LOG_FACTORS), horizon, len(levels)))
    for row, factor in zip(table, np.exp(_LOG_FACTORS).tolist(), strict=True):
        shortfall = outcomes.errors[..., None] - np.maximum(
            median + factor * distances, outcomes.floors[..., None]
        )
        row[:] = np.einsum("wh,whk->hk", outcomes.weights, shortfall * levels - np.minimum(shortfall, 0))
    first, last = (grid.ravel() for grid in np.meshgrid(*[np.arange(len(_LOG_FACTORS))] * 2))
    along = np.log1p(np.arange(horizon)) / np.log(max(horizon, 2))
    curves = first[:, None] + (last - first)[:, None] * along  # [curves, horizon], as places in the table
    steps = np.arange(horizon)
    losses = np.array([table[curve, steps].sum(0) for curve in curves.round().astype(int)]) + 1e-9

    # A level borrows evidence from those about as far from the median, and most from its own side.
    sides, depths = np.sign(outcomes.grid.normal), np.abs(outcomes.grid.normal)
    alike = (0.3 + 0.6 * np.equal.outer(sides, sides)) * np.exp(-2 * np.subtract.outer(depths, depths) ** 2)
    alike = alike * np.abs(sides)[:, None] + np.eye(len(levels))
    losses = np.exp(np.log(losses) @ (alike / alike.sum(0)))

    logs = np.interp(curves, np.arange(len(_LOG_FACTORS)), _LOG_FACTORS)
    log_prior = -0.5 * (((logs[:, 0] + logs[:, -1]) / 2 - expected) / prior_sd) ** 2
    log_prior -= 0.5 * ((logs[:, 0] - logs[:, -1]) / prior_sd) ** 2
    chosen = np.column_stack([outcomes.average(logs, loss, log_prior) for loss in losses.T])
    return np.asarray(np.exp(chosen), np.float32)
