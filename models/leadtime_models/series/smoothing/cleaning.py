"""Filling gaps and taming outliers by what the smoother expects of them."""

from __future__ import annotations

import numpy as np

from leadtime_models.presets import SmoothingSettings
from leadtime_models.series.arrays import Floats
from leadtime_models.series.smoothing.context import Context


def fill_gaps(values: Floats, history: Context, whiten: Floats, rounds: int) -> Floats:
    """Move each gap towards its most likely value given the rest of its window, by conjugate gradients."""
    gaps = history.inside & ~history.seen
    rows = np.flatnonzero(gaps.any(1))
    if not len(rows):
        return values
    gaps, inside, filled = gaps[rows], history.inside[rows], values[rows]

    def slope(at: Floats) -> Floats:
        return np.asarray((at @ whiten * inside) @ whiten.T * gaps)

    residual = -slope(filled)
    direction, size = residual, (residual**2).sum(1, keepdims=True)
    for _ in range(rounds):
        change = slope(direction)
        length = size / ((direction * change).sum(1, keepdims=True) + 1e-12)
        filled, residual = filled + length * direction, residual - length * change
        size, before = (residual**2).sum(1, keepdims=True), size
        direction = residual + size / (before + 1e-12) * direction
    values = values.copy()
    values[rows] = filled
    return values


def tame_outliers(values: Floats, history: Context, whiten: Floats, settings: SmoothingSettings) -> Floats:
    """Pull in each value that lies far from what the rest of its window suggests for it."""
    roots = np.sqrt(np.einsum("ij,ij->i", whiten, whiten))
    degrees, back = np.maximum(history.degrees, 1)[:, None], whiten.T / roots
    # Where many windows are whole, the two products are cheaper as one.
    both = whiten @ back if len(values) > len(whiten) and history.inside.all() else None
    for _ in range(settings.outlier_rounds):
        scores = (values @ whiten * history.inside) @ back if both is None else values @ both
        sizes = np.abs(scores)
        limit = settings.outlier * sizes.sum(1, keepdims=True) / degrees
        # An outlier makes its neighbours look odd too, so only the oddest of them is moved.
        oddest = np.ones(sizes.shape, bool)
        oddest[:, 1:] = sizes[:, 1:] >= sizes[:, :-1]
        oddest[:, :-1] &= sizes[:, :-1] >= sizes[:, 1:]
        moved = np.flatnonzero(oddest & (sizes > limit))
        windows, ages = np.divmod(moved, len(whiten))
        values = values.copy()
        values[windows, ages] -= (
            np.copysign(sizes.take(moved) - limit[windows, 0], scores.take(moved)) / roots[ages]
        )
    return values
