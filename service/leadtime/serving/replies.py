"""A prediction as the reply to `predict`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from fastapi import Response
from pydantic import BaseModel, Field

from leadtime.budget import reserve
from leadtime.serving.cache import Loaded
from leadtime.serving.quantiles import spell_level
from leadtime.tables.formats.format import TableFormat
from leadtime.tables.replies import file_reply, named_table
from leadtime_models.arrays import Floats
from leadtime_models.errors import InputError
from leadtime_models.notices import Notice
from leadtime_models.table.explaining import Explanation
from leadtime_models.table.model import Prediction

_ROWS_A_CALL = 8192  # orjson holds the GIL until it is done
_COPIES_OF_KEPT, _KEPT_CELL_BYTES = 3, 60  # on their way out


class Predictions(BaseModel):
    model: str
    version: int
    targets: list[str]
    predictions: list[list[float]] = Field(description="Rows × targets, in the order sent.")
    quantiles: dict[str, list[list[float]]] = Field(description="Rows × targets for each level asked for.")
    warnings: list[Notice]
    base: list[list[float]] | None = Field(None, description="With `explain`: rows × targets.")
    contributions: dict[str, list[list[float]]] | None = Field(
        None,
        description="With `explain`: rows × targets for each feature. Add `base` to get `predictions`.",
    )
    kept: dict[str, list[Any]] | None = Field(
        None, description="With `keep`: a table of `columns` and `data`."
    )


def predictions_reply(
    loaded: Loaded,
    file_format: TableFormat | None,
    kept: pa.Table | None,
    explanation: Explanation | None,
    prediction: Prediction,
) -> Response:
    targets = loaded.model.targets
    if kept is not None:
        reserve(
            _COPIES_OF_KEPT * kept.nbytes + kept.num_rows * kept.num_columns * _KEPT_CELL_BYTES,
            "The kept columns",
        )
    if file_format:
        table = _as_table(prediction, explanation, kept, targets)
        return file_reply(table, file_format, loaded.number, prediction.warnings)
    content = {
        "model": loaded.name,
        "version": loaded.number,
        "targets": targets,
        "predictions": json_array(prediction.values),
        "quantiles": {spell_level(level): json_array(rows) for level, rows in prediction.quantiles.items()},
        "warnings": [warning.model_dump() for warning in prediction.warnings],
    }
    if explanation is not None:
        content["base"] = json_array(explanation.base)
        content["contributions"] = {
            name: json_array(rows) for name, rows in explanation.contributions.items()
        }
    if kept is not None:
        content["kept"] = named_table(kept)
    return json_reply(content)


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


def _as_table(
    prediction: Prediction, explanation: Explanation | None, kept: pa.Table | None, targets: Sequence[str]
) -> pa.Table:
    outputs = {"": prediction.values}
    outputs |= {f"_q{spell_level(level)}": rows for level, rows in prediction.quantiles.items()}
    if explanation is not None:
        outputs[":base"] = explanation.base
        for feature, rows in explanation.contributions.items():
            outputs[f":{feature}_" if feature.rstrip("_") == "base" else f":{feature}"] = rows
    names = [target + suffix for target in targets for suffix in outputs]
    columns = [rows[:, place] for place in range(len(targets)) for rows in outputs.values()]
    if kept is None:
        return pa.table(columns, names)
    names = kept.column_names + names
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        message = f"The reply has a column {twice[0]!r} of its own. Rename yours, or do not keep it."
        raise InputError(message, ("query", "keep"))
    return pa.table([*kept.columns, *columns], names)
