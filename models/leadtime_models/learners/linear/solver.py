"""The elastic net (Zou and Hastie 2005), by ADMM (Boyd et al. 2011).

It is solved from sums of products, so that its cost barely grows with the rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from operator import add
from typing import TypeVar

import numpy as np

from leadtime_models.arrays import Floats, Integers
from leadtime_models.learners.linear.ridge import Ridge

_PATH_LENGTH = 25
_MOST_ITERATIONS = 400
_TOLERANCE = 1e-4
_RELAXATION = 1.6  # over-relaxed ADMM needs about half the iterations
_CONSTRAINED_STEP = 0.02  # without a penalty the step would be 0, and a constraint would never bite


@dataclass(frozen=True)
class Moments:
    """Weighted sums of products of the columns [1, inputs..., targets...] over some rows."""

    products: Floats
    n_targets: int

    @classmethod
    def of(cls, x: Floats, targets: Floats, weights: Floats | None = None) -> Moments:
        """From finite `x` [rows, inputs] and `targets` [rows, targets], both scaled to about 1."""
        columns = WideRows.of(x, targets, weights).columns
        return cls(columns.T @ columns, targets.shape[1])

    def __add__(self, other: Moments) -> Moments:
        return Moments(self.products + other.products, self.n_targets)

    @property
    def weight(self) -> float:
        return float(self.products[0, 0])

    def centred(self) -> tuple[Floats, Floats]:
        """The means of [inputs..., targets...], and the covariances [inputs, targets]."""
        means, last = self.products[0, 1:] / self.weight, -self.n_targets
        return means, self.products[1:last, last:] / self.weight - np.outer(means[:last], means[last:])

    def spectrum(self) -> tuple[Floats, Floats]:
        """The eigenvalues and eigenvectors of the inputs' covariances."""
        inputs = slice(1, -self.n_targets)
        means = self.products[0, inputs] / self.weight
        return np.linalg.eigh(self.products[inputs, inputs] / self.weight - np.outer(means, means))

    def squared_errors(self, coefficients: Floats) -> Floats:
        """[penalties, targets]: the weighted sum on these rows, for coefficients as `solve` gives them."""
        last = -self.n_targets
        gram, cross = self.products[:last, :last], self.products[:last, last:]
        fitted = np.tensordot(gram, coefficients, 1)
        errors: Floats = (coefficients * (fitted - 2 * cross[:, None])).sum(0) + self.products.diagonal()[
            last:
        ]
        return errors


@dataclass(frozen=True)
class WideRows:
    """Stands for `Moments` where the rows are fewer than the columns, and so smaller than their products."""

    columns: Floats  # [rows, 1 + inputs + targets], each row times the root of its weight
    n_targets: int

    @classmethod
    def of(cls, x: Floats, targets: Floats, weights: Floats | None = None) -> WideRows:
        columns = np.column_stack([np.ones(len(x)), x, targets])
        if weights is not None:
            columns *= np.sqrt(weights)[:, None]
        return cls(columns, targets.shape[1])

    def __add__(self, other: WideRows) -> WideRows:
        return WideRows(np.vstack([self.columns, other.columns]), self.n_targets)

    @property
    def weight(self) -> float:
        return float(self.columns[:, 0] @ self.columns[:, 0])

    def centred(self) -> tuple[Floats, Floats]:
        means, deviations = self._deviations()
        return means, deviations[:, : -self.n_targets].T @ deviations[:, -self.n_targets :]

    def spectrum(self) -> tuple[Floats, Floats]:
        """One for each row. In every other direction the eigenvalue is 0."""
        vectors, roots, _ = np.linalg.svd(self._deviations()[1][:, : -self.n_targets].T, full_matrices=False)
        return roots**2, vectors

    def squared_errors(self, coefficients: Floats) -> Floats:
        fitted = np.tensordot(self.columns[:, : -self.n_targets], coefficients, 1)
        errors: Floats = ((fitted - self.columns[:, None, -self.n_targets :]) ** 2).sum(0)
        return errors

    def _deviations(self) -> tuple[Floats, Floats]:
        roots, rest = self.columns[:, 0], self.columns[:, 1:]
        means = roots @ rest / self.weight
        return means, (rest - np.outer(roots, means)) / np.sqrt(self.weight)


