"""Learning from past forecasts how members' errors move together, and calibrating each level's bands."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import spaced
from leadtime_models.series.arrays import Floats
from leadtime_models.series.blend.calibration import calibrate
from leadtime_models.series.blend.totals import Totals
from leadtime_models.series.blend.weights import Blend, Outcomes
from leadtime_models.series.hierarchy.distributions import deviation, group_variance
from leadtime_models.series.hierarchy.model import Groups
from leadtime_models.series.hierarchy.reconciling import Reconciliation
from leadtime_models.series.quantiles import QuantileGrid
from leadtime_models.series.scores.levels import PastForecast


def with_correlations(groups: Groups, pasts: list[PastForecast]) -> Groups:
    sums = [np.zeros((len(level.codes), 4, len(groups.trusts))) for level in groups.levels]
    for past in pasts:
        terms, of_groups = _inflation_terms(past), past.cohort.membership.levels
        for place, (own, places) in enumerate(zip(sums, past.cohort.places(groups), strict=True)):
            np.add.at(own, places, terms[of_groups == place])
    horizon = groups.levels[0].widening.shape[1]
    levels = [
        replace(level, correlations=np.stack([_correlations(one, horizon) for one in own.T]))
        for level, own in zip(groups.levels, sums, strict=True)
    ]
    return replace(groups, levels=levels)


def _inflation_terms(past: PastForecast) -> Floats:
    """[groups, 4, targets], summed over the steps: 1, the members' squared errors, the group's, and its
    variance if they moved as one. The last three are in units of its variance if they were independent.
    """
    membership, farthest = past.cohort.membership, presets.Groups.farthest_error
    spreads = np.where(np.isnan(past.actual), 0, deviation(past.members.quantiles, past.grid))
    scores = np.where(spreads > 0, (past.actual - past.members.mean) / spreads, 0).clip(-farthest, farthest)
    apart = membership.sum(spreads**2)
    units = np.where(apart > 0, 1 / apart, 0)
    errors = scores * spreads
    terms = [apart, membership.sum(errors**2), membership.sum(errors) ** 2, membership.sum(spreads) ** 2]
    return np.asarray((np.stack(terms, 1) * units[:, None]).sum(2))


def _correlations(terms: Floats, horizon: int) -> Floats:
    """[groups]: each one's own, shrunk towards the level's by empirical Bayes."""
    counts, member_squares, squares, most = terms
    preset, seen = presets.Groups, (most > 1.01 * counts) & (member_squares > 0)
    if not seen.any():
        return np.full(len(counts), preset.usual_correlation)
    counts, inflation, room = (
        counts[seen],
        squares[seen] / member_squares[seen],
        most[seen] / counts[seen] - 1,
    )
    inflation, weights = np.maximum(inflation, preset.least_inflation), counts / (1 + room)
    excess = np.average(inflation - 1, weights=weights)
    pooled = excess / (np.average(room, weights=weights) if excess > 0 else 1)
    expected = group_variance(np.ones_like(room), 1 + room, np.asarray(pooled))
    departures = np.log(inflation / expected)
    noises = 2 * np.sqrt(horizon) / counts  # the steps of one window are far from independent
    between = max(np.mean(departures**2 - noises), preset.least_between)
    excesses = expected * np.exp(departures * between / (between + noises)) - 1
    correlations = np.full(len(seen), pooled)
    correlations[seen] = excesses / np.where(excesses > 0, room, 1)
    return np.asarray(np.minimum(correlations, 1))


def calibrated(
    groups: Groups, pasts: list[PastForecast], found: list[Reconciliation], windows: float
) -> Groups:
    """`windows` is how many of the forecasts would be left if none overlapped."""
    if not pasts:
        return groups
    widenings = np.stack([level.widening for level in groups.levels])
    totals = [list(level.totals) for level in groups.levels]
    levels = np.concatenate([past.cohort.membership.levels for past in pasts])
    several = np.concatenate([past.cohort.membership.counts > 1 for past in pasts])
    actual = np.concatenate([past.sums.panel.targets[past.sums.rows] for past in pasts])
    for target in range(len(groups.trusts)):
        quantiles = np.concatenate(
            [past.forecast(one, target, 1.0)[1] for past, one in zip(pasts, found, strict=True)]
        )
        for place, level in enumerate(groups.levels):
            own = np.flatnonzero((levels == place) & several)
            own = own[spaced(len(own), max(presets.Groups.calibration_cells // actual.shape[1], 16))]
            if fitted := _bands(
                quantiles[own],
                actual[own, :, target],
                pasts[0].grid,
                level.totals[target],
                windows,
                len(level.ids),
            ):
                widenings[place, target], totals[place][target] = fitted
    parts = zip(groups.levels, widenings, totals, strict=True)
    return replace(groups, levels=[replace(level, widening=own, totals=sums) for level, own, sums in parts])


def _bands(
    quantiles: Floats, actual: Floats, grid: QuantileGrid, prior: Totals, windows: float, n_groups: int
) -> tuple[Floats | float, Totals] | None:
    """One level's widening and totals. None if nothing was both uncertain and seen."""
    medians, spreads = quantiles[..., grid.middle], deviation(quantiles, grid)
    if not (seen := ~np.isnan(actual) & (spreads > 1e-6 * np.abs(medians))).any():
        return None
    independent = windows * np.sqrt(n_groups)  # groups share their shocks
    units, farthest = np.where(seen, spreads, np.inf), presets.Sampling.farthest_error
    errors = np.nan_to_num((actual - medians) / units).clip(-farthest, farthest)
    parts = {"sum": (quantiles - medians[..., None]) / units[..., None]}
    outcomes = Outcomes(grid, errors, 1.0 * seen, np.full_like(errors, -np.inf), independent)
    blend = calibrate(Blend.alone("sum", parts), parts, outcomes, windows)
    return blend.widening, prior.updated(errors, blend.quantiles(parts), seen, independent)
