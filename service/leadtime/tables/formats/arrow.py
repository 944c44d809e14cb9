"""Arrow streams and files, and what they share with Parquet."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate

import orjson
import pyarrow as pa

from leadtime.limits import Limits
from leadtime.tables.formats.arrow_sizes import file_messages, unpacked_size
from leadtime.tables.formats.format import TableFormat
from leadtime.tables.names import holds_dates
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import RawTable
from leadtime_models.errors import InputError

_FILE_SIGNATURE = b"ARROW1"


@contextmanager
def refusing_damage(format_name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, OverflowError, EOFError, struct.error) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"The file cannot be read as {format_name} ({cause}). Export it again.") from None


def collect(schema: pa.Schema, batches: Iterable[pa.RecordBatch], limits: Limits) -> RawTable:
    """Gathers batches until a limit is passed: a small compressed file may hold a huge table."""
    limits.check_shape(0, len(schema))
    kept, rows = [], 0
    for batch in batches:
        rows += batch.num_rows
        limits.check_shape(rows, len(schema))
        batch.validate(full=True)
        kept.append(batch)
    table = pa.Table.from_batches(kept, schema)
    return _with_pandas_index(table)


def _with_pandas_index(table: pa.Table) -> RawTable:
    """A named index is a column like any other. An unnamed one is kept only if it holds dates."""
    unnamed = {"__index_level_0__"}
    with suppress(orjson.JSONDecodeError, KeyError, TypeError):
        stored = orjson.loads((table.schema.metadata or {})[b"pandas"])["index_columns"]
        unnamed |= {name for name in stored if isinstance(name, str) and name.startswith("__index_level_")}
    raw = RawTable([], [])
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name not in unnamed:
            raw.names.append(name)
            raw.columns.append(column)
        elif holds_dates(column):
            raw.names.insert(0, "")
            raw.columns.insert(0, column)
    return raw


def _read(data: bytes, options: ReadOptions, limits: Limits) -> RawTable:
    with refusing_damage("Arrow"):
        _check_unpacked_size(data, limits)
        if data.startswith(_FILE_SIGNATURE):
            file = pa.ipc.open_file(pa.BufferReader(data))
            return collect(file.schema, map(file.get_batch, range(file.num_record_batches)), limits)
        stream = pa.ipc.open_stream(pa.BufferReader(data))
        return collect(stream.schema, stream, limits)


def _check_unpacked_size(data: bytes, limits: Limits) -> None:
    is_file = data.startswith(_FILE_SIGNATURE)
    messages = file_messages(data) if is_file else pa.ipc.MessageReader.open_stream(pa.BufferReader(data))
    for size in accumulate(map(unpacked_size, messages)):
        limits.check_size("max_body_bytes", size, "The decompressed size in bytes")


def _write(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


ARROW = TableFormat(
    "Arrow",
    ("application/vnd.apache.arrow.stream", "application/vnd.apache.arrow.file"),
    (b"\xff\xff\xff\xff", _FILE_SIGNATURE + b"\0\0"),
    _read,
    _write,
)
