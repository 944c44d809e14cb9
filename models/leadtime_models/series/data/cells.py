"""Some columns' values as numbers and codes, moved about by row."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from leadtime_models.series.arrays import Codes, Floats, Indexes

_OTHER = 255


@dataclass(frozen=True)
class Counts:
    """A matrix of mostly small whole numbers, at a byte each. The others are listed beside it."""

    small: NDArray[np.uint8]  # [rows, columns]; _OTHER for the others
    other_cells: Indexes  # ascending, in the flat matrix
    others: Floats

    @classmethod
    def of(cls, numbers: Floats) -> Counts:
        with np.errstate(invalid="ignore"):
            small = numbers.astype(np.uint8)
        small[small != numbers] = _OTHER
        cells = np.flatnonzero(small == _OTHER)
        return cls(small, cells, numbers.take(cells))

    @property
    def nbytes(self) -> int:
        return self.small.nbytes + self.other_cells.nbytes + self.others.nbytes

    @property
    def whole_bytes(self) -> int:
        return self.small.size * self.others.itemsize

    def whole(self) -> Floats:
        numbers = self.small.astype(self.others.dtype)
        numbers.put(self.other_cells, self.others)
        return numbers

    def runs(self, starts: Indexes, length: int) -> Floats:
        """[starts, columns, length]"""
        small, width = _runs(self.small, length)[starts], self.small.shape[1]
        numbers = small.astype(self.others.dtype)
        run, column, step = places = np.unravel_index(np.flatnonzero(small == _OTHER), small.shape)
        numbers[places] = self.others[self.other_cells.searchsorted((starts[run] + step) * width + column)]
        return numbers

    def verify(self) -> None:
        cells = np.flatnonzero(self.small == _OTHER)
        if not np.array_equal(cells, self.other_cells) or self.others.shape != cells.shape:
            raise ValueError("the stored counts do not match their exceptions")


@dataclass(frozen=True)
class Bits:
    """A float32 matrix of nothing but 0 and 1, such as promotions, at a bit each."""

    tag = "bits"

    packed: NDArray[np.uint8]  # row after row
    rows: int
    columns: int

    @property
    def nbytes(self) -> int:
        return self.packed.nbytes

    @property
    def whole_bytes(self) -> int:
        return 4 * self.rows * self.columns

    def whole(self) -> Floats:
        return self._between(0, self.rows).astype(np.float32)

    def runs(self, starts: Indexes, length: int) -> Floats:
        """[starts, columns, length]"""
        first = int(starts.min())
        covered = self._between(first, int(starts.max()) + length)
        return np.asarray(_runs(covered, length)[starts - first], np.float32)

    def _between(self, first: int, stop: int) -> NDArray[np.uint8]:
        (byte, bit), count = divmod(first * self.columns, 8), (stop - first) * self.columns
        return np.unpackbits(self.packed[byte:], count=bit + count)[bit:].reshape(-1, self.columns)

    def verify(self) -> None:
        if min(self.rows, self.columns) < 1 or self.packed.shape != (-(-self.rows * self.columns // 8),):
            raise ValueError("the stored flags do not match their count")


@dataclass(frozen=True)
class Cells:
    held: Floats | Counts | Bits  # the numbers; packed, they are only read
    codes: Codes  # [rows, category columns]; 0 is empty or unseen

    @cached_property
    def numbers(self) -> Floats:
        """[rows, number columns]; NaN is empty."""
        return self.held if isinstance(self.held, np.ndarray) else self.held.whole()

    def __getitem__(self, rows: Indexes) -> Cells:
        # `take` would walk through the rows of a matrix with no columns too.
        numbers, codes = (
            part.take(rows, axis=0) if part.shape[1] else np.empty((*np.shape(rows), 0), part.dtype)
            for part in (self.numbers, self.codes)
        )
        return Cells(numbers, codes)

    def __setitem__(self, rows: Indexes, cells: Cells) -> None:
        if self.numbers.size:
            self.numbers[rows] = cells.numbers
        if self.codes.size:
            self.codes[rows] = cells.codes

    def copy_runs(self, starts: Indexes, source: Cells, source_starts: Indexes, length: int) -> None:
        for own, given in ((self.numbers, source.held), (self.codes, source.codes)):
            if own.size:
                _runs(own, length, writeable=True)[starts] = (
                    _runs(given, length)[source_starts]
                    if isinstance(given, np.ndarray)
                    else given.runs(source_starts, length)
                )

    def packed(self) -> Cells:
        """For storing: with its numbers as `Bits`, or as `Counts` if that halves them."""
        counts = Counts.of(self.numbers)
        if self.numbers.size and self.numbers.dtype == np.float32 and counts.small.max() <= 1:
            return Cells(Bits(np.packbits(counts.small), *counts.small.shape), self.codes)
        return Cells(counts, self.codes) if 2 * counts.nbytes < self.numbers.nbytes else self

    @property
    def nbytes(self) -> int:
        """Once `numbers` has been read."""
        held = self.held
        return (0 if isinstance(held, np.ndarray) else held.whole_bytes) + held.nbytes + self.codes.nbytes


def _runs(matrix: NDArray[Any], length: int, writeable: bool = False) -> NDArray[Any]:
    """[first row, columns, length], without a copy."""
    return sliding_window_view(matrix, length, axis=0, writeable=writeable)
