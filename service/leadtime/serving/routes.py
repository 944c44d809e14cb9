"""Predict and evaluate."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from leadtime.budget import reserve
from leadtime.http.access import is_admin, open_to_predict_keys
from leadtime.http.examples import ACTUALS, ROWS
from leadtime.http.problems import problems
from leadtime.serving.calls import count_rows, loaded_version, run, table_version
from leadtime.serving.kept_columns import expecting, kept_columns
from leadtime.serving.paths import add_version_routes
from leadtime.serving.predicting import (
    BINARY_CELL_BYTES,
    TEXT_CELL_BYTES,
    Question,
    answer,
    explained,
    is_brief,
    is_small,
)
from leadtime.serving.quantiles import parse_levels
from leadtime.serving.replies import Predictions, json_reply, predictions_reply
from leadtime.tables import reading
from leadtime.tables.expected import expected_by_model
from leadtime.tables.openapi import TABLE_FILES, table_body
from leadtime.tables.replies import reply_format
from leadtime.tables.requests import (
    MULTIPART,
    limits_of,
    media_type_of,
    names_a_table,
    read_body,
    read_query,
    table_from_request,
    table_named,
    validated,
)
from leadtime_models import Model, RawRows, TableModel
from leadtime_models.notices import Notice
from leadtime_models.report import Evaluation

router = APIRouter(tags=["predicting"])

# At the peak of an evaluation. A series model announces the cost of its forecasts itself.
_BYTES_AN_INPUT, _BYTES_A_ROW, _BYTES_AN_ACTUAL = 24, 150, 550
_QUANTILES = {
    "name": "quantiles",
    "in": "query",
    "description": "Levels between 0 and 1, with commas between them.",
    "schema": {"type": "string", "examples": ["0.1,0.9"]},
}
_EXPLAIN = {
    "name": "explain",
    "in": "query",
    "description": "Add a base and each feature's contribution, which add up to the predictions.",
    "schema": {"type": "boolean", "default": False},
}
_KEEP = {
    "name": "keep",
    "in": "query",
    "description": "Columns of the input to copy to the reply, with commas between them, or `*` for all.",
    "schema": {"type": "array", "items": {"type": "string"}},
}


class _Explain(BaseModel):
    explain: bool


class VersionEvaluation(Evaluation):
    model: str
    version: int


@open_to_predict_keys
async def predict(request: Request) -> Response:
    """Named columns bind by name in any order, and others are ignored. Rows with no `columns` follow the
    version's `features`. `Accept` may ask for CSV, Parquet or Arrow."""
    loaded, model, reader = await table_version(request)
    limits, media_type = limits_of(request), media_type_of(request)
    file_format = reply_format(request)
    cell_bytes = BINARY_CELL_BYTES if file_format and file_format.signatures else TEXT_CELL_BYTES
    has_query = bool(request.scope["query_string"])
    levels, explain, keep = _options(request) if has_query else ((), False, ())

    def ask(rows: RawRows | pa.Table, warnings: list[Notice]) -> Question:
        kept = kept_columns(rows, keep, model.targets) if keep else None
        explanation = explained(model, rows, limits, cell_bytes) if explain else None
        reply = partial(predictions_reply, loaded, file_format, kept, explanation)
        return Question(rows, reply, levels, warnings, cell_bytes)

    if keep or media_type == MULTIPART:
        file = await table_from_request(request, expecting(reader.options.expected, keep))
        return await answer(request, model, partial(ask, file.table, file.warnings), not (keep or explain))
    reading.check_media_type(media_type)
    query = read_query(request) if has_query else None
    body = await read_body(request)
    if names_a_table(body, media_type):
        named = await table_named(request, body, replace(reader.options, query=read_query(request)))
        return await answer(request, model, partial(ask, named.table, named.warnings), not explain)
    is_plain = not explain and reader.is_text(body, media_type)
    small, brief = is_plain and is_small(body, reader), is_plain and is_brief(body, levels)
    return await answer(request, model, lambda: ask(*reader.read_body(body, media_type, query)), small, brief)


def _options(request: Request) -> tuple[Sequence[float], bool, Sequence[str]]:
    given = request.query_params
    explain = "explain" in given and validated(_Explain, {"explain": given["explain"]}, "query").explain
    levels = parse_levels(given.getlist("quantiles"), limits_of(request))
    return levels, explain, [value for value in given.getlist("keep") if value]


@open_to_predict_keys
async def evaluate(request: Request) -> Response:
    """Takes rows with their actual values. Gives the version's errors on them beside the baselines', and
    each feature's drift from training. For table and series versions alike."""
    loaded = await loaded_version(request)
    read = await table_from_request(request, replace(expected_by_model(loaded.model), positional=None))
    score = partial(loaded.model.evaluate, read.table)
    if not isinstance(loaded.model, TableModel):
        # Otherwise a `predict` key could work the stored history out from the baselines' errors.
        score = partial(score, private=not is_admin(request.scope))

    def work() -> Evaluation:
        reserve(_evaluation_bytes(loaded.model, read.table.num_rows), "Scoring these rows")
        return score()

    evaluation = await run(request, False, work)
    evaluation.warnings[:0] = read.warnings
    count_rows(request, read.table.num_rows)
    return json_reply({"model": loaded.name, "version": loaded.number, **evaluation.model_dump(mode="json")})


def _evaluation_bytes(model: Model, rows: int) -> int:
    actuals = len(model.targets) if isinstance(model, TableModel) else 0
    return rows * (_BYTES_A_ROW + _BYTES_AN_INPUT * len(model.features) + _BYTES_AN_ACTUAL * actuals)


_PREDICT_BODY = table_body(ROWS)
add_version_routes(
    router,
    "/v1/models",
    "/predict",
    predict,
    summary="Predict from a table model",
    response_model=Predictions,
    responses={200: {"content": TABLE_FILES}, **problems(404, 406, 409, 415, 422)},
    openapi_extra=_PREDICT_BODY | {"parameters": [_QUANTILES, _EXPLAIN, _KEEP, *_PREDICT_BODY["parameters"]]},
)
add_version_routes(
    router,
    "/v1/models",
    "/evaluate",
    evaluate,
    summary="Score a version on rows with actual values",
    response_model=VersionEvaluation,
    responses=problems(404, 409, 415, 422),
    openapi_extra=table_body(ACTUALS, stored=True),
)
