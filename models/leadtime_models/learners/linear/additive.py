"""A quick additive fit: ridge on numbers and shrunken means on categories, by backfitting.

It is the linear baseline, and the model of how large errors are.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leadtime_models.arrays import Floats, Integers
from leadtime_models.learners.linear.group_means import GroupMeans
from leadtime_models.learners.linear.ridge import Ridge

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
        weighted, from_categories = x.T * (weights / len(y)), np.zeros(len(y))
        ridge = Ridge(*np.linalg.eigh(weighted @ x))
        for _ in range(_ROUNDS if self.effects else 1):
            rest = y - from_categories
            cross = (weighted @ rest)[:, None]
            slopes = ridge.slopes(cross, ridge.best_penalty(cross, weights @ rest**2 / len(y), len(y)))[:, 0]
            left = y - x @ slopes
            for effects, column in zip(self.effects, codes.T, strict=True):
                from_categories -= effects[column, output]
                effects[:, output] = GroupMeans(column, left - from_categories, weights, len(effects)).table()
                from_categories += effects[column, output]
        self.slopes[columns, output] = slopes
        self.intercept[output] = y_mean - x_mean[columns] @ slopes
