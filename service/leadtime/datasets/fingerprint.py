"""A digest of a table's content, whatever format it came in and however it lies in memory."""

import hashlib

import pyarrow as pa

from leadtime_models.data.types import column_type

_ROWS_AT_ONCE = 1_000_000


def fingerprint(table: pa.Table) -> str:
    digest = hashlib.sha256(str(table.num_rows).encode())
    for name, column in zip(table.column_names, table.columns, strict=True):
        is_text = column_type(column.type) == "category"
        digest.update(repr((name, "text" if is_text else str(column.type))).encode())
        for start in range(0, table.num_rows, _ROWS_AT_ONCE):
            cells = column.slice(start, _ROWS_AT_ONCE)
            cells = (cells.cast(pa.string()) if is_text else cells).combine_chunks()
            digest.update(cells.is_null().to_numpy(zero_copy_only=False).tobytes())
            filled = cells.drop_null()
            if is_text:
                encoded = filled.dictionary_encode()
                digest.update(repr(encoded.dictionary.to_pylist()).encode())
                filled = encoded.indices
            elif pa.types.is_time(filled.type):
                filled = filled.cast(pa.int64())
            digest.update(filled.to_numpy(zero_copy_only=False).tobytes())
    return digest.hexdigest()
