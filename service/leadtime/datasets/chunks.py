"""A table as Parquet files of a few megabytes each, and back."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from leadtime_models.data.types import column_type

CHUNK_BYTES = 8 * 2**20
_FEW_CATEGORIES = 1000


def split(table: pa.Table) -> Iterator[tuple[int, pa.Table]]:
    """Each chunk's first row and its rows."""
    step = max(1, table.num_rows * CHUNK_BYTES // max(table.nbytes, 1))
    for first_row in range(0, table.num_rows, step):
        yield first_row, table.slice(first_row, step)
        table = table.replace_schema_metadata()  # the first chunk holds it for all


def encode(rows: pa.Table) -> bytes:
    for place, column in enumerate(rows.columns):
        # Parquet stores a whole dictionary in each chunk, used or not.
        if pa.types.is_dictionary(column.type) and len(column.chunk(0).dictionary) > _FEW_CATEGORIES:
            whole = column.combine_chunks()
            used = whole.indices.dictionary_encode()
            own = pa.DictionaryArray.from_arrays(used.indices, whole.dictionary.take(used.dictionary))
            rows = rows.set_column(place, rows.field(place).name, own)
    sink = pa.BufferOutputStream()
    repetitive = [
        name for name, column in zip(rows.column_names, rows.columns, strict=True) if _repeats(column)
    ]
    pq.write_table(rows, sink, use_dictionary=repetitive, write_statistics=False)
    parquet: bytes = sink.getvalue().to_pybytes()
    return parquet


def _repeats(column: pa.ChunkedArray) -> bool:
    """Whether a dictionary pays. For measurements that never repeat, it takes most of a write's time."""
    if not pa.types.is_floating(column.type):
        return True
    sample = column.slice(0, 1000)
    return len(sample.unique()) < 0.9 * len(sample)


def decode(chunks: Iterable[bytes]) -> pa.Table:
    """The chunks as one table, whose categories share one dictionary a column."""
    return pa.concat_tables([_decode_one(chunk) for chunk in chunks]).unify_dictionaries()


def _decode_one(parquet: bytes) -> pa.Table:
    stored = pq.ParquetFile(pa.BufferReader(parquet))
    categories = _categories(stored.schema_arrow)
    places = [place for place, name in enumerate(stored.schema_arrow.names) if name in categories]
    return pq.ParquetFile(pa.BufferReader(parquet), metadata=stored.metadata, read_dictionary=places).read()


def _categories(schema: pa.Schema) -> list[str]:
    return [field.name for field in schema if column_type(field.type) == "category"]
