"""JSON text to Python values. A table's long rows wait as text, to be parsed a piece at a time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson

from leadtime.limits import Limits
from leadtime.tables.json_pieces import as_array, set_aside_rows
from leadtime_models.errors import InputError

_SHORT_BYTES = 4096
_PIECE_BYTES = 2**20
_TEXT_OR_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|\bNaN\b', re.DOTALL)


@dataclass(frozen=True)
class LongRows:
    pieces: list[memoryview]
    last: list[Any]

    def batches(self) -> Iterator[list[Any]]:
        for piece in self.pieces:
            yield _loads(as_array(piece))
        yield self.last


def parse_json(data: bytes, limits: Limits) -> Any:
    limits.check_size("max_json_bytes", len(data), "The JSON's size in bytes")
    parsed = _loads(data.removeprefix(b"\xef\xbb\xbf"))
    if len(data) > _SHORT_BYTES or data.count(b"[") + data.count(b"{") > limits.max_json_depth:
        _check_depth(parsed, limits)
    return parsed


def parse_tables(data: bytes, limits: Limits) -> Any:
    """A table, or an object with tables among its members. The `data` of a long one is `LongRows`."""
    limits.check_size("max_json_bytes", len(data), "The JSON's size in bytes")
    envelope, aside = set_aside_rows(data, _PIECE_BYTES) if len(data) > _PIECE_BYTES else (data, {})
    if aside:
        with suppress(InputError):  # the whole text gives the fault's true place
            document = parse_json(envelope, limits)
            for table in (document, *document.values()) if type(document) is dict else ():
                rows = table.get("data") if type(table) is dict else None
                if type(rows) is list and rows and type(rows[0]) is int and rows[0] in aside:
                    table["data"] = LongRows(aside.pop(rows[0]), rows[1:])
            if not aside:  # rows are left over if they were no table's
                return document
    return parse_json(data, limits)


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
