"""DataFrames and files to request bodies, and replies to DataFrames.

pandas and pyarrow are imported on first use, so that listing jobs from a terminal stays quick.
"""

from __future__ import annotations

import io
import json
import re
import sys
import traceback
import warnings
from collections.abc import Iterable, Mapping
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import httpx

from leadtime.client.errors import LeadtimeWarning
from leadtime.client.shapes import Notice

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Rows: TypeAlias = "pd.DataFrame | Path | str"
# Or what `upload` returned, a dataset's id, {"dataset": ID}, or {"source": NAME, "query": SQL}.
Table: TypeAlias = "Rows | Mapping[str, Any]"

ARROW = "application/vnd.apache.arrow.stream"
MEDIA_TYPES = {
    ".csv": "text/csv",
    ".tsv": "text/tab-separated-values",
    ".json": "application/json",
    ".parquet": "application/vnd.apache.parquet",
    ".arrow": ARROW,
    ".arrows": ARROW,
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_PIECE_BYTES = 2**20


def media_type_of(path: Path | str) -> str:
    return MEDIA_TYPES.get(Path(path).suffix.lower(), "text/csv")


def _encode(rows: Rows) -> tuple[memoryview, str]:
    """A file goes as it is, so that the service alone decides how it is read."""
    if isinstance(rows, str | Path):
        return memoryview(Path(rows).read_bytes()), media_type_of(str(rows).lower().removesuffix(".gz"))
    import pyarrow as pa

    table, sink = _as_arrow(rows), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return memoryview(sink.getvalue()), ARROW


def _as_arrow(frame: pd.DataFrame) -> pa.Table:
    """A column of mixed types goes as text, so that it is a fault only if the service uses it."""
    import pyarrow as pa

    if hasattr(frame, "iloc"):  # polars' frames and Arrow's tables pass as they are
        frame = frame.rename(columns=str)
    try:
        return pa.table(frame)
    except (pa.ArrowException, OverflowError):
        return pa.table(frame.apply(_as_text_if_mixed))


def _as_text_if_mixed(column: pd.Series[Any]) -> pd.Series[Any]:
    import pyarrow as pa

    try:
        pa.array(column)
    except (pa.ArrowException, OverflowError):
        return column.astype(object).map(_text, na_action="ignore")
    return column


def _text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def reference(table: Table | None) -> dict[str, Any] | None:
    """How the service names a table that it holds or fetches itself. None for rows that must be sent."""
    if isinstance(table, Mapping):
        return {"dataset": table["id"]} if "id" in table else dict(table)
    is_id = isinstance(table, str) and re.fullmatch("[0-9a-f]{32}", table) and not Path(table).exists()
    return {"dataset": table} if is_id else None


def table_body(table: Table, headers: Mapping[str, str] | None = None) -> dict[str, Any]:
    """httpx's arguments for a body that is one table."""
    if named := reference(table):
        return {"json": named, "headers": dict(headers or {})}
    return raw_body(*_encode(cast(Rows, table)), headers)


def raw_body(data: memoryview, media_type: str, headers: Mapping[str, str] | None = None) -> dict[str, Any]:
    """In pieces, since httpx copies all that is left of a piece after each write to the socket."""
    pieces = [data[start : start + _PIECE_BYTES] for start in range(0, len(data), _PIECE_BYTES)]
    described = {"Content-Type": media_type, "Content-Length": str(len(data))}
    return {"content": pieces, "headers": {**described, **(headers or {})}}


def spec_body(spec: Mapping[str, Any], **tables: Table | None) -> dict[str, Any]:
    """httpx's arguments for a JSON body that holds tables."""
    members, files = {name: value for name, value in spec.items() if value is not None}, {}
    for name, table in tables.items():
        if named := reference(table):
            members[name] = named
        elif table is not None:
            data, media_type = _encode(cast(Rows, table))
            files[name] = (name, io.BytesIO(data), media_type)
    return {"files": {"spec": (None, to_json(members)), **files}}


def to_json(value: Any) -> str:
    return json.dumps(value, default=_plain)


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays, pandas' indexes, and dates."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "isoformat"):
        return value.isoformat()
    raise TypeError(f"{value!r} cannot be sent as JSON.")


def frame_from_reply(response: httpx.Response) -> pd.DataFrame:
    import pyarrow as pa

    frame: pd.DataFrame = pa.ipc.open_stream(response.content).read_all().to_pandas(date_as_object=False)
    return (
        _described(frame, *_version_and_warnings(response))
        if "Leadtime-Version" in response.headers
        else frame
    )


def save_reply(response: httpx.Response, path: Path | str) -> int:
    Path(path).write_bytes(response.content)
    version, notices = _version_and_warnings(response)
    warn(notices)
    return version


def _version_and_warnings(response: httpx.Response) -> tuple[int, list[Notice]]:
    return int(response.headers["Leadtime-Version"]), json.loads(
        response.headers.get("Leadtime-Warnings", "[]")
    )


def frame_from_json(reply: Mapping[str, Any], member: str) -> pd.DataFrame:
    import pandas as pd

    frame = pd.DataFrame(reply[member]["data"], columns=reply[member]["columns"])
    return _described(frame, reply["version"], reply["warnings"])


def _described(frame: pd.DataFrame, version: int, notices: list[Notice]) -> pd.DataFrame:
    warn(notices)
    frame.attrs.update(version=version, warnings=notices)
    return frame


def warn(notices: Iterable[Notice]) -> None:
    """From the caller's own line, however deep in the client this is."""
    callers = (frame.f_globals.get("__package__") for frame, _ in traceback.walk_stack(sys._getframe()))
    stacklevel = 1 + len(list(takewhile(lambda package: package == __package__, callers)))
    for notice in notices:
        warnings.warn(LeadtimeWarning(notice["code"], notice["message"]), stacklevel=stacklevel)
