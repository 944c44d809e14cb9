"""MLflow's scoring call, for clients that were written against `mlflow models serve`."""

from functools import partial
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from leadtime.budget import reserve
from leadtime.http.access import open_to_predict_keys
from leadtime.http.examples import ROWS
from leadtime.http.problems import MEDIA_TYPE, describe_error, problems
from leadtime.limits import Limits
from leadtime.serving.cache import Loaded
from leadtime.serving.calls import table_version
from leadtime.serving.paths import add_version_routes
from leadtime.serving.predicting import Question, answer, is_small
from leadtime.serving.replies import json_array, json_reply
from leadtime.tables import reading
from leadtime.tables.json_tables import check_records
from leadtime.tables.json_text import nan_as_null
from leadtime.tables.openapi import JsonTable, inline_schema
from leadtime.tables.replies import warnings_header
from leadtime.tables.requests import limits_of, media_type_of, read_body, read_query
from leadtime_models.errors import InputError, listing
from leadtime_models.table.model import Prediction

router = APIRouter(tags=["other protocols"])

_BYTES_A_ROW = 72  # an empty list, and its place in another
_FORMS = ("dataframe_split", "dataframe_records", "instances", "inputs")


class Scoring(BaseModel):
    """Exactly one of these."""

    dataframe_split: JsonTable | None = None
    dataframe_records: list[dict[str, Any]] | None = None
    instances: list[Any] | dict[str, Any] | None = Field(
        None, description="Rows, records, or columns by name."
    )
    inputs: list[Any] | dict[str, Any] | None = Field(None, description="Rows, records, or columns by name.")


class Scores(BaseModel):
    predictions: list[float] | list[list[float]] = Field(
        description="A number for each row, or with several targets a list for each row."
    )


@open_to_predict_keys
async def invocations(request: Request) -> Response:
    """Takes MLflow's JSON bodies, CSV or Parquet, and answers as MLflow does for a regressor."""
    loaded, model, reader = await table_version(request)
    media_type = media_type_of(request)
    reading.check_media_type(media_type)
    query = read_query(request) if request.scope["query_string"] else None
    body, limits = await read_body(request), limits_of(request)

    def read() -> Question:
        data = reading.decompressed(body, limits)
        data = nan_as_null(data) if reading.holds_json(data, media_type) else data
        rows, warnings = reader.read_body(data, media_type, query, partial(_table_in, limits=limits))
        return Question(rows, partial(_reply, loaded), warnings=warnings)

    try:
        return await answer(request, model, read, is_small(body, reader) and reader.is_text(body, media_type))
    except InputError as error:
        return _refusal(error)


@open_to_predict_keys
async def ping(request: Request) -> Response:
    """Loads the version, as MLflow's server has loaded its model by the time that it answers."""
    await table_version(request)
    return PlainTextResponse("\n")


def _table_in(document: Any, limits: Limits) -> Any:
    forms = [form for form in _FORMS if document.get(form) is not None] if type(document) is dict else []
    if len(forms) != 1:
        raise InputError(f"The body must be an object with exactly one of {listing(_FORMS)}.", ("body",))
    if unknown := document.keys() - {*_FORMS, "params"}:
        raise InputError(f"Unknown member {listing(sorted(unknown))} beside {forms[0]!r}.", (min(unknown),))
    if document.get("params"):
        raise InputError("This model takes no `params`. For quantiles, call `predict`.", ("params",))
    value = document[forms[0]]
    if forms[0] == "dataframe_split":
        return value
    return _from_columns(value, forms[0], limits) if type(value) is dict else {"data": value}


def _from_columns(columns: dict[str, Any], form: str, limits: Limits) -> dict[str, Any]:
    """A list for each column, or one value that stands in every row."""
    rows = max((len(cells) for cells in columns.values() if type(cells) is list), default=1)
    check_records(rows, len(columns), limits)
    reserve(rows * (_BYTES_A_ROW + 16 * len(columns)), "The table")
    lists = [cells if type(cells) is list else [cells] * rows for cells in columns.values()]
    if len(set(map(len, lists))) > 1:
        lengths = listing(f"{name}: {len(cells)}" for name, cells in zip(columns, lists, strict=True))
        raise InputError(f"The columns of {form!r} differ in length: {lengths}.", (form,))
    return {"columns": list(columns), "data": list(map(list, zip(*lists, strict=True)))}


def _reply(loaded: Loaded, prediction: Prediction) -> Response:
    values = prediction.values
    headers = {
        "Leadtime-Version": str(loaded.number),
        "Leadtime-Warnings": warnings_header(prediction.warnings),
    }
    return json_reply({"predictions": json_array(values[:, 0] if values.shape[1] == 1 else values)}, headers)


def _refusal(error: InputError) -> Response:
    """The usual problem, with the two members that MLflow's clients read."""
    problem = describe_error(error)[0]
    extra = {"error_code": "INVALID_PARAMETER_VALUE", "message": problem.detail}
    return Response(
        orjson.dumps(problem.model_dump(exclude_none=True) | extra), problem.status, None, MEDIA_TYPE
    )


_CONTENT = {
    "application/json": {"schema": inline_schema(Scoring), "example": {"dataframe_split": ROWS}},
    "text/csv": {"schema": {"type": "string", "format": "binary"}},
}
add_version_routes(
    router,
    "/v1/models",
    "/invocations",
    invocations,
    summary="Predict, as MLflow's scoring server does",
    response_model=Scores,
    responses=problems(404, 409, 415, 422),
    openapi_extra={"requestBody": {"required": True, "content": _CONTENT}},
)
add_version_routes(
    router,
    "/v1/models",
    "/ping",
    ping,
    method="GET",
    summary="Is the model ready, as MLflow's clients ask it?",
    response_class=PlainTextResponse,
    responses=problems(404, 409, 422),
)
