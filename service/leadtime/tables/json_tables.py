"""Tables in JSON: named, records and positional."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import orjson
import pyarrow as pa

from leadtime.limits import Limits
from leadtime.tables.columns import type_table
from leadtime.tables.names import holds_dates
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import RawTable, ReadTable, shown
from leadtime_models.columns.types import label
from leadtime_models.errors import InputError, listing

_FORMS = '{"columns": [...], "data": [[...]]} or {"data": [{"column": value}]}'
_SHORT_BYTES = 4096
_MEMBERS = ("columns", "data", "index")
_EPOCH_MILLISECONDS = (10**11, 10**13)  # 1973 to 2286, as pandas writes an index of dates


def parse_json(data: bytes, limits: Limits) -> Any:
    limits.check_size("max_json_bytes", len(data), "The JSON's size in bytes")
    try:
        parsed = orjson.loads(data.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        mend = (
            " Write a missing number as null."
            if error.doc[error.pos : error.pos + 3] in ("NaN", "Inf")
            else ""
        )
        raise InputError(f"The JSON is not valid: {error}.{mend}", ("body",)) from None
    if len(data) > _SHORT_BYTES or data.count(b"[") + data.count(b"{") > limits.max_json_depth:
        _check_depth(parsed, limits)
    return parsed


def _check_depth(parsed: Any, limits: Limits) -> None:
    """A table's `data` is passed over: it is long, and its own checks refuse any nesting."""
    level, depth = [parsed], 0
    while level := [value for value in level if isinstance(value, dict | list)]:
        depth += 1
        if reason := limits.excess("max_json_depth", depth, "The JSON's nesting"):
            raise InputError(reason, ("body",))
        level = [
            member
            for value in level
            for member in (value if isinstance(value, list) else (v for k, v in value.items() if k != "data"))
        ]


def read_json_table(body: Any, options: ReadOptions, limits: Limits) -> ReadTable:
    options.refuse_layout_options("JSON")
    if not isinstance(body, dict) or not isinstance(body.get("data"), list):
        raise InputError(f"A table in JSON is {_FORMS}.", ("data",))
    if unknown := [member for member in body if member not in _MEMBERS]:
        raise InputError(f"A table has no member {listing(unknown)}. It is {_FORMS}.", (unknown[0],))
    rows, names = body["data"], body.get("columns")
    limits.check_shape(len(rows), 1)
    if names is None and rows and isinstance(rows[0], dict):
        names, cells = _from_records(rows, limits)
    else:
        names = _names(names, rows, options)
        cells = _from_rows(rows, names, "columns" not in body, limits)
    raw = RawTable(names, [])
    for name, column in zip(names, cells, strict=True):
        raw.columns.append(_column(name, column, options))
        if pa.types.is_string(raw.columns[-1].type) and not set(map(type, column)) <= {str, type(None)}:
            raw.mixed.add(name)
    if (index := _index_of_dates(body.get("index"), len(rows), options)) is not None:
        raw.names.insert(0, "")
        raw.columns.insert(0, index)
    return type_table(raw, options, limits)


def _names(names: Any, rows: list[Any], options: ReadOptions) -> list[str]:
    if names is None:
        if options.expected.positional is None and rows:
            raise InputError(f"The table does not name its columns. Send {_FORMS}.", ("columns",))
        return list(options.expected.positional or ())
    if not isinstance(names, list) or not all(type(name) in (str, int) for name in names):
        raise InputError("columns must be a list of names.", ("columns",))
    return [str(name) for name in names]  # pandas numbers the columns that have no name


def _from_records(rows: list[Any], limits: Limits) -> tuple[list[str], list[Sequence[Any]]]:
    if set(map(type, rows)) != {dict}:
        place = next(place for place, row in enumerate(rows) if not isinstance(row, dict))
        raise InputError(f"Row {place + 1} is not an object, as the first row is.", ("data", place))
    names = list(dict.fromkeys(chain.from_iterable(rows)))
    limits.check_shape(len(rows), len(names))
    # Records may leave cells out, so a short body can stand for a huge table.
    limits.check_size(
        "max_json_bytes", 2 * len(rows) * len(names), "The records' size with their empty cells"
    )
    return names, [[row.get(name) for row in rows] for name in names]


def _from_rows(rows: list[Any], names: list[str], positional: bool, limits: Limits) -> list[Sequence[Any]]:
    limits.check_shape(len(rows), len(names))
    for place, row in enumerate(rows):
        if type(row) is not list:
            raise InputError(f"Row {place + 1} is not a list of cells. A table is {_FORMS}.", ("data", place))
        if len(row) != len(names):
            wanted = f"this version takes {len(names)}" if positional else f"columns names {len(names)}"
            message = f"Row {place + 1} has {len(row)} cells, but {wanted}: {listing(names)}."
            raise InputError(message, ("data", place))
    return list(zip(*rows, strict=True)) if rows else [[] for _ in names]


def _column(name: str, cells: Sequence[Any], options: ReadOptions) -> pa.ChunkedArray:
    if options.expected.ignore_others and options.role(name) is None:
        return pa.chunked_array([pa.nulls(len(cells))])
    kinds = set(map(type, cells)) - {type(None)}
    if kinds & {list, dict}:
        place = next(place for place, cell in enumerate(cells) if isinstance(cell, list | dict))
        message = f"Column {shown(name)}, row {place + 1}, holds a list or an object. A cell is one value."
        raise InputError(message, ("data", place))
    if kinds == {int, float}:
        return pa.chunked_array([[cell if cell is None else float(cell) for cell in cells]], pa.float64())
    if len(kinds) <= 1:
        try:
            return pa.chunked_array([pa.array(cells)])
        except OverflowError:  # digits past int64 are an id
            pass
    return pa.chunked_array([[_spelt(cell) for cell in cells]], pa.string())


def _spelt(cell: Any) -> str | None:
    return None if cell is None else label(cell)


def _index_of_dates(index: Any, rows: int, options: ReadOptions) -> pa.ChunkedArray | None:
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
