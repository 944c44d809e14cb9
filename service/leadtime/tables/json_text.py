"""JSON text to Python values."""

import re
from contextlib import suppress
from typing import Any

import orjson

from leadtime.budget import reserve
from leadtime.limits import Limits
from leadtime.tables import json_arrays
from leadtime.tables.scanning import occurrences
from leadtime_models.errors import InputError

_SHORT_BYTES = 4096
_TEXT_OR_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|\bNaN\b', re.DOTALL)
# What each takes once parsed: a list or an object, any other Python value, and a cell of a table.
_CONTAINER_BYTES, _VALUE_BYTES, _CELL_BYTES = 128, 64, 20


def parse_json(data: bytes, limits: Limits, rows: bool = True, numbers: bool = False) -> Any:
    """The document. With `rows`, a long table's `data` is `LongRows`. With `numbers`, a long array of
    nothing but numbers is a NumPy array."""
    limits.check_size("max_json_bytes", len(data), "The JSON's size in bytes")
    if len(data) > (_SHORT_BYTES if numbers else json_arrays.PIECE_BYTES):
        if len(data) > json_arrays.PIECE_BYTES:
            reserve(len(data) + _CELL_BYTES * occurrences(data, b","), "The table")
        envelope, aside = json_arrays.set_aside(data, rows, numbers)
        with suppress(InputError):  # the whole text gives the fault's true place
            if aside and json_arrays.put_back(document := _parse_whole(envelope, limits), aside):
                return document
    return _parse_whole(data, limits)


def _parse_whole(data: bytes, limits: Limits) -> Any:
    data = data.removeprefix(b"\xef\xbb\xbf")
    if len(data) > json_arrays.PIECE_BYTES:
        size = _CONTAINER_BYTES * _containers(data)
        reserve(2 * len(data) + _VALUE_BYTES * occurrences(data, b","), "The JSON")
        if size <= limits.max_json_bytes:
            reserve(size, "The JSON")
        elif json_arrays.is_valid(data):  # or else the parser names the fault, before it makes any value
            limits.check_size("max_json_bytes", size, "The parsed size of the JSON outside a table's rows")
    parsed = _loads(data)
    if len(data) > _SHORT_BYTES or _containers(data) > limits.max_json_depth:
        _check_depth(parsed, limits)
    return parsed


def _containers(data: bytes) -> int:
    return data.count(b"[") + data.count(b"{")


def nan_as_null(data: bytes) -> bytes:
    """Other tools' clients write an empty cell as NaN, though that is not JSON."""
    if b"N" not in data or b"NaN" not in data:  # one byte is far quicker to look for
        return data
    return _TEXT_OR_NAN.sub(lambda found: found[1] or b"null", data)


def _loads(data: bytes) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        not_finite = error.doc[error.pos : error.pos + 3] in ("NaN", "Inf")
        mend = " Write a missing number as null." if not_finite else ""
        raise InputError(f"The JSON is not valid: {error}.{mend}", ("body",)) from None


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
