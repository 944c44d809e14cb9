"""What these routes share."""

from contextlib import suppress
from typing import Annotated, Any

import orjson
import pyarrow as pa
from fastapi import Query, Request, Response

from leadtime.actuals.data import ModelData
from leadtime.actuals.state import DataState, read_state
from leadtime.budget import in_thread, reserve
from leadtime.errors import Invalid
from leadtime.operations.streaming import json_pieces
from leadtime.tables.formats.format import TableFormat
from leadtime.tables.replies import file_reply
from leadtime_models.data.types import label

MODEL = "/v1/models/{name}"
_BYTES_A_CELL = 64  # as text, and again in the reply

Limit = Annotated[int | None, Query(ge=1, le=2**53, description="Rows to give. By default, all.")]
Offset = Annotated[int, Query(ge=0, le=2**53, description="Rows to pass over first.")]
Series = Annotated[
    list[str] | None,
    Query(max_length=10_000, description="Only this series: once for each id column. Go on for more series."),
]


async def model_data(request: Request, name: str, ref: str | int | None = None) -> ModelData:
    """By default the champion's, or the latest version's while there is no champion."""
    database = request.app.state.database

    def read() -> DataState:
        with database.read() as session:
            return read_state(session, name, ref)

    state = await in_thread(read)
    loaded = await request.app.state.predictors.as_trained(name, str(state.version.number))
    return ModelData(database, state, loaded.model)


def series_ids(given: list[str] | None, id_columns: list[str]) -> list[str] | None:
    """As `id_texts` spells them. A value may also be a JSON list of ids, or one id with commas between."""
    if not given:
        return None
    width, parts = len(id_columns), list[Any](given)
    if len(given) == 1 and given[0].startswith("["):
        with suppress(ValueError):
            parts = orjson.loads(given[0])
    if width > 1 and all(isinstance(id_, str) and id_.count(",") == width - 1 for id_ in parts):
        parts = [id_.split(",") for id_ in parts]
    parts = [label(part) for id_ in parts for part in (id_ if isinstance(id_, list) else [id_])]
    if not width or not parts or len(parts) % width:
        needed = f"once for each of {', '.join(id_columns)}" if width else "only where there are id columns"
        raise Invalid(f"Give `series` {needed}.", ("query", "series"))
    return ["\x1f".join(parts[start : start + width]) for start in range(0, len(parts), width)]


def table_reply(
    table: pa.Table, file_format: TableFormat | None, head: dict[str, object] | None = None
) -> Response:
    reserve(_BYTES_A_CELL * table.num_rows * table.num_columns, "The reply")
    if file_format:
        return file_reply(table, file_format)
    body = b"".join(json_pieces(head or {"rows": table.num_rows}, {"table": iter([table])}))
    return Response(body, media_type="application/json")
