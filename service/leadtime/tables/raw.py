"""A table on its way in: as its format holds it, then typed."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field

from leadtime_models.notices import Notice


@dataclass
class RawTable:
    names: list[str]  # empty where a column has no name
    columns: list[pa.ChunkedArray]
    first_row: int | None = None  # of the data in a file of rows, where headers and notes count too
    delimiter: str | None = None  # set where every cell was text, numbers too
    kept: pa.Array | None = None  # each row's place before empty rows and notes were dropped
    shows_decimal_point: bool = False  # some column that is already parsed proves the file's decimal mark
    mixed: set[str] = field(default_factory=set)  # columns of text in which some cells were numbers
    pointed: set[str] = field(default_factory=set)  # those in which such numbers were spelt with a point
    warnings: list[Notice] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def locate(self, index: int) -> str:
        """Where the row at `index` is, in words that lead a person to it."""
        if self.first_row is None:
            return f"row {index + 1}"
        place = index if self.kept is None else self.kept[index].as_py()
        return f"row {self.first_row + place} of the file (data row {index + 1})"


@dataclass(frozen=True)
class ReadTable:
    table: pa.Table
    warnings: list[Notice] = field(default_factory=list)
    habits: dict[str, Any] = field(default_factory=dict)  # how cells were spelt, to read later files alike


class DatasetRef(BaseModel):
    """A stored dataset, in place of a table."""

    model_config = ConfigDict(extra="forbid")

    dataset: str = Field(description="The dataset's `id`.")


def shown(text: str) -> str:
    """A name or cell for a message: quoted, escaped and cut short."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
