"""Index arithmetic that stands in for loops over series, and quicker forms of some NumPy functions."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from leadtime_models.arrays import Flags

Floats = NDArray[Any]  # float32 where size matters; NumPy cannot type mixed arithmetic more closely
Codes = NDArray[np.int32]
Indexes = NDArray[np.int64]


def has_target(targets: Floats) -> Flags:
    """[rows], from [rows, targets]."""
    empty = np.isnan(targets)
    return ~np.asarray(empty[:, 0] if empty.shape[1] == 1 else empty.all(axis=1))


def offsets_of(lengths: Indexes | Flags) -> Indexes:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def runs(starts: Indexes, lengths: Indexes) -> Indexes:
    """Each start and the `length - 1` whole numbers after it, laid end to end."""
    offsets = offsets_of(lengths)
    numbers = np.repeat(starts - offsets[:-1], lengths)
    numbers += np.arange(offsets[-1])
    return numbers


def runs_of(matrix: Floats, starts: Indexes, length: int) -> Floats:
    """[starts, length, columns]: the rows from each start on. The nearest stands in for any outside."""
    width = matrix.shape[1]
    if not (
        matrix.flags.c_contiguous
        and starts.size
        and 0 <= starts.min() <= starts.max() <= len(matrix) - length
    ):
        return matrix.take(starts[:, None] + np.arange(length), 0, mode="clip")
    cells: Floats = sliding_window_view(matrix.ravel(), length * width)[starts * width]
    return cells.reshape(-1, length, width)


def distinct(values: Indexes) -> tuple[Indexes, Indexes]:
    """The sorted distinct values, and each value's place among them. Hashes, where np.unique sorts."""
    if (values[1:] > values[:-1]).all():
        return values, np.arange(len(values))
    low = int(values.min())
    if (span := int(values.max()) - low + 1) <= 8 * len(values):  # so few that a table of all is quicker
        shifted, present = values - low if low else values, np.zeros(span, bool)
        present[shifted] = True
        found = np.flatnonzero(present)
        if len(found) == span:
            return found + low, shifted
        ranks = np.empty(span, np.int64)
        ranks[found] = np.arange(len(found))
        return found + low, ranks.take(shifted)
    encoded = pa.array(values).dictionary_encode()
    found, places = np.unique(encoded.dictionary.to_numpy(), return_inverse=True)
    return found, places[encoded.indices.to_numpy()]


def arcsinh(values: Floats) -> Floats:
    """Exact to the rounding of 1. Without AVX-512, NumPy's own takes several times as long as this."""
    sizes, bits = np.abs(values), f"u{values.itemsize}"
    signs = values.view(bits) ^ sizes.view(bits)  # `copysign` takes as long as the root and the logarithm
    sizes.clip(0, 1e18, out=sizes)  # so that its square fits float32
    logs = np.square(sizes)
    logs += 1
    np.sqrt(logs, out=logs)
    logs += sizes
    signs |= np.log(logs, out=logs).view(bits)
    return np.asarray(signs.view(values.dtype))


def sinh(values: Floats) -> Floats:
    """As `arcsinh`."""
    rising = np.exp(values)
    rising -= 1 / rising
    rising *= 0.5
    return np.asarray(rising)


def nan_median(values: Floats) -> Floats:
    """Along the last axis. Sorting puts NaN last, and is many times faster than `nanmedian`."""
    if values.shape[-1] == 1:
        return values[..., 0].copy()
    ordered = np.sort(values)
    if not np.isnan(ordered[..., -1]).any():
        return np.asarray(
            (ordered[..., (values.shape[-1] - 1) // 2] + ordered[..., values.shape[-1] // 2]) / 2
        )
    count = values.shape[-1] - np.isnan(ordered).sum(-1, keepdims=True)
    lower, upper = (
        np.take_along_axis(ordered, place // 2, -1) for place in (np.maximum(count - 1, 0), count)
    )
    return np.asarray((lower + upper)[..., 0] / 2)
