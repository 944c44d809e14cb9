"""The ensemble's normalization of each row by its own level and spread.

The `level` of a target is linear in its anchors: the columns in the target's own unit, such as its lags. Its
`spread` grows with their size. Parts see the anchors relative to the level and predict (target - level) /
spread, so that one model serves large and small series, and follows a trend beyond anything it has seen.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import Flags, Floats, Integers
from leadtime_models.data.rows import Inputs


class Relative(NamedTuple):
    """Rows as the parts see them. A prediction is level + spread × the parts' output."""

    inputs: Inputs
    level: Floats  # [rows, targets]
    spread: Floats


@dataclass(frozen=True)
class Level:
    """Its `columns` are the number features, then the category means."""

    slopes: Floats  # [columns, targets]
    intercept: Floats  # [targets]
    shares: Floats  # [columns, targets]: each anchor's share in the size
    floor: Floats  # [targets]: added to the size, so that it is never 0
    power: Floats  # spread = unit × size ** power
    unit: Floats
    unanchored_spread: Floats  # [targets]: for a row whose anchors are all empty
    fill: Floats  # [columns]: medians

    def __call__(self, columns: Floats) -> tuple[Floats, Floats, Floats]:
        """The level, the spread and the size, from finite columns."""
        size = abs(columns) @ self.shares + self.floor
        return columns @ self.slopes + self.intercept, self.unit * size**self.power, size

    def unanchored(self, columns: Floats) -> Flags:
        """[rows, targets]: the target has anchors, and they are all empty."""
        unanchored: Flags = (~np.isnan(columns) @ self.shares == 0) & self.shares.any(0)
        return unanchored

    def filled(self, columns: Floats) -> Floats:
        """An empty anchor takes the mean of its row's other anchors, and any other cell its median."""
        gaps = np.isnan(columns)
        present = ~gaps @ self.shares
        means = np.where(gaps, 0, columns) @ self.shares / present.clip(min=1e-9)
        owner = self.shares.argmax(1)
        usable = (present[:, owner] > 0) & self.shares.any(1)
        return np.where(gaps, np.where(usable, means[:, owner], self.fill), columns)


@dataclass(frozen=True)
class Normalizer:
    level: Level
    starts: Integers  # [categories]: where each category's codes start in `places`
    places: Integers  # each code's place among its category's commonest values, or 0
    mean_categories: Integers  # [means]: the category that each mean is by
    mean_starts: Integers  # [means]: where each starts in `means`
    means: Floats
    subtract: Integers  # [columns]: places in [0, 1, levels..., spreads..., sizes...]
    divide: Integers
    centre: Floats  # [columns + targets]
    factor: Floats
    latest_era: Floats  # [0 or 1]: that of every row to come, if the parts take one; NaN if it is no help
    multiplies: bool  # the parts predict a ratio to the level, for losses that need a positive prediction
    largest_number: float = presets.LARGEST_NUMBER
    largest_input: float = presets.LARGEST_INPUT

    def __call__(self, inputs: Inputs, means: Floats | None = None) -> Relative:
        """Training rows bring their own `means`, which must not hold their own targets."""
        numbers, level, spread = self.unscaled(self.columns(inputs, means))
        numbers -= self.centre
        numbers *= self.factor
        if len(self.latest_era):
            numbers = np.concatenate([numbers, self.latest_era[None].repeat(len(numbers), 0)], 1)
        scaled = numbers.clip(-self.largest_input, self.largest_input).astype(np.float32)
        if self.multiplies:
            level, spread = np.zeros_like(level), np.maximum(level, self.level.floor)
        codes = self.places.take(inputs.codes + self.starts) if len(self.starts) else inputs.codes
        return Relative(Inputs(scaled, codes), level, spread)

    def features_of(self, columns: Flags) -> Integers:
        """The places of some of the level's columns among the numbers and then the categories."""
        numbers = len(columns) - len(self.mean_categories)
        places: Integers = np.r_[np.arange(numbers), numbers + self.mean_categories][columns]
        return places

    def columns(self, inputs: Inputs, means: Floats | None = None) -> Floats:
        if not len(self.mean_starts):
            return inputs.numbers
        if means is None:
            means = self.means.take(inputs.codes.take(self.mean_categories, 1) + self.mean_starts)
        return np.concatenate([inputs.numbers, means], 1)

    def unscaled(self, columns: Floats) -> tuple[Floats, Floats, Floats]:
        """The parts' numbers (the columns, then a measure of each level), the level and the spread."""
        flat = columns.ravel("K")
        if flat.dot(flat) < self.largest_number**2:  # one pass finds both gaps and extremes
            level, spread, size = self.level(columns)
        else:
            columns = columns.clip(-self.largest_number, self.largest_number)
            level, spread, size = self.level(self.level.filled(columns))
            spread = np.where(self.level.unanchored(columns), self.level.unanchored_spread, spread)
        constants = np.zeros((len(columns), 2))
        constants[:, 1] = 1
        references = np.concatenate([constants, level, spread, size], 1)
        relative = (columns - references.take(self.subtract, 1)) / references.take(self.divide, 1)
        return np.concatenate([relative, np.arcsinh(level / self.level.floor)], 1), level, spread
