"""Choosing events by forward selection. One counts only as far as its occurrences agree with each other."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from leadtime_models import presets
from leadtime_models.arrays import Flags, spaced
from leadtime_models.series.arrays import Floats, Indexes, nan_median
from leadtime_models.series.effects.candidates import Candidates
from leadtime_models.series.effects.effects import Event
from leadtime_models.series.panel import Periods
from leadtime_models.series.time.grid import DAY, month_of


class Chosen(NamedTuple):
    event: Event
    shrinkage: float  # the share of its pooled effect that is believed


def select_events(candidates: Candidates, by_period: Floats, periods: Periods) -> list[Chosen]:
    """`by_period` is [periods, rows] of residuals, NaN for none: all series pooled, then some alone."""
    preset, exposures, owners = presets.Events, candidates.exposures, candidates.owners
    if periods.stops[0] - periods.starts[0] >= 28:
        exposures, owners = _by_year(candidates, periods)
    seen, centred = ~np.isnan(by_period), np.nan_to_num(by_period - nan_median(by_period.T))
    left, columns = centred, np.zeros((len(centred), 0))
    total = sparse.csr_array(
        (np.ones(len(owners)), (owners, np.arange(len(owners)))), (len(candidates.each), len(owners))
    )
    weights = exposures.power(2) @ seen
    energy, counts, roots = total @ weights + 1e-12, total @ (weights > 0.05), np.sqrt(weights) + 1e-12
    # An occurrence that the data only touch cannot show that the other was no one-off.
    fullest = np.zeros_like(energy)
    np.maximum.at(fullest, owners, weights)
    repeats = total @ np.minimum(2 * weights / (fullest[owners] + 1e-12), 1) > 1.9
    lengths, thresholds, is_holiday = (
        np.array([getattr(one, name) for one in candidates.each])
        for name in ("length", "threshold", "is_holiday")
    )
    possible = np.where((thresholds == preset.holiday_threshold)[:, None], counts > 0, repeats)
    limits = thresholds[:, None] + preset.single_series_margin * (np.arange(left.shape[1]) > 0)
    limits = limits + preset.twice_margin * ((counts < 3) & ~is_holiday[:, None])
    preference = np.where(is_holiday, preset.holiday_preference, 1) * np.where(
        thresholds == preset.date_threshold, 1, 1.1
    )
    noise = _noise((exposures @ left) / roots, weights > 0.05, lengths[owners], lengths)
    chosen: list[Chosen] = []
    while len(chosen) < preset.most_events:
        scores = exposures @ left
        sizes = total @ scores / energy
        explained = sizes**2 * energy
        disagreement = np.maximum(total @ (scores / roots) ** 2 - explained, 0)
        variances = (preset.noise_occurrences * noise + disagreement) / (
            preset.noise_occurrences + counts - 1
        )
        statistics = np.sqrt(explained / (np.maximum(variances, noise) + 1e-12))
        gains = (possible & (statistics > limits)) * explained / (noise[lengths == 1][:1] + 1e-12)
        best = int((gains.max(1) * preference).argmax())
        if not gains[best].any():
            break
        doubt = preset.shrinkage * thresholds[best] / max(statistics[best, 0], 1e-6)
        chosen.append(Chosen(candidates.each[best].event(), max(1 - doubt**2, 0)))
        # All sizes are fitted again, or a rough first choice would take many more to mend.
        columns = np.hstack([columns, (total[[best]] @ exposures).toarray().T])
        left = np.zeros_like(centred)
        for row, own in enumerate(seen.T):
            left[own, row] = (
                centred[own, row] - columns[own] @ np.linalg.lstsq(columns[own], centred[own, row])[0]
            )
        possible[best] = False
    return chosen


def unusual_part(exposures: Floats, periods: Periods) -> Floats:
    """[..., periods]. In months or quarters, the season already holds what an event does in a usual year."""
    if periods.stops[0] - periods.starts[0] < 28:
        return exposures
    same_month = np.equal.outer(*[month_of(periods.starts * DAY) % 12] * 2)
    return np.asarray(exposures - exposures @ (same_month / same_month.sum(0)))


def _by_year(candidates: Candidates, periods: Periods) -> tuple[sparse.csr_array, Indexes]:
    """An occurrence is then a year's departure from the usual."""
    exposures = np.zeros((len(candidates.each), len(periods.starts)))
    np.add.at(exposures, candidates.owners, candidates.exposures.toarray())
    unusual = sparse.coo_array(unusual_part(exposures, periods).round(9))
    years = np.unique(month_of(periods.starts * DAY) // 12, return_inverse=True)[1]
    count = int(years.max()) + 1
    cells = unusual.row * count + years[unusual.col], unusual.col
    by_year = sparse.csr_array((unusual.data, cells), (len(exposures) * count, len(years)))
    return by_year, np.repeat(np.arange(len(exposures)), count)


def _noise(scores: Floats, seen: Flags, lengths: Indexes, wanted: Indexes) -> Floats:
    """[candidates, rows]: the variance of an occurrence's score by chance. Longer ones vary more."""
    variances = np.ones((wanted.max() + 1, scores.shape[1]))
    for length in np.unique(lengths):
        own = np.flatnonzero(lengths == length)
        own = own[spaced(len(own), 2000)]
        sizes = np.where(seen[own], np.abs(scores[own]), np.nan).T
        limit = np.fmax(6 * nan_median(sizes), np.nan_to_num(sizes).mean(1))[:, None]
        variances[length] = np.nansum(np.minimum(sizes, limit) ** 2, 1) / np.maximum(seen[own].sum(0), 1)
    return np.asarray(variances[wanted])
