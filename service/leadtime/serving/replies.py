"""A prediction as the reply to `predict`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from fastapi import Response
from pydantic import BaseModel, Field

from leadtime.serving.cache import Loaded
from leadtime.serving.quantiles import spell_level
from leadtime.tables.formats.format import TableFormat
from leadtime.tables.replies import file_reply
from leadtime_models.arrays import Floats
from leadtime_models.notices import Notice
from leadtime_models.table.model import Prediction

_ROWS_A_CALL = 8192  # orjson holds the GIL until it is done


class Predictions(BaseModel):
    model: str
    version: int
    targets: list[str]
    predictions: list[list[float]] = Field(description="Rows × targets, in the order sent.")
    quantiles: dict[str, list[list[float]]] = Field(description="Rows × targets for each level asked for.")
    warnings: list[Notice]


def predictions_reply(loaded: Loaded, file_format: TableFormat | None, prediction: Prediction) -> Response:
    targets = loaded.model.targets
    if file_format:
        return file_reply(_as_table(prediction, targets), file_format, loaded.number, prediction.warnings)
    return json_reply(
        {
            "model": loaded.name,
            "version": loaded.number,
            "targets": targets,
            "predictions": json_array(prediction.values),
            "quantiles": {
                spell_level(level): json_array(rows) for level, rows in prediction.quantiles.items()
            },
            "warnings": [warning.model_dump() for warning in prediction.warnings],
        }
    )


def json_reply(content: Any, headers: dict[str, str] | None = None, status: int = 200) -> Response:
    return Response(
        orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), status, headers, "application/json"
    )


def json_array(array: Floats) -> Floats | orjson.Fragment:
    """Something that `json_reply` writes quickly."""
    array = np.ascontiguousarray(array)
    if len(array) <= _ROWS_A_CALL:
        return array
    chunks = (array[start : start + _ROWS_A_CALL] for start in range(0, len(array), _ROWS_A_CALL))
    written = (orjson.dumps(chunk, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] for chunk in chunks)
    return orjson.Fragment(b"[%b]" % b",".join(written))


def _as_table(prediction: Prediction, targets: Sequence[str]) -> pa.Table:
    outputs = {"": prediction.values} | {
        f"_q{spell_level(q)}": rows for q, rows in prediction.quantiles.items()
    }
    names = [target + suffix for target in targets for suffix in outputs]
    return pa.table([rows[:, place] for place in range(len(targets)) for rows in outputs.values()], names)
