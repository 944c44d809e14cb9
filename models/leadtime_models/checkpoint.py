"""A model as one safetensors file: its arrays as tensors, and all else as JSON in the metadata.

Nothing in it is code, and nothing is built from it until its size, format and checksum have been checked.
"""

import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import safetensors.numpy
from numpy.typing import NDArray

from leadtime_models.errors import CheckpointError, TrainingError
from leadtime_models.estimators.trees.checking import trusting
from leadtime_models.models import Model
from leadtime_models.series_model import SeriesModel
from leadtime_models.table_model import TableModel

FORMAT = 1
MOST_BYTES = 4 << 30

_FAMILIES: dict[str, type[Model]] = {"table": TableModel, "series": SeriesModel}
_LENGTH_BYTES = 8  # a safetensors file starts with the length of its JSON header


def dumps(model: Model) -> bytes:
    arrays, info = model.state()
    arrays = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    family = next(name for name, family in _FAMILIES.items() if isinstance(model, family))
    content = {"family": family, "reading": model.reading, "state": info}
    text = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    metadata = {"leadtime_format": str(FORMAT), "sha256": _checksum(text, arrays), "model": text}
    try:
        return safetensors.numpy.save(arrays, metadata)
    except safetensors.SafetensorError as error:
        if "header too large" not in str(error):
            raise
        raise TrainingError(
            "too_large",
            "The values of the model's categories and series ids take over 100 MB, which is more than a "
            "checkpoint holds. Leave free text and row ids out of features.",
        ) from error


def loads(data: bytes, most_bytes: int = MOST_BYTES, trusted: bool = False) -> Model:
    """`trusted` is for bytes that training wrote or an earlier load took. The checksum still counts."""
    if len(data) > most_bytes:
        raise CheckpointError(f"The checkpoint has {len(data):,} bytes, and the limit is {most_bytes:,}.")
    try:
        arrays = safetensors.numpy.load(bytes(data))
        length = int.from_bytes(data[:_LENGTH_BYTES], "little")
        metadata = orjson.loads(data[_LENGTH_BYTES : _LENGTH_BYTES + length]).get("__metadata__") or {}
    except Exception as error:  # the library raises several types, for tensor types that NumPy lacks too
        raise CheckpointError(
            f"The checkpoint is cut short, or is not a safetensors file ({error})."
        ) from error
    _check_format(metadata.get("leadtime_format"))
    text = metadata.get("model", "")
    if metadata.get("sha256") != _checksum(text, arrays):
        raise CheckpointError("The checkpoint is damaged: its checksum does not match its contents.")
    try:
        with trusting(trusted):
            return _build(orjson.loads(text), arrays)
    except Exception as error:  # whichever part objects, the file is at fault
        cause = f"{type(error).__name__}: {str(error)[:300]}"
        raise CheckpointError(f"The checkpoint's parts or shapes do not fit together ({cause}).") from error


def load(path: str | os.PathLike[str]) -> Model:
    """A downloaded checkpoint, ready to predict or forecast offline."""
    return loads(Path(path).read_bytes())


def _check_format(found: str | None) -> None:
    if found is None:
        raise CheckpointError("This safetensors file is not a Leadtime checkpoint.")
    if found != str(FORMAT):
        raise CheckpointError(
            f"The checkpoint has format {found[:20]!r}, and this release reads {FORMAT}. Upgrade Leadtime."
        )


def _checksum(text: str, arrays: dict[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"\n{name} {array.dtype.str} {array.shape}\n".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _build(content: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Model:
    model = _FAMILIES[content["family"]].from_state((arrays, content["state"]))
    model.reading = dict(content["reading"])
    return model
