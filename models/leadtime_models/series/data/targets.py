"""What a target's own values say of it: whether it has a floor of 0, and how many digits it needs."""

from __future__ import annotations

import numpy as np

from leadtime_models.arrays import Flags
from leadtime_models.series.arrays import Floats, Indexes

_RARE = 0.01  # of a series' values; fewer negative ones than this are returns or corrections
_SIGNED_SHARE = 0.2  # of a target's series; with as many signed, the others may go below 0 too
_LEVEL_OVER_CHANGE = 1e4  # beyond this, float32 rounds by more than a thousandth of the usual change


def signed_series(values: Floats, offsets: Indexes) -> Flags:
    """[series]: those that may go below 0. `values` are by series, then time, and NaN where empty.

    Returns are rare or lie beside a pile of zeros, and come one at a time. Negative prices, frosts and
    losses are common, or come in spells.
    """
    below, heads = values < 0, offsets[:-1]
    if not below.any():
        return np.zeros(len(heads), bool)
    again = below & np.roll(below, 1)
    again[heads] = False
    negative, repeated, zero, positive = (
        np.add.reduceat(flags, heads, dtype=np.int64) for flags in (below, again, values == 0, values > 0)
    )
    count = negative + zero + positive
    common = negative > np.maximum(zero, np.maximum(_RARE * count, np.minimum(2, 0.05 * count)))
    in_spells = (repeated >= 3) & (repeated >= 0.3 * negative)
    signed: Flags = common | in_spells | ((negative >= 8) & (3 * negative > positive))
    is_signed_target = signed.mean() >= _SIGNED_SHARE or 3 * negative.sum() > positive.sum()
    return signed | bool(is_signed_target)


def needs_float64(values: Floats, offsets: Indexes) -> bool:
    """Whether some series moves too little for its size, as 1e9 ± 10 does."""
    changes, heads = np.abs(np.diff(values, prepend=np.nan)), offsets[:-1]
    changes[heads] = np.nan
    moved = changes > 0
    usual = np.add.reduceat(np.where(moved, changes, 0), heads) / np.maximum(
        np.add.reduceat(moved, heads, dtype=np.int64), 1
    )
    largest = np.fmax.reduceat(np.abs(values), heads)
    # A constant would come back rounded, which shows only where whole numbers are lost.
    return bool(np.where(usual > 0, largest > _LEVEL_OVER_CHANGE * usual, largest > 2**24).any())
