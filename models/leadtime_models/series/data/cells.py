"""Some columns' values as numbers and codes, moved about by row."""

from __future__ import annotations

from dataclasses import dataclass

from leadtime_models.series.arrays import Codes, Floats, Indexes


@dataclass(frozen=True)
class Cells:
    numbers: Floats  # [rows, number columns]; NaN is empty
    codes: Codes  # [rows, category columns]; 0 is empty or unseen

    def __getitem__(self, rows: Indexes) -> Cells:
        return Cells(self.numbers.take(rows, axis=0), self.codes.take(rows, axis=0))

    def __setitem__(self, rows: Indexes, cells: Cells) -> None:
        if self.numbers.size:
            self.numbers[rows] = cells.numbers
        if self.codes.size:
            self.codes[rows] = cells.codes

    @property
    def nbytes(self) -> int:
        return self.numbers.nbytes + self.codes.nbytes
