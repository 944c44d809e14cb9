"""The column or two that order rows, as one array and as integers."""

import datetime
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Integers
from leadtime_models.data.faults import first_fault
from leadtime_models.data.names import select
from leadtime_models.data.rows import to_numbers
from leadtime_models.data.types import column_type, one_array
from leadtime_models.errors import InputError

_MICROSECONDS_AN_HOUR = 3_600_000_000


def time_values(table: pa.Table, names: Sequence[str]) -> pa.Array:
    """The rows' times, with none empty: date32, timestamp[us] (perhaps with a zone) or int64."""
    chosen = select(table, names)
    first, *rest = (_without_gaps(one_array(chosen[name]), name, table) for name in names)
    if pa.types.is_string(first.type):
        first = _from_iso(first)
    if rest:
        return _date_and_clock(first, rest[0], names, table)
    if pa.types.is_date(first.type):
        return first.cast(pa.date32())
    if pa.types.is_timestamp(first.type):
        return first.cast(pa.timestamp("us", first.type.tz), safe=False)
    return _whole_numbers(first, names[0])


def time_keys(times: pa.Array) -> Integers:
    """int64 that sorts as the times do: epoch microseconds (UTC if zoned), or the whole numbers."""
    if pa.types.is_date(times.type):
        times = times.cast(pa.timestamp("us"))
    keys: Integers = times.cast(pa.int64()).to_numpy()
    return keys


def spell_times(times: pa.Array) -> list[str | int]:
    """Times as JSON holds them: ISO 8601, or whole numbers."""
    return [time if isinstance(time, int) else time.isoformat() for time in times.to_pylist()]


def key_of(time: str | int, like: pa.DataType, loc: Sequence[str] = ()) -> int:
    """The `time_keys` key of a time written in a spec. One with no offset is read in the column's zone."""
    try:
        if pa.types.is_integer(like):
            return int(np.int64(time))
        is_period = re.fullmatch(r"\d{4}(-\d\d)?", str(time))  # ISO 8601, but not to `fromisoformat`
        moment = datetime.datetime.fromisoformat(f"{time}-01-01"[:10] if is_period else str(time))
    except (ValueError, OverflowError):
        form = "a whole number" if pa.types.is_integer(like) else "an ISO 8601 time such as '2024-03-01'"
        raise InputError(f"{time!r} does not match the time column. Give {form}.", loc) from None
    zone = getattr(like, "tz", None)
    if zone and not moment.tzinfo:
        import pandas as pd  # Arrow's own conversion needs the system's zone files

        moment = pd.Timestamp(moment).tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    offset = (moment.utcoffset() if zone else None) or datetime.timedelta()
    return int(
        (np.datetime64(moment.replace(tzinfo=None), "us") - np.timedelta64(offset, "us")).astype(np.int64)
    )


def _from_iso(text: pa.Array) -> pa.Array:
    """`pandas.read_csv` leaves dates as text. Text that is not all ISO 8601 stays as it is."""
    for type_ in (pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            return text.cast(type_)
    return text


def _without_gaps(column: pa.Array, name: str, table: pa.Table) -> pa.Array:
    if (empty := column.is_null(nan_is_null=True)).true_count:
        _, row, others = first_fault(table, empty)
        raise InputError(f"Time column {name!r} is empty in row {row}.{others} Fill or remove it.", ("time",))
    return column


def _whole_numbers(column: pa.Array, name: str) -> pa.Array:
    if pa.types.is_time(column.type):
        raise InputError(
            f"Column {name!r} holds times of day. Give time as [date column, {name!r}].", ("time",)
        )
    if column_type(column.type) == "number":
        try:
            return column.cast(pa.int64())
        except pa.ArrowInvalid:
            pass
    example = f", such as {str(column[0].as_py())[:80]!r}" if len(column) else ""
    raise InputError(
        f"Time column {name!r} must hold dates, times or whole numbers, but holds other values{example}. "
        f"If they are dates, write them as 2024-03-01 or upload with type={name}:time.",
        ("time",),
    )


def _date_and_clock(date: pa.Array, clock: pa.Array, names: Sequence[str], table: pa.Table) -> pa.Array:
    if not (pa.types.is_date(date.type) or pa.types.is_timestamp(date.type)):
        raise InputError(
            f"The first of two time columns must hold dates, and {names[0]!r} does not.", ("time",)
        )
    if pa.types.is_time(clock.type):
        elapsed = clock.cast(pa.time64("us"), safe=False).cast(pa.int64()).to_numpy()
    else:
        hours = to_numbers(clock, names[1], table=table)
        outside = (hours < 0) | (hours > 24)
        if outside.any():
            place, row, others = first_fault(table, outside)
            message = f"Column {names[1]!r} must hold times of day or hours from 0 to 24"
            raise InputError(f"{message}, but row {row} is {hours[place]:g}.{others}", ("time",))
        elapsed = np.round(hours * _MICROSECONDS_AN_HOUR).astype(np.int64)
    stamps = date.cast(pa.timestamp("us", getattr(date.type, "tz", None)), safe=False)
    return pa.array(time_keys(stamps) + elapsed).cast(stamps.type)
