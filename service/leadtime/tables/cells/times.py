"""Times that came as numbers or with a type of their own."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leadtime.tables.cells import date_forms
from leadtime.tables.cells.dates import DAY, MICROSECONDS, WrittenTimes
from leadtime.tables.cells.distinct import Cells, cast_or_none, every, matches, some
from leadtime.tables.cells.faults import BadCells
from leadtime.tables.expected import Role
from leadtime.tables.raw import SERIAL_EPOCH

types = pa.types
_DATE_NAME = re.compile(r"(?i)date|datum|fecha|day|time|month|period|week|^d[st]$|^ym|^yyyy")
_ONLY_DATE_NAME = re.compile(r"(?i)date|datum|fecha|week|month")  # 45000 under these counts nothing
_FIRST_DAY, _LAST_DAY = -719_161, 2_932_895  # a day inside what Python's dates hold, in any zone
_FIRST_SERIAL, _LAST_SERIAL = 18_264, 73_051  # 1950 to 2100
_SURELY_DATES = 20  # this many distinct numbers are not all valid dates by chance
_DRIFT = 50_000  # µs; a year of =A2+1/24 drifts by 3 ms


def without_drift(column: pa.ChunkedArray, in_workbook: bool) -> pa.ChunkedArray:
    """Times that a spreadsheet added up in floating point, such as 19:59:59.999, as the times it shows.

    Outside a workbook, only several times that are all so near to whole minutes show that.
    """
    if types.is_date(column.type):
        return column
    ticks, step = column.cast(pa.int64()), MICROSECONDS * (1 if in_workbook else 60)
    ends = pa.chunked_array([*ticks[:100].chunks, *ticks[-100:].chunks])
    if not 0 < _largest_drift(ends, step) <= _DRIFT or _largest_drift(ticks, step) > _DRIFT:
        return column
    rounded, distinct = pc.round_to_multiple(ticks, step), pc.count_distinct(ticks).as_py()
    if distinct < 3 and not in_workbook:
        return column
    if types.is_time(column.type):
        return pc.if_else(pc.equal(rounded, DAY), 0, rounded).cast(column.type)
    are_bursts = 2 * pc.count_distinct(rounded).as_py() <= distinct  # of readings, which rounding would merge
    return column if are_bursts else rounded.cast(column.type)


def _largest_drift(ticks: pa.ChunkedArray, step: int) -> int:
    past = ticks.drop_null().to_numpy() % step
    return int(np.minimum(past, step - past).max(initial=0))


def cleaned(column: pa.ChunkedArray, keep_clock: bool) -> pa.ChunkedArray:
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
    for part in (column.slice(0, 100), *column.chunks):
        if not every(pc.equal(pc.floor_temporal(part, unit="day"), part)):
            return column
    return column.cast(pa.date32())


def from_numbers(
    name: str, column: pa.ChunkedArray, role: Role | None, serial_epoch: int | None
) -> pa.ChunkedArray | None:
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
        seconds = pc.round(
            pc.multiply(pc.subtract(column.cast(pa.float64()), serial_epoch or SERIAL_EPOCH), 86_400)
        )
        return seconds.cast(pa.int64()).cast(pa.timestamp("s")).cast(pa.timestamp("us"))
    return _epoch_times(column, low, high) if role == "time" else None


def _epoch_times(column: pa.ChunkedArray, low: float, high: float) -> pa.ChunkedArray:
    """The unit is the one that puts every time between 1973 and 2286, as only one can."""
    for unit, ticks in (("s", 1), ("ms", 10**3), ("us", 10**6), ("ns", 10**9)):
        if 10**8 * ticks <= low and high < min(10**10 * ticks, 2**63):
            times = column.cast(pa.int64(), safe=False).cast(pa.timestamp(unit))
            return times.cast(pa.timestamp("us"), safe=False)
    raise BadCells(column.is_valid(), "is not a date or a time. Write it like 2024-01-31")
