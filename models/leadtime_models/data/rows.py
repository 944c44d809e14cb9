"""Rows on their way into a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leadtime_models.arrays import Floats, Integers
from leadtime_models.data.faults import first_fault
from leadtime_models.data.names import bind_names
from leadtime_models.data.types import ColumnType, Feature, column_type, labels
from leadtime_models.errors import InputError

_FLOAT64 = pa.float64()


class RawRows(NamedTuple):
    """Features as the caller has them, already in the model's order.

    `numbers` is [rows, features that are not categories]: NaN for empty, booleans as 0 and 1, times as
    epoch seconds. `categories` has one list of labels (None for empty) or Arrow array per category.
    """

    numbers: Floats
    categories: Sequence[Sequence[str | None] | pa.Array | pa.ChunkedArray] = ()


@dataclass(slots=True)
class Inputs:
    """Features as estimators take them. Never write to these arrays."""

    numbers: Floats  # [rows, number features] float64, unscaled, NaN for empty
    codes: Integers  # [rows, category features] int32; 0 is empty or unknown

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | Integers) -> "Inputs":
        return Inputs(self.numbers[rows], self.codes[rows])

    def within(self, sizes: Sequence[int] | Integers) -> "Inputs":
        """The same rows for a predictor that knows only codes below `sizes`: later ones become unknown."""
        return Inputs(self.numbers, self.codes * (self.codes < sizes))


def as_table(rows: Any) -> pa.Table:
    """An Arrow table as it is, or a pandas DataFrame as one. A named or dated index becomes a column."""
    if isinstance(rows, pa.Table):
        return rows
    if not hasattr(rows, "iloc"):
        raise InputError(f"Expected a pandas DataFrame or an Arrow table, not {type(rows).__name__}.")
    if rows.index.dtype.kind == "M" or any(name not in (None, *rows.columns) for name in rows.index.names):
        rows = rows.reset_index()
    columns = [_from_pandas(rows.iloc[:, place]) for place in range(rows.shape[1])]
    return pa.Table.from_arrays(columns, names=[str(name) for name in rows.columns])


def _from_pandas(column: Any) -> pa.Array:
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(f"Column {column.name!r} mixes types. Give it one type. ({error})") from error
    if pa.types.is_timestamp(array.type):
        return array.cast(pa.timestamp("us", array.type.tz), safe=False)
    return array.cast(pa.string()) if pa.types.is_large_string(array.type) else array


def to_numbers(
    column: pa.Array | pa.ChunkedArray,
    name: str,
    expected: ColumnType = "number",
    table: pa.Table | None = None,
) -> Floats:
    """A column as float64: NaN for empty, booleans as 0 and 1, times as epoch seconds.

    An error numbers the rows as the file of `table` did.
    """
    if column.type == _FLOAT64:
        return _finite(column, name, table)
    found = column_type(column.type)
    if column.null_count == len(column):
        return np.full(len(column), np.nan)
    if found == "category":
        return _finite(_spelt_numbers(labels(column), name, expected, table), name, table)
    if found == "time":
        if expected != "time":
            raise InputError(f"Column {name!r} holds times, but must hold numbers.", (name,))
        unit = pa.time64("us") if pa.types.is_time(column.type) else pa.timestamp("us")
        return to_numbers(column.cast(unit, safe=False).cast(pa.int64()), name) / 1e6
    return _finite(column.cast(pa.float64(), safe=False), name, table)


def _spelt_numbers(text: pa.Array, name: str, expected: ColumnType, table: pa.Table | None) -> pa.Array:
    spelt = pc.match_substring_regex(text, r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$")
    if spelt.false_count:
        place, row, others = first_fault(table, pc.invert(spelt))
        message = f"Column {name!r} must hold {expected}s, but row {row} is {text[place].as_py()[:80]!r}."
        raise InputError(message + others, (name, place))
    return text.cast(pa.float64())


def _finite(column: pa.Array | pa.ChunkedArray, name: str, table: pa.Table | None) -> Floats:
    values: Floats = column.to_numpy(zero_copy_only=False)
    if (infinite := np.isinf(values)).any():
        place, row, others = first_fault(table, infinite)
        raise InputError(
            f"Column {name!r} is infinite in row {row}.{others} Empty or mend the cell.", (name, place)
        )
    return values


def raw_rows(table: pa.Table, features: Sequence[Feature]) -> RawRows:
    """The features of a table, bound by name, in a matrix of their own."""
    columns, categories = feature_columns(table, features)
    numbers = np.empty((table.num_rows, len(features) - len(categories)), order="F")
    for place, column in enumerate(columns):
        numbers[:, place] = column
    return RawRows(numbers, categories)


def feature_columns(
    table: pa.Table, features: Sequence[Feature]
) -> tuple[Iterator[Floats], list[pa.ChunkedArray]]:
    """The number columns, converted one at a time as they are taken, and the category columns."""
    places = bind_names([feature.name for feature in features], table.column_names)
    bound = [(table.column(place), *feature) for feature, place in zip(features, places, strict=True)]
    numbers = (
        _finite(column, name, table)
        if pa.types.is_float32(column.type)
        else to_numbers(column, name, expected, table)
        for column, name, expected in bound
        if expected != "category"
    )
    return numbers, [column for column, _, expected in bound if expected == "category"]


def side_by_side(columns: list[Floats], rows: slice) -> Floats:
    """A stretch of some columns as one float64 matrix."""
    if not columns:
        return np.empty((rows.stop - rows.start, 0))
    return np.array([column[rows] for column in columns], np.float64).T
