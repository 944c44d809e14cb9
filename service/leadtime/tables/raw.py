"""A table on its way in: as its format holds it, then typed."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from leadtime_models.notices import Notice

INDEX = "index"  # the name of an unnamed first column that holds dates
CELL_BYTES = 12  # of memory, at the peak of reading
SERIAL_EPOCH, SERIAL_EPOCH_FROM_1904 = 25_569, 24_107  # 1970-01-01, as a spreadsheet's number
UNSAVED_FORMULA = "=…"
UNSAVED_FORMULA_MEND = "a formula with no saved value. Open the workbook in a spreadsheet program and save it"


@dataclass
class RawTable:
    names: list[str]  # empty where a column has no name
    columns: list[pa.ChunkedArray]
    first_row: int = 1  # of the data, in a file where titles and the header count too
    delimiter: str | None = None  # set where every cell was text, numbers too
    kept: NDArray[np.int64] | None = None  # each row's place before empty rows and notes were dropped
    shows_decimal_point: bool = False  # some column that is already parsed proves the file's decimal mark
    mixed: set[str] = field(default_factory=set)  # columns of text in which some cells were numbers
    pointed: set[str] = field(default_factory=set)  # those in which such numbers were spelt with a point
    encoding: str | None = None
    next_table_row: int | None = None  # where another table lies under this one
    serial_epoch: int | None = None  # set for a workbook
    warnings: list[Notice] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def row_number(self, index: int) -> int:
        """As a spreadsheet shows it."""
        return self.first_row + (index if self.kept is None else int(self.kept[index]))

    def numbering(self) -> NDArray[np.int64] | int:
        """Every row's number, or only the first where the rest follow on from it."""
        return self.first_row if self.kept is None else self.first_row + self.kept

    def without(self, rows: NDArray[np.bool_], what: str) -> "RawTable":
        if not rows.any():
            return self
        message = (
            f"{what} were left out: {rows.sum():,}, the first at row {self.row_number(int(rows.argmax()))}."
        )
        return replace(
            self,
            columns=[column.filter(~rows) for column in self.columns],
            kept=np.flatnonzero(~rows) if self.kept is None else self.kept[~rows],
            warnings=[*self.warnings, Notice(code="rows_skipped", message=message)],
        )


@dataclass(frozen=True)
class ReadTable:
    table: pa.Table
    warnings: list[Notice] = field(default_factory=list)
    conventions: dict[str, Any] = field(
        default_factory=dict
    )  # how cells were spelt, to read later files alike


class DatasetRef(BaseModel):
    """A stored dataset, in place of a table."""

    model_config = ConfigDict(extra="forbid")

    dataset: str = Field(description="The dataset's `id`.")


def shown(text: str) -> str:
    """A name or cell for a message: quoted, escaped and cut short."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
