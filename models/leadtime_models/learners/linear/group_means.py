"""Means by category that trust each value only as far as its rows allow."""

from __future__ import annotations

import numpy as np

from leadtime_models.arrays import Floats, Integers

_FOLDS = 5


class GroupMeans:
    """A random-effects estimate: each code's mean of `values`, which average about 0, is shrunk towards 0."""

    def __init__(self, codes: Integers, values: Floats, weights: Floats, size: int) -> None:
        self._codes, self._weights, self._weighted = codes, weights, weights * values
        self._counts = np.bincount(codes, weights, size)
        self._sums = np.bincount(codes, self._weighted, size)
        means, groups = self._sums / self._counts.clip(min=1e-300), np.count_nonzero(self._counts)
        spare_rows = np.count_nonzero(weights) - groups
        within = weights @ (values - means[codes]) ** 2 / spare_rows if spare_rows else np.inf
        between = (self._counts @ means**2 - groups * within) / max(self._counts.sum(), 1e-300)
        # How many rows at 0 every group is deemed to have.
        self._prior_rows = within / between + 1e-9 if between > 0 else np.inf

    def table(self) -> Floats:
        """[codes]"""
        return self._sums / (self._counts + self._prior_rows)

    def out_of_fold(self) -> Floats:
        """[rows]: each row's group mean from other rows only, as a later row will see it."""
        codes = self._codes
        cells = codes.astype(np.int64) * _FOLDS + np.random.default_rng(0).integers(_FOLDS, size=len(codes))
        sums = self._sums[codes] - np.bincount(cells, self._weighted)[cells]
        counts = self._counts[codes] - np.bincount(cells, self._weights)[cells]
        means: Floats = sums / (counts.clip(min=0) + self._prior_rows)
        return means


def most_frequent(codes: Integers, size: int, most: int) -> Integers:
    """[codes]: 1, 2, ... for the `most` commonest known codes, in their order, and 0 for the others."""
    counts = np.bincount(codes, minlength=size)
    counts[0] = 0
    kept = np.zeros(size, bool)
    kept[np.argsort(-counts, kind="stable")[:most]] = True
    kept &= counts > 0
    return np.where(kept, kept.cumsum(), 0).astype(np.int32)
