"""A table in a reply: named JSON, or a file by the `Accept` header."""

import json
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import pyarrow as pa
from starlette.requests import Request
from starlette.responses import Response

from leadtime.errors import NotAcceptable
from leadtime.tables.formats import FORMATS
from leadtime.tables.formats.format import TableFormat
from leadtime.tables.http_headers import header
from leadtime.tables.iso import iso_text
from leadtime_models.notices import Notice

_WARNINGS_BYTES = 4096
_MESSAGE_CHARACTERS = 300
_JSON_RANGES = ("application/json", "application/*", "*/*")


def named_table(table: pa.Table) -> dict[str, Any]:
    """`{"columns", "data"}`, for orjson, which writes NaN as null."""
    return {"columns": table.column_names, "data": list(zip(*map(_cells, table.columns), strict=True))}


def _cells(column: pa.ChunkedArray) -> list[Any]:
    if pa.types.is_temporal(column.type):
        column = iso_text(column)
    elif pa.types.is_float32(column.type):  # by way of text, so that 0.1 stays 0.1
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    cells: list[Any] = column.to_pylist() if column.null_count else column.to_numpy().tolist()
    return cells


def reply_format(request: Request) -> TableFormat | None:
    """The file format that the caller prefers, or None for JSON."""
    return _preferred(header(request, b"accept") or "*/*")


@lru_cache(maxsize=64)
def _preferred(accept: str) -> TableFormat | None:
    writers = {name: found for found in FORMATS if found.write for name in found.media_types[:1]}
    ranges = [_media_range(part) for part in accept.lower().split(",")]
    for name, quality in sorted(ranges, key=lambda entry: (-entry[1], entry[0].count("*"))):
        if quality > 0 and name in (*_JSON_RANGES, "text/*", *writers):
            return writers.get("text/csv" if name == "text/*" else name)
    raise NotAcceptable(f"Accept must allow application/json or one of {', '.join(writers)}.")


def _media_range(part: str) -> tuple[str, float]:
    name, *parameters = (piece.strip() for piece in part.split(";"))
    try:
        return name, next((float(given[2:]) for given in parameters if given.startswith("q=")), 1.0)
    except ValueError:
        return name, 1.0


def file_reply(
    table: pa.Table, file_format: TableFormat, version: int | None = None, warnings: Sequence[Notice] = ()
) -> Response:
    assert file_format.write is not None
    headers = {"Leadtime-Warnings": warnings_header(warnings), "Vary": "Accept"}
    if version is not None:
        headers["Leadtime-Version"] = str(version)
    return Response(file_format.write(table), headers=headers, media_type=file_format.media_types[0])


def warnings_header(warnings: Sequence[Notice]) -> str:
    """As many warnings as fit, as JSON in printable ASCII. Each lists as many of its series as then fit."""

    def written(count: int, series: int) -> str:
        kept = [
            warning.model_dump()
            | {"message": warning.message[:_MESSAGE_CHARACTERS]}
            | ({} if warning.series is None else {"series": warning.series[:series]})
            for warning in warnings[:count]
        ]
        return json.dumps(kept, separators=(",", ":")).replace("\x7f", "\\u007f")

    def most(limit: int, text: Callable[[int], str]) -> int:
        return bisect_right(range(1, limit + 1), _WARNINGS_BYTES, key=lambda size: len(text(size)))

    count = most(len(warnings), lambda count: written(count, 0))
    longest = max((len(warning.series or ()) for warning in warnings), default=0)
    return written(count, most(longest, lambda series: written(count, series)))
