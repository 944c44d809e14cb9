"""A model as one safetensors file: its arrays as tensors, and all else as JSON in the metadata.

Nothing in it is code, and nothing is built from it until its size, format and checksum have been checked.
"""

import hashlib
import os
import zlib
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
from leadtime_models.series.parts.combination import Combination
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
_MOST_HEADER_BYTES = 100_000_000  # the format's own limit
_SMALLEST_VIEW = 2**20  # a smaller array is copied, so that it does not keep the whole file in memory
_TYPES = {"BOOL": "?"} | {
    f"{kind.upper()}{8 * size}": f"<{kind}{size}"
    for kind, sizes in (("f", (2, 4, 8)), ("i", (1, 2, 4, 8)), ("u", (1, 2, 4, 8)))
    for size in sizes
}

# What may stand where a field names a base class.
NARROWED = {
    TrainingSpec: Spec,
    Predictor: EnsemblePredictor | LinearPredictor | MlpPredictor | Networks | TableTrees | TreePredictor,
    Part: Combination | Line | ReferencePart | SeriesNetwork | SmoothingPart | Trees,
}


def dumps(model: Model) -> bytes:
    arrays: dict[str, NDArray[Any]] = {}
    text = orjson.dumps(_without_arrays(encode(model), "", arrays)).decode()
    metadata = {"leadtime_format": str(FORMAT), "crc32": _checksum(text, arrays), "model": text}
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
        metadata, arrays = _opened(bytes(data))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise CheckpointError(
            f"The checkpoint is cut short, or is not a safetensors file ({error})."
        ) from error
    to_document = _reader_of(metadata.get("leadtime_format"))
    text, method = metadata.get("model", ""), "sha256" if to_document is format1.convert else "crc32"
    if metadata.get(method) != _checksum(text, arrays, method):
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


def _opened(data: bytes) -> tuple[dict[str, str], dict[str, NDArray[Any]]]:
    """The metadata and the arrays. Large arrays stay where they lie, while the library would copy them."""
    length = int.from_bytes(data[:_LENGTH_BYTES], "little")
    if length > min(len(data) - _LENGTH_BYTES, _MOST_HEADER_BYTES):
        raise ValueError("its header does not fit")
    rest = memoryview(data)[_LENGTH_BYTES:]
    header, body = orjson.loads(rest[:length]), rest[length:]
    metadata = header.pop("__metadata__", None) or {}
    if not all(isinstance(value, str) for value in metadata.values()):
        raise ValueError("its metadata are not text")
    arrays, end = {}, 0
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        start, stop = entry["data_offsets"]
        if not end == start <= stop <= len(body):
            raise ValueError("its tensors do not fit")
        array, end = np.frombuffer(body[start:stop], _TYPES[entry["dtype"]]).reshape(entry["shape"]), stop
        arrays[name] = array if array.nbytes >= _SMALLEST_VIEW and array.flags.aligned else array.copy()
    if end != len(body):
        raise ValueError("it goes on after its tensors")
    return metadata, arrays


def _checksum(text: str, arrays: dict[str, NDArray[Any]], method: str = "crc32") -> str:
    """It shows damage, and is no signature. Format 1 has SHA-256, which is slower."""
    pieces: list[bytes | memoryview] = [text.encode()]
    for name, array in sorted(arrays.items()):
        pieces.append(f"\n{name} {array.dtype.str} {array.shape}\n".encode())
        pieces.append(array.reshape(-1).view(np.uint8).data)
    digest, remainder = hashlib.sha256(), 0
    for piece in pieces:
        if method == "sha256":
            digest.update(piece)
        else:
            remainder = zlib.crc32(piece, remainder)
    return digest.hexdigest() if method == "sha256" else f"{remainder:08x}"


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
