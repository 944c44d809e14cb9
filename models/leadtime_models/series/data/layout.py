"""What a series model remembers about its table: the grid, each column's role and each category's values."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict, Field

from leadtime_models.arrays import Flags
from leadtime_models.data.faults import first_fault
from leadtime_models.data.names import select
from leadtime_models.data.ordering import weightless_rows
from leadtime_models.data.rows import to_numbers
from leadtime_models.data.spec import DataSpec, MissingRows
from leadtime_models.data.types import ColumnType, column_type, labels, one_array
from leadtime_models.errors import InputError
from leadtime_models.series.arrays import Floats, Indexes, has_target
from leadtime_models.series.data.aggregating import Aggregation
from leadtime_models.series.data.cells import Cells
from leadtime_models.series.panel import PanelColumns
from leadtime_models.series.time.clock import Clock
from leadtime_models.series.time.grid import Grid

_LARGEST = 1e30  # forecasters work in float32, and need room for sums
_WEIGHTLESS = np.copysign(np.nan, -1)  # a gap to every model, whose sign tells that the user asked for it


class Columns(BaseModel):
    """The columns of one role."""

    model_config = ConfigDict(frozen=True)

    numbers: dict[str, ColumnType] = {}
    levels: dict[str, list[str]] = {}  # code k of a category is levels[k - 1]
    precise: bool = False  # numbers are float64, and otherwise float32

    @classmethod
    def of(cls, table: pa.Table, names: Sequence[str], categorical: Sequence[str] = ()) -> Columns:
        types = {name: column_type(table.schema.field(name).type) for name in names}
        numbers = {
            name: type_ for name, type_ in types.items() if type_ != "category" and name not in categorical
        }
        return cls(
            numbers=numbers, levels={name: _levels(table[name]) for name in names if name not in numbers}
        )

    @property
    def names(self) -> list[str]:
        return [*self.numbers, *self.levels]

    @cached_property
    def _value_sets(self) -> dict[str, pa.Array]:
        return {name: pa.array(levels, pa.string()) for name, levels in self.levels.items()}

    def blank(self, rows: int) -> Cells:
        numbers = np.full((rows, len(self.numbers)), np.nan, np.float64 if self.precise else np.float32)
        return Cells(numbers, np.zeros((rows, len(self.levels)), np.int32))

    def read(self, table: pa.Table, order: Indexes | None = None) -> Cells:
        """`order` picks and sorts the rows. A category's unseen values get the code 0, as empty cells do."""
        rows = slice(None) if order is None else order
        cells = self.blank(table.num_rows if order is None else len(order))
        chosen = select(table, self.names)
        for place, (name, type_) in enumerate(self.numbers.items()):
            cells.numbers[:, place] = read_numbers(table, chosen[name], name, type_)[rows]
        for place, (name, value_set) in enumerate(self._value_sets.items()):
            coded = one_array(chosen[name]).dictionary_encode()
            codes = pc.index_in(labels(coded.dictionary), value_set).take(coded.indices)
            cells.codes[:, place] = codes.fill_null(-1).to_numpy()[rows] + 1
        return cells

    def unseen(self, name: str, column: pa.ChunkedArray) -> list[str]:
        found = labels(one_array(column).unique()).drop_null()
        unseen: list[str] = found.filter(pc.invert(pc.is_in(found, self._value_sets[name]))).to_pylist()
        return unseen

    def check(self, cells: Cells, rows: int) -> None:
        """For cells that come from a checkpoint."""
        like = self.blank(0)
        for found, wanted in ((cells.numbers, like.numbers), (cells.codes, like.codes)):
            if found.shape != (rows, wanted.shape[1]) or found.dtype != wanted.dtype:
                raise ValueError("the stored rows do not match their columns")
        if (
            np.isinf(cells.numbers).any()
            or ((cells.codes < 0) | (cells.codes >= self.inputs(like).sizes)).any()
        ):
            raise ValueError("the stored rows hold impossible values")

    def inputs(self, cells: Cells) -> PanelColumns:
        sizes = tuple(len(levels) + 1 for levels in self.levels.values())
        return PanelColumns(cells.numbers, cells.codes, tuple(self.numbers), tuple(self.levels), sizes)


class Silences(BaseModel):
    """For each series, in steps with no sale: the run at the end of training, and the longest plausible."""

    model_config = ConfigDict(frozen=True)

    so_far: list[int]
    plausible: list[int]


class SeriesLayout(BaseModel):
    model_config = ConfigDict(frozen=True)

    clock: Clock
    grid: Grid = Field(discriminator="kind")
    seasons: tuple[int, ...]
    holidays: str | None
    horizon: int
    id_columns: list[str]
    n_series: int
    targets: Columns
    known: Columns
    past: Columns
    static: Columns
    bounds: list[tuple[float | None, float | None]]
    weight: str | None = None  # the column whose 0 makes a row's targets a gap, as in a stock-out
    signed_series: dict[str, list[int]] = {}  # for these targets, only the series of these codes go below 0
    aggregation: Aggregation | None = None
    missing_rows: MissingRows | None = None  # None in the first release, whose series never end
    silences: Silences | None = None  # where a step with no row is 0

    def read(self, role: str, table: pa.Table, order: Indexes | None) -> Cells:
        cells = self.by_step[role].read(table, order)
        if role == "targets" and (gaps := weightless_rows(table, self.weight)) is not None:
            cells.numbers[np.isnan(cells.numbers)] = np.nan  # a file's own NaN may have either sign
            cells.numbers[gaps if order is None else gaps[order]] = _WEIGHTLESS
        return cells

    def lacks_target(self, targets: Floats) -> Flags:
        """[rows]: the gaps, but for those of weight 0."""
        empty = ~has_target(targets)
        return empty if self.weight is None else empty & ~np.signbit(targets[:, 0])

    @property
    def by_step(self) -> dict[str, Columns]:
        """The roles that have a value at each step."""
        return {"targets": self.targets, "known": self.known, "past": self.past}

    @property
    def limits(self) -> tuple[tuple[float, float], ...]:
        """Each target's low and high, infinite where it has none."""
        return tuple(
            (-np.inf if low is None else low, np.inf if high is None else high) for low, high in self.bounds
        )


def roles_of(table: pa.Table, spec: DataSpec) -> dict[str, Columns]:
    """Several id columns are static inputs too, so that series share what their store or product teaches."""
    ids, features = spec.series_columns, spec.features or []
    static = [name for name in features if (len(ids) > 1 if name in ids else name in spec.static)]
    known = [name for name in spec.known_future if name not in ids]
    past = [name for name in features if name not in {*ids, *static, *known}]
    categorical = [*spec.categorical, *ids, *(name for columns in spec.groups for name in columns)]
    names = {"known": known, "past": past, "static": static}
    return {role: Columns.of(table, names[role], categorical) for role in names}


def _levels(column: pa.ChunkedArray) -> list[str]:
    levels: list[str] = labels(one_array(column).unique()).drop_null().unique().sort().to_pylist()
    return levels


def read_numbers(table: pa.Table, column: pa.ChunkedArray, name: str, type_: ColumnType = "number") -> Floats:
    values = to_numbers(column, name, type_, table)
    too_large = np.abs(values) > _LARGEST
    if too_large.any():
        place, row, others = first_fault(table, too_large)
        message = (
            f"Column {name!r} is {values[place]:g} in row {row}.{others} Rescale it to within {_LARGEST:g}."
        )
        raise InputError(message, (name, place))
    return values
