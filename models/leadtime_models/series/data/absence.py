"""What a step with no row means, as far as the rows that are there show it."""

from __future__ import annotations

from typing import Literal

import numpy as np

from leadtime_models.arrays import Flags
from leadtime_models.notices import Notice
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.time.grid import DAY, WEEK, EvenGrid, Grid

_OFTEN_ONE = 0.05  # of the rows of the series that lack some
_MANY_ABSENT = 0.2  # of the steps; with fewer, reading them wrongly changes a forecast less
_LUMPY = 0.2  # the usual change from row to row, over the usual value; readings move less than sales
_LARGE_PANEL = 10  # series
_UNLIKELY_ROWS = 7  # so many are all absent by chance once in a thousand times


def absence_means(values: Floats, ticks: Indexes, offsets: Indexes) -> Literal["zero", "gap", "unclear"]:
    """From one target's values and their steps, by series and then time."""
    heads, counts = offsets[:-1], np.diff(offsets)
    skipped = np.diff(ticks, prepend=0) - 1
    skipped[heads] = 0
    absent = np.add.reduceat(skipped, heads)
    positive, zero, negative = (np.count_nonzero(flags) for flags in (values > 0, values == 0, values < 0))
    # A return can cancel a sale, so an export that leaves zeros out still has a few.
    if (
        not absent.any()
        or zero > min(0.1 * positive, 0.2 * absent.sum(), 2 * negative)
        or negative > positive / 4
    ):
        return "gap"
    ones = np.add.reduceat(values == 1, heads, dtype=np.int64)
    are_counts = not (values % 1 > 0).any() and ones.sum() >= 3
    if are_counts and np.average(ones / counts, weights=absent) >= _OFTEN_ONE:
        return "zero"
    changes = np.abs(np.diff(values, prepend=np.nan))
    changes[heads] = np.nan
    change, size = (np.add.reduceat(np.nan_to_num(part), heads) for part in (changes, np.abs(values)))
    lumpy = np.average(change / np.maximum(size, 1e-300), weights=absent) >= _LUMPY
    scattered = np.count_nonzero(skipped) >= max(0.1 * len(values), 5)
    many = absent.sum() >= _MANY_ABSENT * (absent.sum() + len(values))
    return "unclear" if lumpy and scattered and many else "gap"


def holes(rows: Indexes, begun: Indexes, grid: Grid) -> Flags:
    """[steps]: those that no series of a large panel has, though that time of the week usually has rows.

    `rows` and `begun` count each step's rows, and the series that have begun by then.
    """
    empty = rows == 0
    if not empty.any() or begun[-1] < _LARGE_PANEL:
        return np.zeros(len(rows), bool)
    week = _steps_a_week(grid)
    shares = np.full(-(-len(rows) // week) * week, np.nan)
    shares[: len(rows)] = rows / np.maximum(begun, 1)
    if len(rows) >= 3 * week:
        usual = np.nanmedian(shares.reshape(-1, week), axis=0)[np.arange(len(rows)) % week]
    else:
        usual = np.nanmedian(shares)
    # Rows that come in bursts, as the lines of one order do, count as fewer.
    ratios = (rows / np.maximum(usual * begun, 1))[~empty]
    spread = np.median(np.abs(np.diff(ratios))) if len(ratios) > 2 else 0.0
    stretch = np.cumsum(~empty)
    expected = np.bincount(stretch, np.minimum(usual * begun, 2 / (spread**2 + 1e-9)) * empty)[stretch]
    return np.asarray(empty & (usual > 0) & (expected >= _UNLIKELY_ROWS) & (begun >= _LARGE_PANEL))


def may_be_quiet(steps: Indexes, sale_shares: Floats) -> Flags:
    """Whether so many steps could pass with no row, among series that sell in these shares of theirs."""
    return np.asarray(steps * -np.log1p(-sale_shares).sum() < _UNLIKELY_ROWS)


def holes_notice(times: list[str | int], consequence: str) -> list[Notice]:
    more = f" and {len(times) - 3:,} more" * (len(times) > 3)
    message = (
        f"No series has a row at {', '.join(map(str, times[:3]))}{more}. "
        f"That is a closure or a hole in the export, so {consequence}."
    )
    return [Notice(code="missing_steps", message=message)] if times else []


def _steps_a_week(grid: Grid) -> int:
    if not isinstance(grid, EvenGrid) or grid.step < DAY // 1440 or WEEK % grid.step:
        return 1
    return len(grid.weekdays) * len(grid.slots) or WEEK // grid.step
