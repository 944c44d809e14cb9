"""The series network, for NumPy and torch alike. Its members run side by side along the first axis.

An encoder sums up each window. A small decoder, shared by the steps, turns that and each step's own features
into quantiles that are in order by construction, as in MQ-RNN (Wen et al. 2017). With its last layers at
zero, it stays near the smoother.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import Numeric, library_of, take_rows
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.features.formulas import unsquash
from leadtime_models.series.features.windows import WindowInputs
from leadtime_models.series.parts.network.encoders import Lean, WindowEncoder
from leadtime_models.series.parts.network.layers import (
    Drop,
    Weights,
    affine,
    by_column,
    keep_all,
    layer,
    relu,
    silu,
)
from leadtime_models.series.parts.part import Part
from leadtime_models.series.quantiles import QuantileGrid

_CHUNK_CELLS = 512_000  # windows x steps x hidden units, which stay in the processor's cache


@dataclass(frozen=True)
class CodeSizes:
    """Where each category's values lie in the table of embeddings, and each date's among the flags."""

    code_sizes: Indexes
    date_sizes: Indexes

    def flat(self, inputs: WindowInputs) -> tuple[Floats, Floats, Floats, Indexes]:
        """The network's inputs: steps, summary, recent steps and rows of the table of embeddings."""
        count, codes = inputs.steps.shape[2], np.where(inputs.codes < self.code_sizes, inputs.codes, 0)
        steps = np.empty_like(inputs.steps, shape=(*inputs.steps.shape[:2], count + self.date_sizes.sum()))
        steps[..., :count] = inputs.steps
        for column, (size, stop) in enumerate(
            zip(self.date_sizes, count + self.date_sizes.cumsum(), strict=True)
        ):
            np.equal(inputs.dates[..., column, None], np.arange(size), out=steps[..., stop - size : stop])
        summary = np.concatenate([inputs.summary, steps[:, 0, count:]], 1)
        return steps, summary, inputs.recent, codes + self.first_rows

    @property
    def first_rows(self) -> Indexes:
        return np.cumsum(self.code_sizes) - self.code_sizes


def initial_weights(
    encoder: WindowEncoder,
    sizes: CodeSizes,
    inputs: WindowInputs,
    levels: int,
    references: int,
    random: np.random.Generator,
) -> Weights:
    """One member's."""
    steps, summary, recent, codes = sizes.flat(inputs.take(slice(1)))
    (horizon, features), preset = steps.shape[1:], presets.SeriesNetwork
    decoder = presets.LeanModel.decoder_width if isinstance(encoder, Lean) else preset.decoder_width
    summary_width = summary.shape[1] + codes.shape[1] * preset.embedding_width
    weights = encoder.initial_weights(summary_width, recent.shape[1:], random)
    weights["embeddings"] = np.zeros((sizes.code_sizes.sum(), preset.embedding_width))
    weights |= layer("shared", encoder.width, 2 * decoder, random, gain=0.5)
    if horizon < presets.Sampling.most_steps:  # a thinned horizon has no fixed steps to learn weights for
        weights |= layer("each", encoder.width, horizon * preset.step_width, random)
        weights |= layer("spread_each", preset.step_width, decoder, random, gain=0.3, bias=False)
    weights |= layer("local", features, decoder, random, bias=False)
    weights |= layer("middle", decoder, decoder, random)
    weights |= layer("head", decoder, levels + 1, random, gain=0, bias=encoder.head_intercept)
    weights |= layer("gates", decoder, references, random, gain=0)
    weights["gates_bias"] += np.log(preset.reference_odds / references) / 3
    weights |= layer("direct", features, 1, random, gain=0, bias=False)
    return weights


@lru_cache(maxsize=8)
def head_constants(grid: QuantileGrid) -> tuple[Floats, Floats]:
    """These turn what the head gives (a median, a width and each gap) into quantiles."""
    gaps = np.diff(grid.normal)
    logs = np.zeros((len(grid.levels) + 1, len(gaps)), np.float32)
    logs[1], logs[2:] = 1, np.eye(len(gaps))
    gap, level = np.arange(len(gaps))[:, None], np.arange(len(grid.levels))
    sums = gaps[:, None] * (1.0 * (gap < level) - (gap < grid.middle))
    return logs, sums.astype(np.float32)


