import pyarrow as pa
import pyarrow.parquet as pq

from leadtime.limits import Limits
from leadtime.tables.formats.arrow import collect, refusing_damage, register_pandas_types
from leadtime.tables.formats.format import TableFormat
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import RawTable

_CELLS_A_BATCH = 4_000_000


def _read(data: bytes, options: ReadOptions, limits: Limits) -> RawTable:
    register_pandas_types()
    with refusing_damage("Parquet"):
        metadata = pq.read_metadata(pa.BufferReader(data))
        limits.check_shape(metadata.num_rows, metadata.num_columns)
        unpacked = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        limits.check_size("max_body_bytes", unpacked, "The decompressed size in bytes")
        # Text stays in its dictionary: written out, one long cell in a million rows would fill the memory.
        columns = range(metadata.num_columns)
        text = [place for place in columns if metadata.schema.column(place).physical_type == "BYTE_ARRAY"]
        file = pq.ParquetFile(
            pa.BufferReader(data), metadata=metadata, read_dictionary=text, coerce_int96_timestamp_unit="us"
        )
        return collect(file.schema_arrow, file.iter_batches(_CELLS_A_BATCH // max(len(columns), 1)), limits)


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
