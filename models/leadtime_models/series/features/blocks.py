"""Features with their names, and putting them side by side."""

from __future__ import annotations

import numpy as np

from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.features.formulas import Named, squash

_SQUASHED_CELLS = 400_000

Block = tuple[list[str], Floats]  # features side by side along the last axis, and their names


def joined(blocks: list[Block], squashed: int, kept: slice | Indexes, quick: bool) -> Block:
    """At the `kept` steps. The first `squashed` features have their outliers tamed."""
    # Each feature's values lie together in memory, and a few at a time stay in the processor's cache.
    arrays = [array[:, kept].transpose(-1, *range(array.ndim - 1)) for _, array in blocks]
    gathered = np.empty((sum(map(len, arrays)), *arrays[0].shape[1:]), np.float32)
    cells = np.concatenate(arrays, out=gathered)[:squashed].reshape(-1)
    for start in range(0, len(cells), _SQUASHED_CELLS):
        cells[start : start + _SQUASHED_CELLS] = squash(cells[start : start + _SQUASHED_CELLS], quick)
    return [name for names, _ in blocks for name in names], np.moveaxis(gathered, 0, -1)


def each(named: Named) -> list[Block]:
    return [([name], feature[..., None]) for name, feature in named.items()]


def by_column(columns: list[str], by_suffix: Named) -> list[Block]:
    return [([column + suffix for column in columns], block) for suffix, block in by_suffix.items()]
