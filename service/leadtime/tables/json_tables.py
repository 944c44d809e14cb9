"""Tables in JSON: named, records and positional."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import pyarrow as pa

from leadtime.limits import Limits
from leadtime.tables.json_arrays import LongRows
from leadtime.tables.names import holds_dates
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import RawTable, ReadTable, shown
from leadtime.tables.typed import type_table
from leadtime_models.data.types import label, labels
from leadtime_models.errors import InputError, listing

_FORMS = '{"columns": [...], "data": [[...]]} or {"data": [{"column": value}]}'
_MEMBERS = ("columns", "data", "index")
_EPOCH_MILLISECONDS = (10**11, 10**13)  # 1973 to 2286, as pandas writes an index of dates

Batches = Iterable[list[Any]]


@dataclass
class _Column:
    """Gathers a column's cells, a batch of rows at a time."""

    name: str
    is_used: bool
    chunks: list[pa.Array] = field(default_factory=list)
    kinds: set[type] = field(default_factory=set)

    def add(self, cells: Sequence[Any], first_row: int) -> None:
        kinds = set(map(type, cells)) - {type(None)} if self.is_used else set()
        if kinds & {list, dict}:
            row = first_row + next(place for place, cell in enumerate(cells) if isinstance(cell, list | dict))
            message = f"Column {shown(self.name)}, row {row + 1}, holds a list or an object."
            raise InputError(f"{message} A cell is one value.", ("data", row))
        self.kinds |= kinds
        self.chunks.append(_array(cells, kinds))

    def joined(self) -> pa.ChunkedArray:
        if len(self.chunks) == 1:
            return pa.chunked_array(self.chunks)
        types = {chunk.type for chunk in self.chunks} - {pa.null()} or {pa.null()}
        if len(types) > 1 and self.kinds != {int, float}:
            return pa.chunked_array([labels(chunk) for chunk in self.chunks])
        common = types.pop() if len(types) == 1 else pa.float64()
        return pa.chunked_array([chunk.cast(common, safe=False) for chunk in self.chunks], common)


def read_json_table(body: Any, options: ReadOptions, limits: Limits) -> ReadTable:
    options.refuse_file_options("JSON")
    if not isinstance(body, dict) or not isinstance(body.get("data"), list | LongRows):
        raise InputError(f"A table in JSON is {_FORMS}.", ("data",))
    if unknown := [member for member in body if member not in _MEMBERS]:
        raise InputError(f"A table has no member {listing(unknown)}. It is {_FORMS}.", (unknown[0],))
    data, names = body["data"], body.get("columns")
    batches = data.batches() if isinstance(data, LongRows) else iter([data])
    first = next(batches)
    if names is None and first and isinstance(first[0], dict):
        columns = _from_records(chain([first], batches), options, limits)
    else:
        columns = [_new_column(name, options) for name in _names(names, first, options, limits)]
        _add_rows(columns, chain([first], batches), names is None, limits)
    raw = RawTable([column.name for column in columns], [column.joined() for column in columns])
    for column, cells in zip(columns, raw.columns, strict=True):
        if pa.types.is_string(cells.type) and column.kinds != {str}:
            raw.mixed.add(column.name)
        if column.kinds > {float}:
            raw.pointed.add(column.name)
    if raw.columns and (index := _index_of_dates(body.get("index"), raw.rows)) is not None:
        raw.names.insert(0, "")
        raw.columns.insert(0, index)
    return type_table(raw, options, limits)


def _names(names: Any, rows: list[Any], options: ReadOptions, limits: Limits) -> list[str]:
    if names is None:
        if options.expected.positional is None and rows:
            raise InputError(f"The table does not name its columns. Send {_FORMS}.", ("columns",))
        return list(options.expected.positional or ())
    if not isinstance(names, list) or not all(type(name) in (str, int) for name in names):
        raise InputError("columns must be a list of names.", ("columns",))
    limits.check_shape(0, len(names))
    return [str(name) for name in names]  # pandas numbers the columns that have no name


def _new_column(name: str, options: ReadOptions) -> _Column:
    return _Column(name, is_used=not options.expected.ignore_others or options.role(name) is not None)


def _from_records(batches: Batches, options: ReadOptions, limits: Limits) -> list[_Column]:
    columns: dict[str, _Column] = {}
    count = 0
    for rows in batches:
        if set(map(type, rows)) != {dict}:
            place = count + next(place for place, row in enumerate(rows) if not isinstance(row, dict))
            raise InputError(f"Row {place + 1} is not an object, as the first row is.", ("data", place))
        new = [name for name in dict.fromkeys(chain.from_iterable(rows)) if name not in columns]
        check_records(count + len(rows), len(columns) + len(new), limits)
        for name in new:
            columns[name] = _new_column(name, options)
            columns[name].chunks += [pa.nulls(count)] if count else []
        for name, column in columns.items():
            column.add([row.get(name) for row in rows], count)
        count += len(rows)
    return list(columns.values())


def check_records(rows: int, columns: int, limits: Limits) -> None:
    """Records may leave cells out, so a short body can stand for a huge table."""
    limits.check_shape(rows, columns)
    limits.check_size("max_json_bytes", 2 * rows * columns, "The records' size with their empty cells")


def _add_rows(columns: list[_Column], batches: Batches, positional: bool, limits: Limits) -> None:
    count, width = 0, len(columns)
    for rows in batches:
        limits.check_shape(count + len(rows), width)
        for place, row in enumerate(rows, count):
            if type(row) is not list:
                message = f"Row {place + 1} is not a list of cells. A table is {_FORMS}."
                raise InputError(message, ("data", place))
            if len(row) != width:
                wanted = f"this version takes {width}" if positional else f"columns names {width}"
                names = listing(column.name for column in columns)
                raise InputError(
                    f"Row {place + 1} has {len(row)} cells, but {wanted}: {names}.", ("data", place)
                )
        for column, cells in zip(columns, zip(*rows, strict=True), strict=False):
            column.add(cells, count)
        count += len(rows)


def _array(cells: Sequence[Any], kinds: set[type]) -> pa.Array:
    if not kinds:
        return pa.nulls(len(cells))
    if kinds == {int, float}:
        return pa.array([cell if cell is None else float(cell) for cell in cells], pa.float64())
    if len(kinds) == 1:
        with suppress(OverflowError):  # digits past int64 are an id
            return pa.array(cells)
    return pa.array([None if cell is None else label(cell) for cell in cells], pa.string())


def _index_of_dates(index: Any, rows: int) -> pa.ChunkedArray | None:
    if not isinstance(index, list) or not index:
        return None
    kinds = set(map(type, index))
    if kinds == {int} and _EPOCH_MILLISECONDS[0] <= min(index) and max(index) < _EPOCH_MILLISECONDS[1]:
        column = pa.chunked_array([index], pa.timestamp("ms"))
    elif kinds != {str} or not holds_dates(column := pa.chunked_array([index], pa.string())):
        return None
    if len(index) != rows:
        raise InputError(f"index has {len(index)} dates, but data has {rows} rows.", ("index",))
    return column
