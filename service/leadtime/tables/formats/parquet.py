import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain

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
        leaves = [metadata.schema.column(place) for place in range(metadata.num_columns)]
        unpacked = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        unpacked = max(unpacked, metadata.num_rows * sum(max(leaf.length, 0) for leaf in leaves))
        limits.check_size("max_body_bytes", unpacked, _DECOMPRESSED)
        reserve(unpacked + CELL_BYTES * metadata.num_rows * len(leaves), "The table")
        # Text stays in its dictionary: written out, one long cell in every row would fill the memory.
        text = [place for place, leaf in enumerate(leaves) if leaf.physical_type == "BYTE_ARRAY"]
        opened = partial(
            pq.ParquetFile, pa.BufferReader(data), metadata=metadata, coerce_int96_timestamp_unit="us"
        )
        # A list is no cell, and a few bytes can stand for a huge one, so lists are not read.
        fields = opened().schema_arrow
        lists = [field.name for field in fields if _holds_lists(field.type)]
        names = [name for name in fields.names if name not in lists] if lists else None
        rows = _CELLS_A_BATCH // max(len(leaves), 1)
        try:
            table = _collected(opened(read_dictionary=text).iter_batches(rows, columns=names), limits)
        except (OSError, pa.ArrowNotImplementedError) as error:
            if "Not yet implemented" not in str(error):
                raise
            encoded, copied = _delta_plan(opened(), text, names)
            rows = max(min(rows, limits.max_body_bytes // 8 // max(copied, 1)), 1)
            batches = opened(read_dictionary=encoded).iter_batches(rows, columns=names)
            table = _collected(_counted(batches, limits), limits).combine_chunks()
        for name in lists:
            table = table.append_column(name, pa.nulls(table.num_rows, pa.list_(pa.null())))
        return with_pandas_index(_with_lost_types(table, metadata))


def _collected(batches: Iterator[pa.RecordBatch], limits: Limits) -> pa.Table:
    first = next(batches, None)
    return pa.table({}) if first is None else collect(first.schema, chain([first], batches), limits)


def _holds_lists(kind: pa.DataType) -> bool:
    kind = getattr(kind, "storage_type", kind)
    return (
        any(_holds_lists(field.type) for field in kind)
        if pa.types.is_struct(kind)
        else pa.types.is_nested(kind)
    )


def _delta_plan(file: pq.ParquetFile, text: list[int], names: list[str] | None) -> tuple[list[int], int]:
    """Arrow cannot read text in a delta encoding into a dictionary. This gives the columns that it can,
    and a bound on the bytes in one row of the others."""
    groups = [group for group in range(file.num_row_groups) if file.metadata.row_group(group).num_rows > 0]
    for group in groups:  # reading raises on damage for which `RowGroupMetaData.column` aborts the process
        next(file.iter_batches(1, [group], names), None)
    encoded, copied = [], 0
    for place in text:
        was_read = names is None or file.schema.column(place).path in names
        chunks = [file.metadata.row_group(group).column(place) for group in groups if was_read]
        if any("DELTA" in encoding for chunk in chunks for encoding in chunk.encodings):
            copied += max(map(_longest_copy, chunks))
        else:
            encoded.append(place)
    return encoded, copied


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
    sink = io.BytesIO()  # which gives up its bytes without a copy
    # Floats seldom repeat, and trying a dictionary for them takes two thirds of the time.
    repeating = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    pq.write_table(table, sink, use_dictionary=repeating, write_statistics=False, write_batch_size=65_536)
    return sink.getvalue()


PARQUET = TableFormat(
    "Parquet",
    ("application/vnd.apache.parquet", "application/x-parquet", "application/parquet"),
    (b"PAR1\x15",),
    _read,
    _write,
)
