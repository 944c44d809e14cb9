"""How far each value lies from its neighbours, on a scale on which effects add up."""

from __future__ import annotations

import numpy as np

from leadtime_models import presets
from leadtime_models.series.arrays import Floats, Indexes, nan_median, offsets_of, runs
from leadtime_models.series.effects.effects import CLOSED
from leadtime_models.series.panel import Panel

_NEIGHBOURS = np.array([-3, -2, -1, 1, 2, 3])
_OFFSET = 0.05  # of a series' level, added before the logarithm


class Residuals:
    """One target of some series, below their `ends`, less the effects that have been put into `effects`."""

    def __init__(self, panel: Panel, target: int, series: Indexes, ends: Indexes, lags: list[int]) -> None:
        """Neighbours lie whole multiples of a lag away. With two lags, the first one's residuals are used."""
        self.series, self.lengths, self._lags = series, ends[series], lags
        self.rows = runs(panel.offsets[series], self.lengths)  # [cells]: their rows in the panel
        self.offsets = offsets_of(self.lengths)
        self.owners = np.repeat(np.arange(len(series), dtype=np.int32), self.lengths)
        self.values = panel.targets[self.rows, target]
        self.multiplies = panel.bounds[target][0] >= 0
        self.effects = np.zeros_like(self.values)
        self.driven: Floats | float = 0.0  # [cells]: what known numbers explain, on the scale of `adjusted`
        self._sparse = np.mean(self.values == 0) > 0.2
        self._levels = self.series_means(self.values)
        self.scales = np.ones(len(series))  # of each series: the unit of its effects
        if self.multiplies:
            counts = np.array_equal(self.values, self.values.round(), equal_nan=True)
            self._shifts = _OFFSET * np.abs(self._levels) + 0.5 * counts + 1e-30
        else:
            self.scales = self.series_means(np.abs(self.values - self._levels[self.owners])) + 1e-30

    def series_means(self, values: Floats) -> Floats:
        seen, heads = ~np.isnan(values), self.offsets[:-1]
        sums = np.add.reduceat(np.where(seen, values, 0), heads, dtype=np.float64)
        return np.asarray(sums / np.maximum(np.add.reduceat(seen, heads, dtype=np.int64), 1))

    def adjusted(self) -> Floats:
        """[cells]"""
        if not self.multiplies:
            return np.asarray(
                (self.values - self._levels[self.owners]) / self.scales[self.owners]
                - self.effects
                - self.driven,
                np.float32,
            )
        values = np.where(self.effects > CLOSED / 2, np.maximum(self.values, 0), np.nan) * np.exp(
            -self.effects
        )
        return np.asarray(
            np.log1p(values / self._shifts[self.owners])
            - np.log1p(np.abs(self._levels) / self._shifts)[self.owners]
            - self.driven
        )

    def at(self, cells: Indexes, adjusted: Floats) -> Floats:
        owners = self.owners[cells]
        return self._filtered(adjusted, cells, self.offsets[owners], self.offsets[owners + 1], self._lags)

    def is_amount(self, cells: Indexes, adjusted: Floats) -> bool:
        """Whether the factor at these cells clearly fades as the level rises, as that of an amount does."""
        found = self.at(cells, adjusted)
        cells, found = cells[~np.isnan(found)], found[~np.isnan(found)]
        _, owners, counts = np.unique(self.owners[cells], return_inverse=True, return_counts=True)
        sizes, levels = (
            one - (np.bincount(owners, one) / counts)[owners]
            for one in (found * np.sign(found.mean()), adjusted[cells] - found)
        )
        fading = -(sizes @ levels) / np.sqrt((sizes @ sizes) * (levels @ levels) + 1e-30)
        statistic = fading * np.sqrt((len(cells) - len(counts)) / (1 - fading**2 + 1e-9))
        preset = presets.Events
        return bool(self.multiplies and fading > preset.amount_fading and statistic > preset.amount_threshold)

    def _filtered(
        self, adjusted: Floats, cells: Indexes, low: Indexes, high: Indexes, lags: list[int]
    ) -> Floats:
        if not lags:
            return np.where((cells >= low) & (cells < high), adjusted.take(cells, mode="clip"), np.nan)
        near = cells[..., None] + lags[-1] * np.r_[0, _NEIGHBOURS]
        values = self._filtered(adjusted, near, low[..., None], high[..., None], lags[:-1])
        others = values[..., 1:]
        if self._sparse:  # the median would be 0
            return np.asarray(values[..., 0] - np.nansum(others, -1) / (~np.isnan(others)).sum(-1))
        return np.asarray(values[..., 0] - nan_median(others))