def forward(
    weights: Weights,
    encoder: WindowEncoder,
    flat: tuple[Any, ...],
    constants: tuple[Any, ...],
    widest: float,
    drop: Drop = keep_all,
) -> Numeric:
    """Takes `CodeSizes.flat` with a first axis of members or 1; gives [members, windows, horizon, levels]."""
    steps, summary, recent, rows = flat
    library, members = library_of(steps), len(weights["embeddings"])
    (windows, horizon), decoder = steps.shape[1:3], weights["middle"].shape[-1]
    table = weights["embeddings"]
    rows = rows + table.shape[1] * library.arange(members)[:, None, None]
    embedded = take_rows(table.reshape(-1, table.shape[2]), rows).reshape(members, windows, -1)
    summary = library.concatenate(
        [library.broadcast_to(summary, (members, *summary.shape[1:])), embedded], -1
    )
    encoded = encoder.encode(
        weights, summary, library.broadcast_to(recent, (members, *recent.shape[1:])), drop
    )

    cells = steps.reshape(len(steps), windows * horizon, -1).swapaxes(1, 2)
    local, bend = by_column(weights, "local", cells), relu if isinstance(encoder, Lean) else silu
    if "each" in weights:
        each = affine(weights, "each", encoded).reshape(members, windows * horizon, -1)
        local += by_column(weights, "spread_each", each.swapaxes(1, 2))
    shared = by_column(weights, "shared", encoded.swapaxes(1, 2))[..., None]
    hidden = local.reshape(members, decoder, windows, horizon) * (1 + shared[:, :decoder])
    hidden += shared[:, decoder:]
    hidden = bend(hidden).reshape(members, decoder, -1)
    hidden = hidden + bend(by_column(weights, "middle", hidden))
    head = by_column(weights, "head", hidden)

    logs, sums = constants
    median = head[:, :1] + 0.3 * by_column(weights, "direct", cells)
    if "gates" in weights:  # a weighted mean of the smoother and the references, which cannot overshoot them
        ways = unsquash(cells[:, : weights["gates"].shape[-1]].clip(-7, 7))
        odds = library.exp((3 * by_column(weights, "gates", hidden)).clip(-20, 10))
        median = 0.3 * median + ((odds * ways).sum(1) / (1 + odds.sum(1)))[:, None]
    quantiles = median + sums.T @ library.exp((logs.T @ head).clip(-8, widest))
    return quantiles.swapaxes(1, 2).reshape(members, windows, horizon, -1)


@dataclass(frozen=True)
class SeriesNetwork(Part):
    tag = "network"

    grid: QuantileGrid
    encoder: WindowEncoder
    sizes: CodeSizes
    weights: Weights
    widest: float  # the logarithm of the largest factor on a gap between quantiles

    def quantiles(self, inputs: WindowInputs) -> Floats:
        """[windows, horizon, levels]: the members' mean."""
        return self.quantiles_of_flat(self.sizes.flat(inputs))

    def quantiles_of_flat(self, flat: tuple[Floats, ...]) -> Floats:
        size = max(_CHUNK_CELLS // (flat[0].shape[1] * self.weights["middle"].shape[-1]), 1)
        constants = head_constants(self.grid)
        chunks = (
            tuple(array[None, start : start + size] for array in flat)
            for start in range(0, len(flat[0]), size)
        )
        by_member = (forward(self.weights, self.encoder, chunk, constants, self.widest) for chunk in chunks)
        return np.concatenate([each.mean(0) if len(each) > 1 else each[0] for each in by_member])

    def joined(self, other: SeriesNetwork) -> SeriesNetwork:
        weights = {name: np.concatenate([mine, other.weights[name]]) for name, mine in self.weights.items()}
        return replace(self, weights=weights)

    @property
    def n_parameters(self) -> int:
        return sum(array.size for array in self.weights.values())
