"""Tells a repeat of a request from another request under the same idempotency key."""

import hashlib

import orjson
import pyarrow as pa

from leadtime.jobs.channel import Json
from leadtime.tables.raw import DatasetRef, ReadTable


def fingerprint(kind: str, arguments: Json, source: ReadTable | DatasetRef) -> str:
    digest = hashlib.sha256(orjson.dumps([kind, arguments], option=orjson.OPT_SORT_KEYS))
    if isinstance(source, DatasetRef):
        digest.update(orjson.dumps(source.dataset))
        return digest.hexdigest()
    digest.update(orjson.dumps([source.table.num_rows, source.table.column_names]))
    for column in source.table.columns:
        digest.update(_values(column))
    return digest.hexdigest()


def _values(column: pa.ChunkedArray) -> bytes:
    """Not Arrow's buffers: those differ with the chunks, and hold anything under an empty cell."""
    if pa.types.is_floating(column.type):
        return bytes(column.to_numpy().tobytes())
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    encoded = column.dictionary_encode().combine_chunks()
    distinct = orjson.dumps(encoded.dictionary.cast(pa.string()).to_pylist())
    return distinct + bytes(encoded.indices.fill_null(-1).to_numpy().tobytes())
