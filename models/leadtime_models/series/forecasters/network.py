"""The series network, for NumPy and torch alike. Its members run side by side along the first axis.

An encoder sums up each window. A small decoder, shared by the steps, turns that and each step's own features
into knots that are in order by construction. With its last layers at zero, it repeats the smoothing baseline.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from leadtime_models.arrays import Numeric, library_of
from leadtime_models.series.forecasters.encoders import Encoder
from leadtime_models.series.forecasters.knots import LEVELS, MIDDLE, normal_knots
from leadtime_models.series.forecasters.layers import Drop, Weights, affine, keep_all, layer, silu
from leadtime_models.series.forecasters.protocol import Floats, Indexes
from leadtime_models.series.forecasters.windows import Inputs

DECODER = 32
EMBEDDING = 8
PER_STEP = 2
MOST_EMBEDDED = 2000  # each of more values than this would be met too seldom to be learned


@dataclass(frozen=True)
class Layout:
    """Where each category's values lie in the table of embeddings, and each date's among the flags."""

    code_sizes: Indexes
    date_sizes: Indexes

    def flat(self, inputs: Inputs) -> tuple[Floats, Floats, Floats, Indexes]:
        """The network's inputs: steps, summary, recent steps and rows of the table of embeddings."""
        flags = np.zeros((*inputs.dates.shape[:2], self.date_sizes.sum()), np.float32)
        np.put_along_axis(flags, inputs.dates + np.cumsum(self.date_sizes) - self.date_sizes, 1, 2)
        codes = np.where(inputs.codes < self.code_sizes, inputs.codes, 0)
        steps = np.concatenate([inputs.steps, flags], 2)
        summary = np.concatenate([inputs.summary, flags[:, 0]], 1)
        return steps, summary, inputs.recent, codes + self.first_rows

    @property
    def first_rows(self) -> Indexes:
        return np.cumsum(self.code_sizes) - self.code_sizes


def initial_weights(encoder: Encoder, layout: Layout, inputs: Inputs, random: np.random.Generator) -> Weights:
    """One member's."""
    steps, summary, recent, codes = layout.flat(inputs.take(slice(1)))
    horizon, features = steps.shape[1:]
    summary_width = summary.shape[1] + codes.shape[1] * EMBEDDING
    weights = encoder.initial_weights(summary_width, recent.shape[1:], random)
    weights["embeddings"] = np.zeros((layout.code_sizes.sum(), EMBEDDING))
    weights |= layer("shared", encoder.width, 2 * DECODER, random, gain=0.5)
    weights |= layer("each", encoder.width, horizon * PER_STEP, random)
    weights |= layer("local", features, DECODER, random, bias=False)
    weights |= layer("spread_each", PER_STEP, DECODER, random, gain=0.3, bias=False)
    weights |= layer("middle", DECODER, DECODER, random)
    weights |= layer("head", DECODER, len(LEVELS) + 1, random, gain=0, bias=encoder.head_intercept)
    weights |= layer("direct", features, 1, random, gain=0, bias=False)
    return weights


@lru_cache(maxsize=1)
def knot_constants() -> tuple[Floats, Floats]:
    """The head gives a median, a width and a gap between each two knots. These turn them into knots."""
    gaps = np.diff(normal_knots())
    logs = np.zeros((len(LEVELS) + 1, len(gaps)), np.float32)
    logs[1], logs[2:] = 1, np.eye(len(gaps))
    gap, knot = np.arange(len(gaps))[:, None], np.arange(len(LEVELS))
    sums = gaps[:, None] * (1.0 * (gap < knot) - (gap < MIDDLE))
    return logs, sums.astype(np.float32)


def forward(
    weights: Weights,
    encoder: Encoder,
    flat: tuple[Any, ...],
    constants: tuple[Any, Any],
    drop: Drop = keep_all,
) -> Numeric:
    """Takes `Layout.flat` with a first axis of members or 1; gives [members, windows, horizon, knots]."""
    steps, summary, recent, rows = flat
    library, members = library_of(steps), len(weights["embeddings"])
    windows, horizon = steps.shape[1:3]
    embedded = weights["embeddings"][library.arange(members)[:, None, None], rows].reshape(
        members, windows, -1
    )
    summary = library.concatenate(
        [library.broadcast_to(summary, (members, *summary.shape[1:])), embedded], -1
    )
    encoded = encoder.encode(
        weights, summary, library.broadcast_to(recent, (members, *recent.shape[1:])), drop
    )

    cells = steps.reshape(len(steps), windows * horizon, -1)
    each = affine(weights, "each", encoded).reshape(members, windows * horizon, PER_STEP)
    local = affine(weights, "local", cells) + affine(weights, "spread_each", each)
    shared = affine(weights, "shared", encoded)[:, :, None]
    local = local.reshape(members, windows, horizon, DECODER)
    hidden = silu(local * (1 + shared[..., :DECODER]) + shared[..., DECODER:]).reshape(members, -1, DECODER)
    head = affine(weights, "head", hidden + silu(affine(weights, "middle", hidden)))

    logs, sums = constants
    median = head[..., :1] + 0.3 * affine(weights, "direct", cells)
    knots = median + library.exp((head @ logs).clip(-8, 4)) @ sums
    return knots.reshape(members, windows, horizon, len(LEVELS))


@dataclass(frozen=True)
class Network:
    encoder: Encoder
    layout: Layout
    weights: Weights

    def knots(self, inputs: Inputs) -> Floats:
        """[windows, horizon, knots]: the members' mean."""
        return self.knots_of_flat(self.layout.flat(inputs))

    def knots_of_flat(self, flat: tuple[Floats, ...]) -> Floats:
        flat = tuple(array[None] for array in flat)
        return np.asarray(forward(self.weights, self.encoder, flat, knot_constants()).mean(0))

    def joined(self, other: Network) -> Network:
        weights = {name: np.concatenate([mine, other.weights[name]]) for name, mine in self.weights.items()}
        return Network(self.encoder, self.layout, weights)

    @property
    def n_parameters(self) -> int:
        return sum(array.size for array in self.weights.values())
