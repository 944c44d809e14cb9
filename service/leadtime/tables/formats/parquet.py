from collections.abc import Iterable, Iterator
from contextlib import suppress

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from leadtime.budget import reserve
from leadtime.limits import Limits
from leadtime.tables.cells.native import interval_seconds
from leadtime.tables.formats.arrow import collect, refusing_damage, register_pandas_types, with_pandas_index
from leadtime.tables.formats.format import TableFormat
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import CELL_BYTES, RawTable

_CELLS_A_BATCH = 4_000_000
_DECOMPRESSED = "The decompressed size in bytes"


def _read(data: bytes, options: ReadOptions, limits: Limits) -> RawTable:
    register_pandas_types()
    with refusing_damage("Parquet"):
        metadata = pq.read_metadata(pa.BufferReader(data))
        limits.check_shape(metadata.num_rows, metadata.num_columns)
        groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
        encoded, unpacked, cells, copied_bytes = [], 0, 0, 1
        for place in range(metadata.num_columns):
            column, chunks = metadata.schema.column(place), [group.column(place) for group in groups]
            values = sum(chunk.num_values for chunk in chunks)  # more than the rows, in a column of lists
            cells += values
            unpacked += max(sum(chunk.total_uncompressed_size for chunk in chunks), values * column.length)
            if column.physical_type != "BYTE_ARRAY":
                continue
            # Text stays in its dictionary: written out, one long cell in every row would fill the memory.
            if not any("DELTA" in encoding for chunk in chunks for encoding in chunk.encodings):
                encoded.append(place)
            else:  # Arrow cannot keep it there, so batches are as short as the longest possible cell demands
                copied_bytes += max(map(_longest_copy, chunks))
        limits.check_size("max_body_bytes", unpacked, _DECOMPRESSED)
        limits.check_size("max_cells", cells, f"The number of cells ({cells:,})")
        reserve(unpacked + CELL_BYTES * cells, "The table")
        file = pq.ParquetFile(
            pa.BufferReader(data),
            metadata=metadata,
            read_dictionary=encoded,
            coerce_int96_timestamp_unit="us",
        )
        rows = min(_CELLS_A_BATCH // max(metadata.num_columns, 1), limits.max_body_bytes // 8 // copied_bytes)
        batches = file.iter_batches(max(rows, 1))
        table = collect(file.schema_arrow, _counted(batches, limits) if copied_bytes > 1 else batches, limits)
        return with_pandas_index(
            _with_lost_types(table.combine_chunks() if rows < 10_000 else table, metadata)
        )


def _longest_copy(chunk: pq.ColumnChunkMetaData) -> int:
    """A bound on the size of a cell that is made from the dictionary or from the cell before it."""
    copies = chunk.has_dictionary_page or "DELTA_BYTE_ARRAY" in chunk.encodings
    return int(chunk.total_uncompressed_size) if copies else 0


def _counted(batches: Iterable[pa.RecordBatch], limits: Limits) -> Iterator[pa.RecordBatch]:
    total = 0
    for batch in batches:
        size = sum(
            column.nbytes
            for column in batch.columns
            if not pa.types.is_dictionary(column.type) and not pa.types.is_primitive(column.type)
        )
        limits.check_size("max_body_bytes", total := total + size, _DECOMPRESSED)
        reserve(size, "The table's text")
        yield batch


def _with_lost_types(table: pa.Table, metadata: pq.FileMetaData) -> pa.Table:
    """Arrow gives an INTERVAL as raw bytes, and pandas' categories as plain numbers."""
    schema = map(metadata.schema.column, range(metadata.num_columns))
    intervals = {column.path for column in schema if column.converted_type == "INTERVAL"}
    categories = set()
    with suppress(ValueError, LookupError, TypeError):
        described = orjson.loads((table.schema.metadata or {})[b"pandas"])["columns"]
        categories = {column["field_name"] for column in described if column["pandas_type"] == "categorical"}
    for place, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        if name in intervals and column.type == pa.binary(12):
            table = table.set_column(place, name, interval_seconds(column, "<u4,<u4,<u4", 1e3))
        elif name in categories and (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
            table = table.set_column(place, name, column.dictionary_encode())
    return table


def _write(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return bytes(sink.getvalue())


PARQUET = TableFormat(
    "Parquet",
    ("application/vnd.apache.parquet", "application/x-parquet", "application/parquet"),
    (b"PAR1\x15",),
    _read,
    _write,
)
