"""What known numbers explain of a target, so that no event claims it too.

A price falls on a holiday because the load does. The smoother follows the load, and would count it twice.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import spaced
from leadtime_models.series.arrays import Floats
from leadtime_models.series.effects.residuals import Residuals
from leadtime_models.series.panel import PanelColumns

_ROUNDS = 5


@dataclass(frozen=True)
class Drivers:
    slopes: dict[int, float]  # by known number, for each of its mean deviations

    @classmethod
    def fit(cls, known: PanelColumns, residuals: Residuals) -> Drivers:
        """By least absolute errors, so that the events themselves do not set the slopes."""
        cells = spaced(len(residuals.rows), presets.Events.driver_cells).astype(np.int64)
        moves = {
            column: np.nan_to_num(residuals.at(cells, _scaled(known, column, residuals)))
            for column, values in enumerate(known.numbers[residuals.rows[cells]].T)
            if len(np.unique(values[~np.isnan(values)])) > 2  # a flag's effect is sized like an event's
        }
        if not moves:
            return cls({})
        found = residuals.at(cells, residuals.adjusted())
        rows, found = np.column_stack([*moves.values()])[~np.isnan(found)], found[~np.isnan(found)]
        if len(found) < 10 * len(moves):
            return cls({})
        slopes = np.zeros(len(moves))
        for _ in range(_ROUNDS):
            errors = np.abs(found - rows @ slopes)
            noise = errors.mean() + 1e-12
            weighted = rows.T * (noise / np.maximum(errors, noise))
            inverse = np.linalg.inv(weighted @ rows + np.eye(len(moves)))
            slopes = inverse @ weighted @ found
        is_clear = np.abs(slopes) > presets.Events.driver_threshold * noise * np.sqrt(inverse.diagonal())
        return cls({column: float(slopes[place]) for place, column in enumerate(moves) if is_clear[place]})

    def effect(self, known: PanelColumns, residuals: Residuals) -> Floats | float:
        """[cells]"""
        return sum(slope * _scaled(known, column, residuals) for column, slope in self.slopes.items())


def _scaled(known: PanelColumns, column: int, residuals: Residuals) -> Floats:
    """[cells]: from its series' mean, in mean deviations. An empty one is at the mean."""
    values = known.numbers[residuals.rows, column]
    values = np.nan_to_num(values - residuals.series_means(values)[residuals.owners])
    return np.asarray(values / (residuals.series_means(np.abs(values)) + 1e-30)[residuals.owners], np.float32)
