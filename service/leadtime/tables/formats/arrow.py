"""Arrow streams and files, and what they share with Parquet."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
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


@cache
def register_pandas_types() -> None:
    """Arrow reads a period as a bare count until pandas has had cause to tell it of the type."""
    import pandas as pd

    pa.array(pd.PeriodIndex([], freq="D").array)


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
    raw = RawTable([], [])
    # An index that counts evenly, as years do, is stored only as its bounds.
    with suppress(ValueError, LookupError, TypeError, OverflowError):
        index = orjson.loads((table.schema.metadata or {})[b"pandas"])["index_columns"][0]
        name, steps = index["name"], range(index["start"], index["stop"], index["step"])
        if isinstance(name, str) and name not in table.column_names and len(steps) == table.num_rows:
            raw = RawTable([name], [pa.chunked_array([pa.arange(steps.start, steps.stop, steps.step)])])
    for name, column in zip(table.column_names, table.columns, strict=True):
        if not name.startswith("__index_level_"):
            raw.names.append(name)
            raw.columns.append(column)
        elif holds_dates(column):
            raw.names.insert(0, "")
            raw.columns.insert(0, column)
    return raw


def _read(data: bytes, options: ReadOptions, limits: Limits) -> RawTable:
    register_pandas_types()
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
