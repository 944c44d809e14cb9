"""Learning from past forecasts how members' errors move together, and calibrating each level's bands."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leadtime_models import presets
from leadtime_models.series.arrays import Floats
from leadtime_models.series.hierarchy.distributions import deviation, group_variance
from leadtime_models.series.hierarchy.model import Groups
from leadtime_models.series.quantiles import QuantileGrid
from leadtime_models.series.scores.levels import PastForecast, Validated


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


def calibrated(groups: Groups, forecasts: list[Validated], windows: float, steps: int) -> Groups:
    """`windows` is how many of the forecasts would be left if none overlapped, and `steps` the history's.

    A level's errors are measured against its members'. What flatters both alike then cancels, so forecasts of
    the training steps count too: the few validation windows say almost nothing of a total's next errors.
    """
    if not forecasts:
        return groups
    pasts, grid, preset = [past for past, _ in forecasts], forecasts[0][0].grid, presets.Groups
    widenings = np.stack([level.widening for level in groups.levels])
    totals = [list(level.totals) for level in groups.levels]
    levels = np.concatenate([np.where(past.scored.counts > 1, past.scored.levels, -1) for past in pasts])
    actual = np.concatenate([past.sums.panel.targets[past.sums.rows] for past in pasts])
    horizon = actual.shape[1]
    reach = np.sqrt(horizon * np.arange(1, horizon + 1)) / max(steps, horizon)
    for target in range(len(groups.trusts)):
        quantiles = np.concatenate([past.forecast(one, target, 1.0)[1] for past, one in forecasts])
        members = sum(
            _errors(one.members.quantiles[:, :, target], one.actual[..., target], grid) for one in pasts
        )
        for place, level in enumerate(groups.levels):
            own, happened = quantiles[levels == place], actual[levels == place, :, target]
            medians, spreads = own[..., grid.middle], deviation(own, grid)
            if not (seen := ~np.isnan(happened) & (spreads > 1e-6 * np.abs(medians))).any():
                continue
            units, farthest = np.where(seen, spreads, np.inf), presets.Sampling.farthest_error
            scores = np.nan_to_num((happened - medians) / units).clip(-farthest, farthest)
            independent = windows * np.sqrt(len(level.ids))  # groups share their shocks
            found, expected = _errors(own, happened, grid) / (members + 1e-300)
            factor = np.clip(np.nan_to_num(found / expected, nan=1), 1 / preset.widest, preset.widest)
            factor **= independent / (independent + preset.prior_windows)
            # Errors that last are those of a trend or a level, whose changes a short history has not shown.
            # A level of many groups has shown more of them.
            caution = np.sqrt(1 + preset.caution * np.sqrt(_persistence(scores) / len(level.ids)) * reach)
            widenings[place, target] = factor * caution[:, None]
            shapes = (own - medians[..., None]) / units[..., None]
            totals[place][target] = level.totals[target].updated(scores, shapes, seen, independent)
    parts = zip(groups.levels, widenings, totals, strict=True)
    return replace(groups, levels=[replace(level, widening=own, totals=sums) for level, own, sums in parts])


def _errors(quantiles: Floats, actual: Floats, grid: QuantileGrid) -> Floats:
    """The medians' absolute errors, and what the quantiles expect of those, whatever their shape."""
    medians = quantiles[..., grid.middle]
    errors = np.abs(actual.clip(quantiles[..., 0], quantiles[..., -1]) - medians)
    signed = grid.mean * np.sign(grid.normal)
    expected = quantiles @ signed - medians * signed.sum()
    return np.array([np.nansum(errors), np.nansum(expected * ~np.isnan(errors))])


def _persistence(scores: Floats) -> float:
    """How much of an error [windows, horizon] is left a step later."""
    if scores.shape[1] == 1:
        return presets.Groups.usual_persistence
    return float(np.clip(np.mean(scores[:, 1:] * scores[:, :-1]) / (np.mean(scores**2) + 1e-30), 0, 1))