Sums = TypeVar("Sums", Moments, WideRows)


def solve(
    moments: Moments | WideRows, penalties: Floats, l1_ratio: float, signs: Integers | None = None
) -> Floats:
    """Coefficients [1 + inputs, penalties, targets], intercept first, for `penalties` [penalties, targets].

    Each minimises mean(error²) / 2 + penalty × (l1_ratio × |b|₁ + (1 - l1_ratio) × |b|² / 2). `signs` is
    [inputs, targets]: a slope marked 1 is never below 0, and one marked -1 never above.
    """
    means, covariances = moments.centred()
    last, flat = -moments.n_targets, penalties.ravel()
    ridge, cross = Ridge(*moments.spectrum()), np.tile(covariances, len(penalties))
    l1, l2 = flat * l1_ratio, flat * (1 - l1_ratio) + 1e-10
    if signs is not None and signs.any():
        slopes = _admm(ridge, cross, l1, l2, np.tile(signs, len(penalties)))
    else:
        slopes = _admm(ridge, cross, l1, l2, None) if l1.any() else ridge.slopes(cross, l2)
    intercepts = np.tile(means[last:], len(penalties)) - means[:last] @ slopes
    return np.vstack([intercepts, slopes]).reshape(-1, *penalties.shape)


def _admm(ridge: Ridge, cross: Floats, l1: Floats, l2: Floats, signs: Integers | None) -> Floats:
    """Every column at once: in the covariances' eigenbasis, each may have its own step size."""
    step = 5 * l1 + (1e-12 if signs is None else _CONSTRAINED_STEP)
    low, high, iterations = -l1 / step, l1 / step, _MOST_ITERATIONS
    if signs is not None:  # a forbidden sign is an infinite penalty
        low, high = np.where(signs > 0, -np.inf, low), np.where(signs < 0, np.inf, high)
        iterations *= 10
    vectors, sparse, dual = ridge.vectors, np.zeros_like(cross), np.zeros_like(cross)
    outside = step / (l2 + step) if len(ridge.values) < len(cross) else 0.0  # the pull where no row varies
    start, pull = ridge.slopes(cross, l2 + step), step / (ridge.values + l2 + step) - outside
    for _ in range(iterations):
        aim = sparse - dual
        dense = start + vectors @ (pull * (vectors.T @ aim)) + outside * aim
        moved = _RELAXATION * dense + (1 - _RELAXATION) * sparse + dual
        dual = moved.clip(low, high)
        gap, sparse = dense - sparse, moved - dual
        if abs(gap).max(initial=0) < _TOLERANCE:
            break
    return sparse


def choose_penalties(blocks: Sequence[Sums], l1_ratio: float, signs: Integers | None = None) -> Floats:
    """[1, targets]: the penalties that best predict each block of time from all the blocks before it."""
    blocks = [block for block in blocks if block.weight > 0]
    path = _path(reduce(add, blocks[:-1] or blocks), l1_ratio)
    errors = np.zeros_like(path)
    for earlier, block in zip(accumulate(blocks), blocks[1:], strict=False):
        errors += block.squared_errors(solve(earlier, path, l1_ratio, signs))
    return np.take_along_axis(path, errors.argmin(0)[None], 0)


def _path(moments: Moments | WideRows, l1_ratio: float) -> Floats:
    """[penalties, targets], from one that leaves next to nothing of any coefficient downwards."""
    strongest = abs(moments.centred()[1]).max(0, initial=1e-12)
    return np.outer(np.geomspace(1 / max(l1_ratio, 1e-3), 1e-4, _PATH_LENGTH), strongest)
