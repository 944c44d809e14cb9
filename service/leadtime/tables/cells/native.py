"""Columns that came with a type of their own, brought to the few types that a table has."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from leadtime.tables.cells import date_forms
from leadtime.tables.cells.dates import DAY, WrittenTimes
from leadtime.tables.cells.distinct import Cells, cast_or_none, every, matches, some
from leadtime.tables.cells.faults import BadCells
from leadtime.tables.cells.numbers import refuse_infinite
from leadtime.tables.cells.zones import is_zone
from leadtime.tables.expected import Role

types = pa.types
_VIEWS = (pa.string_view(), pa.binary_view())
_DATE_NAME = re.compile(r"(?i)date|datum|fecha|day|time|month|period|week|^d[st]$|^ym|^yyyy")
_ONLY_DATE_NAME = re.compile(r"(?i)date|datum|fecha|week|month")  # 45000 under these counts nothing
_FIRST_DAY, _LAST_DAY = -719_161, 2_932_895  # a day inside what Python's dates hold, in any zone
_EXCEL_EPOCH = 25_569  # 1970-01-01
_FIRST_SERIAL, _LAST_SERIAL = 18_264, 73_051  # 1950 to 2100
_SURELY_DATES = 20  # this many distinct numbers are not all valid dates by chance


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
    if types.is_decimal(kind):  # by way of text, which gives the float nearest to each
        integers = cast_or_none(column, pa.int64()) if kind.scale == 0 else None
        return column.cast(pa.string()).cast(pa.float64()) if integers is None else integers
    if types.is_null(kind) or types.is_floating(kind):
        return column.cast(pa.float64())
    if types.is_temporal(kind):
        return _simplified_time(column)
    return None if types.is_nested(kind) else cast_or_none(column, pa.string())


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
    if not types.is_timestamp(kind) or (kind.tz and not is_zone(kind.tz)):
        return None
    wanted = pa.timestamp("us", kind.tz)
    return column.cast(wanted, safe=False) if kind.unit == "ns" else cast_or_none(column, wanted)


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


def clean_times(column: pa.ChunkedArray, keep_clock: bool) -> pa.ChunkedArray:
    """Times that are all midnight, with no zone, are dates: that is how pandas and Excel hold one."""
    if types.is_time(column.type):
        return column
    is_date = types.is_date(column.type)
    ticks = column.cast(pa.int32() if is_date else pa.int64())
    low, high = (day * (1 if is_date else DAY) for day in (_FIRST_DAY, _LAST_DAY))
    if some(outside := pc.or_(pc.less(ticks, low), pc.greater(ticks, high))):
        raise BadCells(outside, "is too near or past the year 1 or 10000. Leave the cell empty")
    if is_date or keep_clock or column.type.tz:
        return column
    for part in (column.slice(0, 100), column):
        if not every(pc.equal(pc.floor_temporal(part, unit="day"), part)):
            return column
    return column.cast(pa.date32())


def numbers_as_times(name: str, column: pa.ChunkedArray, role: Role | None) -> pa.ChunkedArray | None:
    """Dates such as 20240131 or a spreadsheet's 45322. Where a time is asked for, years and epochs too."""
    low, high = (bound.as_py() for bound in pc.min_max(column).values())
    if low is None:
        return column.cast(pa.int64()).cast(pa.timestamp("us")) if role == "time" else None
    named = role in ("time", "order") or bool(_DATE_NAME.search(name))
    forms = [date_forms.BARE_YEAR] if role == "time" else []
    if 19000101 <= low <= high <= 20991231 or (named and low >= 1900010100 and high <= 20991231235959):
        forms = [date_forms.COMPACT_DATE, date_forms.COMPACT_TIME]
    elif named and 190001 <= low <= high <= 209912 and not re.search("(?i)week|wk", name):
        forms = [date_forms.COMPACT_MONTH]
    if forms and (integers := cast_or_none(column, pa.int64())) is not None:
        cells = Cells.of(integers)
        for form in forms if named or cells.spellings >= _SURELY_DATES else []:
            if every(matches(cells.values, form)):
                try:
                    return cells.spread(WrittenTimes(cells.values, form).parse(None))
                except BadCells:
                    break
    may_be_serials = role == "time" or _ONLY_DATE_NAME.fullmatch(name)
    if may_be_serials and _FIRST_SERIAL <= low <= high <= _LAST_SERIAL:
        seconds = pc.round(pc.multiply(pc.subtract(column.cast(pa.float64()), _EXCEL_EPOCH), 86_400))
        return seconds.cast(pa.int64()).cast(pa.timestamp("s")).cast(pa.timestamp("us"))
    return _epoch_times(column, low, high) if role == "time" else None


def _epoch_times(column: pa.ChunkedArray, low: float, high: float) -> pa.ChunkedArray:
    """The unit is the one that puts every time between 1973 and 2286, as only one can."""
    for unit, ticks in (("s", 1), ("ms", 10**3), ("us", 10**6), ("ns", 10**9)):
        if 10**8 * ticks <= low and high < min(10**10 * ticks, 2**63):
            times = column.cast(pa.int64(), safe=False).cast(pa.timestamp(unit))
            return times.cast(pa.timestamp("us"), safe=False)
    raise BadCells(column.is_valid(), "is not a date or a time. Write it like 2024-01-31")
