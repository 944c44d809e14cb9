"""The Open Inference Protocol v2 over REST, with Triton's extension for binary tensors."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from leadtime.http import health
from leadtime.http.access import open_to_everyone, open_to_predict_keys
from leadtime.http.problems import describe_error, problems
from leadtime.limits import Limits
from leadtime.names import LATEST
from leadtime.registry.catalog import Catalog
from leadtime.serving.calls import table_version
from leadtime.serving.inference_protocol import schemas
from leadtime.serving.inference_protocol.inputs import rows_from_tensors
from leadtime.serving.inference_protocol.outputs import (
    ALL_TARGETS,
    JSON_LENGTH_HEADER,
    inference_reply,
    wanted_outputs,
)
from leadtime.serving.inference_protocol.tensors import read_tensors
from leadtime.serving.paths import add_version_routes
from leadtime.serving.predicting import Question, answer, is_small
from leadtime.serving.replies import json_reply
from leadtime.tables.json_text import nan_as_null, parse_json
from leadtime.tables.openapi import inline_schema
from leadtime.tables.reading import decompressed
from leadtime.tables.requests import limits_of, read_body
from leadtime_models.errors import InputError

router = APIRouter(tags=["other protocols"])

_DATATYPES = {"number": "FP64", "boolean": "BOOL", "category": "BYTES", "time": "BYTES"}
_EXAMPLE = {
    "inputs": [
        {"name": "price", "shape": [2], "datatype": "FP64", "data": [9.5, 10.0]},
        {"name": "promo", "shape": [2], "datatype": "INT64", "data": [1, 0]},
        {"name": "store", "shape": [2], "datatype": "BYTES", "data": ["north", "south"]},
    ]
}


@router.get("/v2", summary="Describe the server")
@open_to_predict_keys
async def server_metadata(request: Request) -> schemas.ServerMetadata:
    return schemas.ServerMetadata(
        name="leadtime", version=request.app.version, extensions=["binary_tensor_data"]
    )


@router.get("/v2/health/live", summary="Is the server running?")
@open_to_everyone
async def server_live() -> schemas.ServerLive:
    return schemas.ServerLive(live=True)


@router.get("/v2/health/ready", summary="Can the server load any model?", responses=problems(503))
@open_to_everyone
async def server_ready(request: Request) -> schemas.ServerReady:
    await health.ready(request)
    return schemas.ServerReady(live=True, ready=True)


@open_to_predict_keys
async def model_metadata(request: Request) -> Response:
    """Lists one input for each feature. One matrix of the features in this order is taken too."""
    loaded, model, _ = await table_version(request)
    return json_reply(
        {
            "name": loaded.name,
            "versions": [str(loaded.number)]
            if "ref" in request.path_params
            else _versions(request, loaded.name),
            "platform": "leadtime_safetensors",
            "inputs": [
                {"name": name, "datatype": _DATATYPES[kind], "shape": [-1]} for name, kind in model.features
            ],
            "outputs": [{"name": ALL_TARGETS, "datatype": "FP64", "shape": [-1, len(model.targets)]}],
        }
    )


def _versions(request: Request, name: str) -> list[str]:
    catalog: Catalog = request.app.state.catalog
    numbers = map(str, range(1, (catalog.peek(name, LATEST) or 0) + 1))
    return [number for number in numbers if catalog.peek(name, number)]


@open_to_predict_keys
async def model_ready(request: Request) -> Response:
    """Loads the version, so a call here also warms it."""
    loaded, _, _ = await table_version(request)
    return json_reply({"name": loaded.name, "ready": True})


@open_to_predict_keys
async def infer(request: Request) -> Response:
    """Takes one matrix of the features in order, or one tensor for each under its name, as JSON or binary."""
    loaded, model, reader = await table_version(request)
    body, limits = await read_body(request), limits_of(request)

    def read() -> Question:
        asked, binary = _parse(decompressed(body, limits), request.headers.get(JSON_LENGTH_HEADER), limits)
        outputs = wanted_outputs(asked, model.targets)
        levels = sorted({output.level for output in outputs if output.level})
        limits.check_option("max_quantiles", len(levels), "outputs")
        arrays = read_tensors(asked.inputs, binary)
        limits.check_shape(max(map(len, arrays)), len(arrays))
        rows = rows_from_tensors([tensor.name for tensor in asked.inputs], arrays, reader)
        return Question(rows, partial(inference_reply, loaded, asked.id, outputs), levels)

    try:
        return await answer(request, model, read, is_small(body, reader))
    except (InputError, RequestValidationError) as error:
        return json_reply({"error": describe_error(error)[0].detail}, status=400)


def _parse(
    body: bytes, json_length: str | None, limits: Limits
) -> tuple[schemas.InferenceRequest, memoryview]:
    length = len(body)
    if json_length is not None:
        length = int(json_length) if json_length.isdecimal() and len(json_length) < 20 else -1
        if not 0 <= length <= len(body):
            raise InputError(
                f"Inference-Header-Content-Length must be from 0 to the body's {len(body):,} bytes."
            )
    limits.check_size("max_json_bytes", length, "The JSON's size in bytes")
    document = parse_json(nan_as_null(body[:length]), limits, rows=False, numbers=True)
    try:
        return schemas.InferenceRequest.model_validate(document), memoryview(body)[length:]
    except ValidationError as error:
        raise RequestValidationError(error.errors(include_url=False, include_input=False)) from None


def _add(suffix: str, endpoint: Any, **options: Any) -> None:
    options["responses"] = problems(404, 409, 422) | options.get("responses", {})
    add_version_routes(router, "/v2/models", suffix, endpoint, **options)


_add(
    "",
    model_metadata,
    method="GET",
    summary="Describe a model's tensors",
    response_model=schemas.ModelMetadata,
)
_add("/ready", model_ready, method="GET", summary="Can the model infer?", response_model=schemas.ModelReady)
_add(
    "/infer",
    infer,
    summary="Predict, by the Open Inference Protocol",
    response_model=schemas.InferenceResponse,
    responses={
        200: {"content": {"application/octet-stream": {}}},
        400: {"description": "The input cannot be used.", "model": schemas.InferenceError},
        **problems(415),
    },
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {
                "application/json": {"schema": inline_schema(schemas.InferenceRequest), "example": _EXAMPLE}
            },
        }
    },
)
