"""A forecast as a reply."""

from typing import Any

import orjson
import pyarrow as pa
from fastapi import Response

from leadtime.serving.cache import Loaded
from leadtime.serving.replies import json_reply
from leadtime.tables.formats.format import TableFormat
from leadtime.tables.replies import file_reply, named_table
from leadtime_models.notices import Notice
from leadtime_models.series.forecasting import Forecast

_ROWS_A_CALL = 8192  # as Python objects a row takes ten times its size, and orjson holds the GIL


def forecast_reply(loaded: Loaded, file_format: TableFormat | None, forecast: Forecast) -> Response:
    if file_format:
        return file_reply(forecast.table, file_format, loaded.number, forecast.warnings)
    tables = {"forecast": forecast.table, "totals": forecast.totals}
    named = {name: _named(table) for name, table in tables.items() if table is not None}
    return named_reply(loaded, forecast.warnings, **named)


def named_reply(loaded: Loaded, warnings: list[Notice], **tables: dict[str, Any]) -> Response:
    about = {"model": loaded.name, "version": loaded.number, "revision": loaded.revision}
    return json_reply({**about, "warnings": [warning.model_dump() for warning in warnings], **tables})


def _named(table: pa.Table) -> dict[str, Any]:
    if table.num_rows <= _ROWS_A_CALL:
        return named_table(table)
    parts = (table.slice(start, _ROWS_A_CALL) for start in range(0, table.num_rows, _ROWS_A_CALL))
    written = (orjson.dumps(named_table(part)["data"])[1:-1] for part in parts)
    return {"columns": table.column_names, "data": orjson.Fragment(b"[%b]" % b",".join(written))}
