"""A quick additive fit: ridge on numbers, and shrunken means on categories.

It is the linear baseline, and the model of how large errors are.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leadtime_models.arrays import Floats, Integers

_PENALTIES = np.logspace(-7, 2, 19)
_ROUNDS = 6


@dataclass(frozen=True)
class Additive:
    intercept: Floats  # [outputs]
    slopes: Floats  # [columns, outputs]
    effects: list[Floats]  # for each category, [codes, outputs]

    def __call__(self, x: Floats, codes: Integers) -> Floats:
        total = x @ self.slopes + self.intercept
        for place, effects in enumerate(self.effects):
            total += effects[codes[:, place]]
        return total

    @classmethod
    def fit(
        cls, x: Floats, codes: Integers, sizes: Sequence[int], y: Floats, weights: Floats, most_columns: int
    ) -> "Additive":
        """`x` is finite and of like scales. `y` and `weights` are [rows, outputs]; a gap has weight 0."""
        fitted = cls(
            np.zeros(y.shape[1]),
            np.zeros((x.shape[1], y.shape[1])),
            [np.zeros((size, y.shape[1])) for size in sizes],
        )
        for output in range(y.shape[1]):
            seen = np.flatnonzero(weights[:, output])
            if len(seen):
                fitted._fit_output(
                    output, x[seen], codes[seen], y[seen, output], weights[seen, output], most_columns
                )
        return fitted

    def _fit_output(
        self, output: int, x: Floats, codes: Integers, y: Floats, weights: Floats, most: int
    ) -> None:
        weights = weights / weights.mean()
        x_mean, y_mean = weights @ x / len(y), weights @ y / len(y)
        x, y = x - x_mean, y - y_mean
        columns = np.arange(x.shape[1])
        if x.shape[1] > most:
            columns = np.argsort(-abs((weights * y) @ x) / (np.linalg.norm(x, axis=0) + 1e-12))[:most]
            x = x[:, columns]
        ridge, from_categories = _Ridge(x, weights), np.zeros(len(y))
        for _ in range(_ROUNDS if self.effects else 1):
            slopes = ridge.solve(y - from_categories)
            left = y - x @ slopes
            for effects, column in zip(self.effects, codes.T, strict=True):
                from_categories -= effects[column, output]
                effects[:, output] = _shrunken_means(column, len(effects), left - from_categories, weights)
                from_categories += effects[column, output]
        self.slopes[columns, output] = slopes
        self.intercept[output] = y_mean - x_mean[columns] @ slopes


class _Ridge:
    """Ridge regression on centred columns, with the penalty chosen by generalised cross-validation."""

    def __init__(self, x: Floats, weights: Floats) -> None:
        self._root = np.sqrt(weights)
        self._x = x * self._root[:, None]
        values, self._vectors = np.linalg.eigh(self._x.T @ self._x)
        self._values = values.clip(min=0)

    def solve(self, y: Floats) -> Floats:
        y, count = y * self._root, len(y)
        along = self._vectors.T @ (y @ self._x)
        inverse = 1 / (self._values + count * _PENALTIES[:, None])  # [penalties, columns]
        kept = self._values * inverse
        error = (y @ y - (along**2 * inverse * (2 - kept)).sum(1)).clip(min=0)
        slopes: Floats = self._vectors @ (
            along * inverse[np.argmin(error / (count - 1 - kept.sum(1)).clip(min=1e-3) ** 2)]
        )
        return slopes


def _shrunken_means(codes: Integers, size: int, y: Floats, weights: Floats) -> Floats:
    """Each code's mean, shrunk towards 0 by as much as its spread could be chance."""
    totals, counts = np.bincount(codes, weights * y, size), np.bincount(codes, weights, size)
    groups = int(np.count_nonzero(counts))
    explained = (totals**2 / counts.clip(min=1e-300)).sum()
    within = max(float(weights @ y**2 - explained), 0.0) / max(len(y) - groups, 1)
    between = (explained - groups * within) / len(y)
    if between <= 0 or groups == len(y):
        return np.zeros(size)
    means: Floats = totals / (counts + within / between + 1e-9)
    return means
