"""The annual profile of daily series, from week-to-week changes: a shock or a new level spoils only two.

Beside one yearly wave, it is smoothed and shrunk as far as each year is predicted best by the other years.
"""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import fdtrc

from leadtime_models import presets
from leadtime_models.arrays import spaced
from leadtime_models.series.arrays import Floats, Indexes, nan_median
from leadtime_models.series.effects.effects import DAYS_A_YEAR, WEEKS
from leadtime_models.series.effects.residuals import Residuals


def annual_profiles(residuals: Residuals, days: Indexes, week: int) -> Floats:
    """[1 + series, WEEKS], the pooled one first; or that alone; or [1, 0]. `days` are the cells'."""
    changes = _weekly_changes(residuals, days, week)
    seen = ~np.isnan(changes)
    pooled = np.nansum(changes, 0, keepdims=True) / seen.sum(0)
    common, own = _seasonal(pooled), _seasonal(changes - pooled) if len(changes) > 1 else None
    if common is None and own is None:
        return np.zeros((1, 0), np.float32)
    steps = np.zeros((1, WEEKS)) if common is None else common
    steps = steps if own is None else np.vstack([steps, steps + own])
    # The year must end where it began. Weeks that were never seen take up the difference, if there are any.
    free = ~seen.any((0, 1)) if not seen.any((0, 1)).all() else np.ones(WEEKS, bool)
    profiles = np.roll(np.cumsum(steps - steps.sum(1, keepdims=True) * free / free.sum(), 1), 1, 1)
    return np.asarray(profiles - profiles.mean(1, keepdims=True), np.float32)


def _weekly_changes(residuals: Residuals, days: Indexes, week: int) -> Floats:
    """[series, years, WEEKS], less each series' trend; NaN where there is none."""
    adjusted, count = residuals.adjusted(), len(residuals.series)
    changes = adjusted[week:] - adjusted[:-week]
    weeks = np.floor((days[week:] - 3.5) * (WEEKS / DAYS_A_YEAR)).astype(np.int64)
    years = min(int(np.ptp(weeks // WEEKS)) + 1, presets.Events.most_years)
    weeks -= (weeks.max() // WEEKS + 1 - years) * WEEKS
    kept = (residuals.owners[week:] == residuals.owners[:-week]) & ~np.isnan(changes) & (weeks >= 0)
    bins, size = (residuals.owners[week:] * np.int64(years * WEEKS) + weeks)[kept], count * years * WEEKS
    means = (np.bincount(bins, changes[kept], size) / np.bincount(bins, minlength=size)).reshape(
        count, years, WEEKS
    )
    usual = nan_median(np.concatenate([means, np.zeros_like(means[:, :1])], 1).swapaxes(1, 2))[:, None]
    limit = presets.Events.shock * nan_median(np.abs(means).reshape(count, -1))[:, None, None]
    # A change far from what the other years did is a shock, and says nothing of the season.
    several = (~np.isnan(means)).sum(1, keepdims=True) > 2
    middle = np.where(several, nan_median(means.swapaxes(1, 2))[:, None], usual)
    means = np.where(np.abs(means - middle) > limit, middle, means)
    trends = np.nansum(means, (1, 2), keepdims=True) / np.maximum(
        (~np.isnan(means)).sum((1, 2), keepdims=True), 1
    )
    return np.asarray(means - trends)


def _seasonal(changes: Floats) -> Floats | None:
    """[series, WEEKS]: each series' yearly wave, and what else comes back."""
    if len(changes) > presets.Events.wave_series or not (waves := np.array([*map(_wave, changes)])).any():
        return _repeating(changes)
    rest = _repeating(changes - waves[:, None])
    return waves if rest is None else waves + rest


def _wave(changes: Floats) -> Floats:
    """[WEEKS], from [years, WEEKS]. One slow wave hardly shows in a week's change, but stands out from other
    slow swings: an F-test against the neighbouring frequencies, which a random walk has as much of.
    """
    preset, weeks = presets.Events, np.flatnonzero(~np.isnan(changes))
    if len(weeks) < preset.wave_years * WEEKS or np.ptp(weeks) > 1.2 * len(weeks):
        return np.zeros(WEEKS)
    angles, values = 2 * np.pi * np.arange(WEEKS) / WEEKS, changes.ravel()[weeks]
    yearly = np.column_stack([np.cos(angles), np.sin(angles)])
    # Sines, since the noise of the first and last week does not cancel in a sum of changes.
    orders = np.arange(1, 2 * preset.wave_neighbours * len(weeks) // WEEKS + 1)
    slow = np.sin(np.pi * np.outer(weeks - weeks[0] + 0.5, orders) / (np.ptp(weeks) + 1))
    swings, design = values @ slow, slow.T @ np.column_stack([yearly[weeks % WEEKS], np.ones(len(weeks))])
    sizes = np.linalg.lstsq(design, swings)[0]
    left, degrees = np.sum((swings - design @ sizes) ** 2), len(orders) - 3
    statistic = np.sum((design[:, :2] @ sizes[:2]) ** 2) / 2 / (left / degrees + 1e-30)
    if fdtrc(2, degrees, statistic) > preset.wave_chance:
        return np.zeros(WEEKS)
    return np.asarray(yearly @ sizes[:2] * (1 - 1 / statistic))


def _repeating(changes: Floats) -> Floats | None:
    """[series, WEEKS]: the part that comes back each year, if any clearly does."""
    preset, some = presets.Events, changes[spaced(len(changes), 200)]
    seen, values = 1.0 * ~np.isnan(some), np.nan_to_num(some)
    others, counts = values.sum(1, keepdims=True) - values, seen.sum(1, keepdims=True) - seen
    overlap = (seen > 0) & (counts > 0)
    pairs = overlap.sum() - overlap.any(1).sum()
    actual, best = _smooth(values, seen, 1.0)[overlap], (0.0, 0.0, 0.0)
    for width in preset.annual_widths:
        predicted = _smooth(others, counts, width)[overlap]
        gain = float(predicted @ actual / (predicted @ predicted + 1e-30))
        explained = gain * float(predicted @ actual) / (actual @ actual + 1e-30)
        evidence = explained / max(1 - explained, 1e-6) * pairs / (2.5 * max(width, 1))
        if gain > 0 and evidence > preset.annual_evidence:
            best = max(best, (explained, min(gain, 1.15) * (1 - preset.annual_evidence / evidence), width))
    explained, gain, width = best
    if explained < preset.least_annual_share:
        return None
    return gain * _smooth(np.nansum(changes, 1), 1.0 * (~np.isnan(changes)).sum(1), width)


def _smooth(sums: Floats, counts: Floats, width: float) -> Floats:
    above, below = (gaussian_filter1d(part, width, mode="wrap") for part in (sums, counts))
    return np.asarray(above / np.maximum(below, 0.3))
