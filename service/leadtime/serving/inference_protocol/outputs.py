"""The tensors that an inference request asks for, and the reply that holds them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson
from fastapi import Response

from leadtime.logs import REQUEST_ID
from leadtime.serving.cache import Loaded
from leadtime.serving.inference_protocol.schemas import InferenceRequest
from leadtime.serving.quantiles import parse_level
from leadtime.serving.replies import json_array, json_reply
from leadtime.tables.replies import warnings_header
from leadtime_models.errors import InputError, listing
from leadtime_models.table.model import Prediction

ALL_TARGETS = "predictions"
JSON_LENGTH_HEADER = "inference-header-content-length"


class Output(NamedTuple):
    name: str
    targets: slice
    level: float | None
    binary: bool


def wanted_outputs(asked: InferenceRequest, targets: Sequence[str]) -> list[Output]:
    all_binary = bool(asked.parameters and asked.parameters.binary_data_output)
    if not asked.outputs:
        return [Output(ALL_TARGETS, slice(None), None, all_binary)]
    columns = {target: slice(place, place + 1) for place, target in enumerate(targets)}
    columns[ALL_TARGETS] = slice(None)
    outputs = {}
    for output in asked.outputs:
        stem, level = (output.name, None) if output.name in columns else output.name.rpartition("_q")[::2]
        if stem not in columns:
            message = f"There is no output {listing([output.name])}. Ask for {listing(columns)}"
            raise InputError(
                f"{message}, alone or with a quantile, as in '{ALL_TARGETS}_q0.9'.", ("outputs",)
            )
        own = output.parameters.binary_data if output.parameters else None
        binary = all_binary if own is None else own
        outputs[output.name] = Output(
            output.name, columns[stem], None if level is None else parse_level(level), binary
        )
    return list(outputs.values())


def inference_reply(
    loaded: Loaded, request_id: str | None, outputs: list[Output], prediction: Prediction
) -> Response:
    tensors, binaries = [], []
    for name, targets, level, binary in outputs:
        values = (prediction.values if level is None else prediction.quantiles[level])[:, targets]
        tensor: dict[str, Any] = {"name": name, "datatype": "FP64", "shape": values.shape}
        if binary:
            binaries.append(values.astype("<f8", copy=False).tobytes())
            tensor["parameters"] = {"binary_data_size": len(binaries[-1])}
        else:
            tensor["data"] = json_array(values.reshape(-1))
        tensors.append(tensor)
    content: dict[str, Any] = {
        "model_name": loaded.name,
        "model_version": str(loaded.number),
        "id": REQUEST_ID.get() if request_id is None else request_id,
        "outputs": tensors,
    }
    if prediction.warnings:  # a parameter cannot be a list
        content["parameters"] = {"warnings": warnings_header(prediction.warnings)}
    if not binaries:
        return json_reply(content)
    head = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(
        b"".join([head, *binaries]), 200, {JSON_LENGTH_HEADER: str(len(head))}, "application/octet-stream"
    )
