"""Finding changes of level in a window, so that the history before each is moved to the level after it.

Steps are added one at a time while one stands out, as in Chen and Liu (1993). A shock that has passed is
a step up and a step down, so it goes too. A Gaussian process alone would take a step for a trend.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from leadtime_models.presets import SmoothingSettings
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.smoothing.context import Context


class Steps(NamedTuple):
    """Step k raises the values of age k and older."""

    whitened: Floats  # [ages, steps]
    gram: Floats  # [steps, steps]: their products

    @classmethod
    def of(cls, whiten: Floats) -> Steps:
        whitened = np.cumsum(whiten[::-1].astype(np.float64), 0)[::-1].T.copy()
        return cls(whitened.astype(np.float32), whitened.T @ whitened)


def find_shifts(
    values: Floats, context: Context, whiten: Floats, steps: Steps, settings: SmoothingSettings
) -> Floats:
    """[windows, steps]: at each age, how far the values from there back lie above the later ones."""
    errors = values @ whiten * context.inside
    scores, gram = errors @ steps.whitened, steps.gram
    degrees, energy = np.maximum(context.degrees, 1), gram.diagonal()
    allowed = (
        context.inside & (np.arange(values.shape[1]) > 0) & (degrees >= settings.fewest_for_shifts)[:, None]
    )
    # Neither large errors nor a run of tiny ones may decide what stands out.
    noise = (1.25 * np.abs(errors).sum(1) / degrees) ** 2 + settings.least_noise**2
    sizes = np.zeros(values.shape, np.float32)
    largest = (scores**2 / energy.astype(np.float32) * allowed).max(1)
    rows = np.flatnonzero(largest > settings.shift_threshold**2 * noise)
    if not len(rows):
        return sizes
    scores, left, squares = (
        scores[rows].astype(np.float64),
        np.tile(energy, (len(rows), 1)),
        (errors[rows] ** 2).sum(1),
    )
    bases = np.zeros((len(rows), settings.most_shifts, values.shape[1]))
    ages, lengths = np.zeros((2, len(rows), settings.most_shifts))
    active = np.arange(len(rows))
    for number in range(settings.most_shifts):
        own = rows[active]
        gains = (
            allowed[own]
            * (left[active] > 1e-3 * energy)
            * scores[active] ** 2
            / np.maximum(left[active], 1e-12)
        )
        age, gain = gains.argmax(1), gains.max(1)
        remaining = (squares[active] - gain) / np.maximum(degrees[own] - number, 1) + settings.least_noise**2
        stands_out = gain > settings.shift_threshold**2 * np.minimum(
            noise[own], np.maximum(remaining, 0.01 * noise[own])
        )
        active, age, gain = active[stands_out], age[stands_out], gain[stands_out]
        if not len(active):
            break
        root, earlier = np.sqrt(left[active, age]), bases[active, :number]
        basis = (gram[age] - np.einsum("wk,wks->ws", earlier[np.arange(len(age)), :, age], earlier)) / root[
            :, None
        ]
        bases[active, number], ages[active, number], lengths[active, number] = (
            basis,
            age,
            scores[active, age] / root,
        )
        scores[active] -= lengths[active, number, None] * basis
        left[active] -= basis**2
        squares[active] -= gain
    places, unused = ages.astype(int), np.eye(settings.most_shifts) * (ages == 0)[:, None]
    triangle = np.triu(np.take_along_axis(bases, places[:, None], 2)) * (ages > 0)[:, None] + unused
    sizes[rows[:, None], places] = np.linalg.solve(triangle, lengths[..., None])[..., 0]
    return sizes


def from_lasting_level(shifts: Floats, lengths: Indexes, lasting: int) -> Floats:
    """The shifts that move a history to its newest level that is believed. A newer level stays as it is.

    A level is believed once it has outlasted the window's shocks, or if the series is back where it was.
    """
    windows, ages = np.arange(len(shifts))[:, None], np.arange(shifts.shape[1])
    count = max(int(np.count_nonzero(shifts, 1).max()), 1)
    starts = np.sort(np.where(shifts != 0, ages, lengths[:, None]))[:, :count]
    starts = np.column_stack([0 * lengths, starts])  # [windows, levels]: each one's newest age
    spans = np.diff(starts, append=lengths[:, None])
    levels = np.cumsum(shifts, 1)[windows, np.minimum(starts, lengths[:, None] - 1)]
    jumps = np.diff(levels)
    is_shock = (jumps[:, 1:] * jumps[:, :-1] < 0) & (spans[:, 1:-1] < np.minimum(spans[:, 2:], spans[:, :-2]))
    believed = spans >= np.max(spans[:, 1:-1] * is_shock + 1, 1, initial=lasting)[:, None]
    is_near = np.abs(levels) < 0.25 * np.abs(levels).max(1, keepdims=True)
    believed[:, 0] |= (believed & is_near).any(1)
    moved = shifts.copy()
    moved[windows, np.minimum(starts[:, 1:2], ages[-1])] -= levels[windows, believed.argmax(1)[:, None]]
    return moved
