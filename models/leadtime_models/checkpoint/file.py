"""A model as one safetensors file: its arrays as tensors, and all else as JSON in the metadata.

Nothing in it is code, and nothing is built from it until its size, format and checksum have been checked.
"""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import safetensors.numpy
from numpy.typing import NDArray

from leadtime_models.checkpoint import format1
from leadtime_models.checkpoint.codec import Decoder, Document, encode
from leadtime_models.errors import CheckpointError, TrainingError
from leadtime_models.families import Model
from leadtime_models.learners.linear.predictor import LinearPredictor
from leadtime_models.learners.predictor import Predictor
from leadtime_models.learners.spec import TrainingSpec
from leadtime_models.learners.trees.predictor import TreePredictor
from leadtime_models.series.parts.linear import Line
from leadtime_models.series.parts.network.forward import SeriesNetwork
from leadtime_models.series.parts.part import Part, ReferencePart, SmoothingPart
from leadtime_models.series.parts.trees import Trees
from leadtime_models.spec import Spec
from leadtime_models.table.ensemble.networks import Networks
from leadtime_models.table.ensemble.predictor import EnsemblePredictor
from leadtime_models.table.mlp.predictor import MlpPredictor
from leadtime_models.table.trees.predictor import TableTrees

FORMAT = 2
MOST_BYTES = 4 << 30

_LENGTH_BYTES = 8  # a safetensors file starts with the length of its JSON header

# What may stand where a field names a base class.
NARROWED = {
    TrainingSpec: Spec,
    Predictor: EnsemblePredictor | LinearPredictor | MlpPredictor | Networks | TableTrees | TreePredictor,
    Part: Line | ReferencePart | SeriesNetwork | SmoothingPart | Trees,
}


def dumps(model: Model) -> bytes:
    arrays: dict[str, NDArray[Any]] = {}
    text = orjson.dumps(_without_arrays(encode(model), "", arrays)).decode()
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
    to_document = _reader_of(metadata.get("leadtime_format"))
    text = metadata.get("model", "")
    if metadata.get("sha256") != _checksum(text, arrays):
        raise CheckpointError("The checkpoint is damaged: its checksum does not match its contents.")
    try:
        document = to_document(orjson.loads(text), arrays)
        model: Model = Decoder(NARROWED, verify=not trusted).decode(Model, document)
        model.try_out()
        return model
    except Exception as error:  # whichever part objects, the file is at fault
        cause = f"{type(error).__name__}: {str(error)[:300]}"
        raise CheckpointError(f"The checkpoint's parts or shapes do not fit together ({cause}).") from error


def load(path: str | os.PathLike[str]) -> Model:
    """A downloaded checkpoint, ready to predict or forecast offline."""
    return loads(Path(path).read_bytes())


def _checksum(text: str, arrays: dict[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"\n{name} {array.dtype.str} {array.shape}\n".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _reader_of(found: str | None) -> Callable[[Any, dict[str, NDArray[Any]]], Document]:
    if found is None:
        raise CheckpointError("This safetensors file is not a Leadtime checkpoint.")
    if found not in ("1", str(FORMAT)):
        raise CheckpointError(
            f"The checkpoint has format {found[:20]!r}, and this release reads 1 to {FORMAT}. "
            "Upgrade Leadtime."
        )
    return format1.convert if found == "1" else _with_arrays


def _without_arrays(document: Document, path: str, arrays: dict[str, NDArray[Any]]) -> Any:
    """Each array goes to `arrays` under its path in the document, and leaves null behind."""
    if isinstance(document, np.ndarray):
        arrays[path[1:]] = np.require(document, requirements="C")
        return None
    if isinstance(document, dict):
        return {name: _without_arrays(item, f"{path}/{name}", arrays) for name, item in document.items()}
    if isinstance(document, list):
        return [_without_arrays(item, f"{path}/{place}", arrays) for place, item in enumerate(document)]
    return document


def _with_arrays(document: Any, arrays: dict[str, NDArray[Any]]) -> Document:
    for path, array in arrays.items():
        *branches, leaf = path.split("/")
        node = document
        for branch in branches:
            node = node[int(branch) if isinstance(node, list) else branch]
        node[int(leaf) if isinstance(node, list) else leaf] = array
    return document
