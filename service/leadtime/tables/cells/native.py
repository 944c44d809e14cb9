"""Columns that came with a type of their own, brought to the few types that a table has."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leadtime.tables.cells.distinct import cast_or_none, every, some
from leadtime.tables.cells.numbers import refuse_infinite
from leadtime.tables.cells.zones import zone_named

types = pa.types
_VIEWS = (pa.string_view(), pa.binary_view())
_LARGEST_EXACT_INTEGER = 2**53
_MONTH_SECONDS = 30 * 86_400  # as DuckDB and Postgres count a month


def is_text(arrow_type: pa.DataType) -> bool:
    if types.is_dictionary(arrow_type):
        return is_text(arrow_type.value_type)
    return bool(types.is_string(arrow_type))


def simplified(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The column as text, bool, int64, float32, float64, date32 or µs times. None if it has no such form."""
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        return _from_extension(column)
    if kind in (pa.string(), pa.bool_(), pa.int64(), pa.float64(), pa.float32(), pa.date32()):
        return column
    if kind == pa.dictionary(pa.int32(), pa.string()) and not any(
        c.dictionary.null_count for c in column.chunks
    ):
        return column
    if kind in _VIEWS:  # written out, many views of one long text would fill the memory
        return _from_dictionary(pa.chunked_array([chunk.dictionary_encode() for chunk in column.chunks]))
    if types.is_dictionary(kind):
        return _from_dictionary(column)
    if types.is_integer(kind):
        integers = cast_or_none(column, pa.int64())
        return column.cast(pa.string()) if integers is None else integers
    if types.is_decimal(kind):
        return _from_decimals(column)
    if types.is_null(kind) or types.is_floating(kind):
        return column.cast(pa.float64())
    if types.is_temporal(kind) or types.is_interval(kind):
        return _simplified_time(column)
    return None if types.is_nested(kind) else cast_or_none(column, pa.string())


def _from_decimals(column: pa.ChunkedArray) -> pa.ChunkedArray:
    text = column.cast(pa.string())
    floats = text.cast(pa.float64())  # by way of text, which gives the float nearest to each
    if column.type.scale != 0:
        return floats
    are_ids = some(pc.greater_equal(pc.abs(floats), float(_LARGEST_EXACT_INTEGER)))
    return text if are_ids else floats.cast(pa.int64())


def _from_dictionary(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Text stays encoded. Other values are written out."""
    chunks = []
    for chunk in column.chunks:
        values = pa.chunked_array([chunk.dictionary])
        values = cast_or_none(values, pa.string()) if values.type in _VIEWS else simplified(values)
        if values is None:
            return None
        values = values.combine_chunks()
        chunks.append((values.dictionary_encode() if is_text(values.type) else values).take(chunk.indices))
    return pa.chunked_array(chunks) if chunks else None


def _from_extension(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    name = column.type.extension_name
    if name == "pandas.period":
        try:
            return simplified(pa.chunked_array([pa.array(column.to_pandas().dt.start_time)]))
        except (ValueError, TypeError, OverflowError):  # an unknown frequency, or a period far out of range
            return None
    if name == "arrow.uuid":
        return pa.chunked_array([[cell and str(cell) for cell in column.to_pylist()]], pa.string())
    return simplified(column.cast(column.type.storage_type))


def _simplified_time(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    kind = column.type
    if types.is_date(kind):
        return column.cast(pa.date32(), safe=False)
    if types.is_time(kind):
        return column.cast(pa.time64("us"), safe=False)
    if types.is_duration(kind):  # in seconds
        ticks = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}[kind.unit]
        return pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), ticks)
    if types.is_interval(kind):
        return interval_seconds(column, "<i4,<i4,<i8", 1e9) if kind == pa.month_day_nano_interval() else None
    zone = kind.tz and zone_named(kind.tz)
    if kind.tz and not zone:
        return None
    wanted = pa.timestamp("us", zone)
    return column.cast(wanted, safe=False) if kind.unit == "ns" else cast_or_none(column, wanted)


def interval_seconds(column: pa.ChunkedArray, packing: str, ticks_a_second: float) -> pa.ChunkedArray:
    """`packing` is the NumPy type of a cell's months, days and ticks."""
    chunks = []
    for chunk in filter(len, column.chunks):
        cells = np.frombuffer(chunk.buffers()[1], packing, chunk.offset + len(chunk))[chunk.offset :]
        months, days, ticks = (cells[part].astype(np.float64) for part in ("f0", "f1", "f2"))
        seconds = months * _MONTH_SECONDS + days * 86_400 + ticks / ticks_a_second
        chunks.append(pc.if_else(chunk.is_valid(), seconds, None))
    return pa.chunked_array(chunks, pa.float64())


def clean_numbers(column: pa.ChunkedArray, missing: list[str]) -> pa.ChunkedArray:
    """With NaN and the user's own markers as null. Infinity is refused."""
    for spelling in missing:
        marker = cast_or_none(pa.array([spelling.replace(",", ".")]), pa.float64())
        if marker is not None:
            as_floats = column if types.is_floating(column.type) else column.cast(pa.float64(), safe=False)
            column = pc.if_else(pc.equal(as_floats, marker.cast(as_floats.type)[0]), None, column)
    if types.is_floating(column.type) and not every(pc.is_finite(column)):
        refuse_infinite(column)
        return pc.if_else(pc.is_nan(column), None, column)
    return column
