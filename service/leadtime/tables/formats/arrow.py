"""Arrow streams and files, and what they share with Parquet."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import accumulate

import orjson
import pyarrow as pa

from leadtime.budget import reserve
from leadtime.limits import Limits
from leadtime.tables.formats.arrow_sizes import file_messages, unpacked_size
from leadtime.tables.formats.format import TableFormat
from leadtime.tables.names import compact_dates, holds_dates
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import CELL_BYTES, RawTable
from leadtime_models.errors import InputError

_FILE_SIGNATURE = b"ARROW1"
_BIN_BYTES = 100
_DAMAGE = (pa.ArrowException, OSError, UnicodeError, OverflowError, EOFError, TypeError, struct.error)


@cache
def register_pandas_types() -> None:
    """Arrow reads a period as a bare count until pandas has had cause to tell it of the type."""
    import pandas as pd

    pa.array(pd.PeriodIndex([], freq="D").array)
    with suppress(KeyError):
        pa.unregister_extension_type("pandas.interval")  # pandas fails on the bins of its own `cut`


@contextmanager
def refusing_damage(format_name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"The file cannot be read as {format_name} ({cause}). Export it again.") from None


def collect(schema: pa.Schema, batches: Iterable[pa.RecordBatch], limits: Limits) -> pa.Table:
    """Gathers batches until a limit is passed: a small compressed file may hold a huge table."""
    limits.check_shape(0, len(schema))
    kept, rows = [], 0
    for batch in batches:
        rows += batch.num_rows
        limits.check_shape(rows, len(schema))
        batch.validate(full=True)
        kept.append(batch)
    return pa.Table.from_batches(kept, schema)


def with_pandas_index(table: pa.Table) -> RawTable:
    """A named index is a column like any other. An unnamed one is kept only if it holds dates."""
    raw = RawTable([], [])
    # An index that counts evenly, as years do, is stored only as its bounds.
    with suppress(ValueError, LookupError, TypeError, OverflowError):
        index = orjson.loads((table.schema.metadata or {})[b"pandas"])["index_columns"][0]
        name, steps = index["name"], range(index["start"], index["stop"], index["step"])
        if isinstance(name, str) and name not in table.column_names and len(steps) == table.num_rows:
            raw = RawTable([name], [pa.chunked_array([pa.arange(steps.start, steps.stop, steps.step)])])
    for field, column in zip(table.schema, table.columns, strict=True):
        if not field.name.startswith("__index_level_"):
            raw.names.append(field.name)
            raw.columns.append(_with_bins_spelt(column, field.metadata or {}))
        elif holds_dates(column) or compact_dates(column):
            raw.names.insert(0, "")
            raw.columns.insert(0, column)
    return raw


def _with_bins_spelt(column: pa.ChunkedArray, metadata: dict[bytes, bytes]) -> pa.ChunkedArray:
    """pandas' intervals as it prints them: (0, 2]."""
    if metadata.get(b"ARROW:extension:name") != b"pandas.interval":
        return column
    import pandas as pd

    def spelt(bins: pa.Array) -> pa.Array:
        if pa.types.is_dictionary(bins.type):
            return spelt(bins.dictionary).take(bins.indices)
        texts = [ends and str(pd.Interval(ends["left"], ends["right"], closed)) for ends in bins.to_pylist()]
        return pa.array(texts, pa.string())

    with suppress(ValueError, LookupError):  # it is then refused for its type
        closed = orjson.loads(metadata[b"ARROW:extension:metadata"])["closed"]
        reserve(_BIN_BYTES * len(column), "The table")
        return pa.chunked_array(map(spelt, column.chunks), pa.string())
    return column


def _read(data: bytes, options: ReadOptions, limits: Limits) -> RawTable:
    register_pandas_types()
    with refusing_damage("Arrow"):
        _check_unpacked_size(data, limits)
        if data.startswith(_FILE_SIGNATURE):
            file = pa.ipc.open_file(pa.BufferReader(data))
            table = collect(file.schema, map(file.get_batch, range(file.num_record_batches)), limits)
        else:
            stream = pa.ipc.open_stream(pa.BufferReader(data))
            table = collect(stream.schema, stream, limits)
        reserve(CELL_BYTES * table.num_rows * table.num_columns, "The table")
        return with_pandas_index(table)


def _check_unpacked_size(data: bytes, limits: Limits) -> None:
    is_file = data.startswith(_FILE_SIGNATURE)
    messages = file_messages(data) if is_file else pa.ipc.MessageReader.open_stream(pa.BufferReader(data))
    size = 0
    for size in accumulate(map(unpacked_size, messages)):
        limits.check_size("max_body_bytes", size, "The decompressed size in bytes")
    reserve(size, "The decompressed file")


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
