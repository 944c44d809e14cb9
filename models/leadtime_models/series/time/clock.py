"""How a table writes its times, and the whole numbers that the grid counts them in."""

from __future__ import annotations

import re
from datetime import datetime
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict

from leadtime_models.data.faults import first_fault
from leadtime_models.data.names import select
from leadtime_models.data.times import spell_times, time_keys, time_values
from leadtime_models.errors import InputError
from leadtime_models.series.arrays import Indexes, distinct
from leadtime_models.series.time.grid import DAY, HOUR, SECOND
from leadtime_models.series.time.zones import NEVER, to_instants, to_instants_in_order, to_wall

# The years 1 to 9999, less a day at each end for offsets: what ISO 8601 and Python can spell.
_EARLIEST, _LATEST = -719_161 * DAY, 2_932_895 * DAY
_DIGIT_PATTERNS = {6: ("%Y%m", "%G%V"), 8: ("%Y%m%d",), 10: ("%Y%m%d%H",)}


class Clock(BaseModel):
    """Times are counted on the zone's wall clock, so that a day is a step even when it has 25 hours.

    With `absolute` they are counted as instants instead, so that both 02:00s of a clock change are steps.
    """

    model_config = ConfigDict(frozen=True)

    columns: tuple[str, ...]
    form: Literal["date", "timestamp", "steps", "epoch", "digits"]
    zone: str | None = None
    has_offsets: bool = False
    absolute: bool = False
    per_second: int = 1  # epoch: how many units make a second
    pattern: str = ""  # digits: a strptime pattern, for dates such as 20240131
    second_column: Literal["time", "hour", "hour_ending"] | None = None

    @property
    def dated(self) -> bool:
        return self.form != "steps"

    def read(self, table: pa.Table, series: Indexes) -> Indexes:
        """Each row's time. `series` tells apart the two passes of a repeated hour that has no offset."""
        values = time_values(table, self.columns)
        times, are_instants = self._as_microseconds(values)
        if self.zone is None or are_instants == self.absolute:
            return times
        if are_instants:
            return to_wall(times, self.zone)
        instants = to_instants_in_order(times, self.zone, series)
        if (instants == NEVER).any():
            place, row, others = first_fault(table, instants == NEVER)
            raise InputError(
                f"Row {row} has the time {spell_times(values[place : place + 1])[0]}, which the clocks of "
                f"{self.zone} skipped.{others} Mend the row, or give the zone that the times are really in.",
                ("time",),
            )
        return instants

    def span_of(self, time: str | int, member: str) -> tuple[int, int]:
        """The first and last moment of a time that a spec or a request gives: a date lasts all day."""
        try:
            first, last = self._span_of(str(time))
            self.check_range(np.array([first, last], np.int64))
        except (ValueError, OverflowError):
            form = (
                "a date or time such as '2024-03-01' or '2024-03-01T10:00'"
                if self.dated
                else "a whole number"
            )
            form += ", with no offset" * (self.dated and self.zone is None)
            raise InputError(f"`{member}` is {str(time)[:80]!r}. Give {form}.", (member,)) from None
        return first, last

    def _span_of(self, text: str) -> tuple[int, int]:
        if not self.dated:
            return int(text), int(text)
        if self.form in ("epoch", "digits") and text.isdigit():
            first = int(self.read(pa.table({self.columns[0]: [int(text)]}), np.zeros(1, np.int64))[0])
            return first, first + (DAY - 1) * (self.pattern == "%Y%m%d")
        if re.fullmatch(r"\d{4}(-\d\d){0,2}", text):
            edges = (np.datetime64(text) + np.arange(2)).astype("datetime64[us]").view(np.int64)
            first, stop = to_instants(edges, self.zone) if self.zone and self.absolute else edges
            late = self.second_column == "hour_ending"  # its day runs from after midnight to midnight
            return int(first) + late, int(stop) - 1 + late
        moment = datetime.fromisoformat(text)
        times, offset = (
            np.array([moment.replace(tzinfo=None)], "datetime64[us]").view(np.int64),
            moment.utcoffset(),
        )
        if offset is not None and self.form != "date":
            if self.zone is None and self.form != "epoch":
                raise ValueError("the times have no zone")
            times = times - int(offset.total_seconds() * SECOND)
            times = to_wall(times, self.zone) if self.zone and not self.absolute else times
        elif self.zone and self.absolute:
            return int(to_instants(times, self.zone)[0]), int(to_instants(times, self.zone, first=False)[0])
        return int(times[0]), int(times[0])

    def wall(self, times: Indexes) -> Indexes:
        return to_wall(times, self.zone) if self.zone and self.absolute else times

    def write(self, times: Indexes) -> list[pa.Array]:
        """The time columns, as the training table had them."""
        if self.second_column is None:
            return [self.values(times)]
        wall = self.wall(times)
        days = (wall - (self.second_column == "hour_ending")) // DAY
        elapsed = wall - days * DAY
        if self.second_column == "time":
            return [_dates(days), pa.array(elapsed, pa.time64("us"))]
        return [_dates(days), pa.array(elapsed / HOUR if (elapsed % HOUR).any() else elapsed // HOUR)]

    def spell(self, times: Indexes) -> list[str | int]:
        return spell_times(self.values(times))

    def spell_one(self, time: int | np.integer) -> str | int:
        return self.spell(np.array([time], np.int64))[0]

    def check_range(self, times: Indexes) -> None:
        low, high = (_EARLIEST, _LATEST) if self.dated else (-(2**60), 2**60)
        if len(times) and not low <= times.min() <= times.max() <= high:
            raise InputError(
                f"Times in {self.columns[0]!r}, or those ahead of them, are out of range.", ("time",)
            )

    def _as_microseconds(self, values: pa.Array) -> tuple[Indexes, bool]:
        """Also whether they are instants, and not wall-clock readings."""
        times = np.asarray(time_keys(values), np.int64)
        name, whole = self.columns[0], pa.types.is_integer(values.type)
        if whole != (self.form == "steps") and self.form not in ("epoch", "digits"):
            found, wanted = ("whole numbers", "dates or times") if whole else ("dates", "whole numbers")
            raise InputError(f"Time column {name!r} holds {found}, but held {wanted} in training.", ("time",))
        has_offsets = getattr(values.type, "tz", None) is not None
        if has_offsets and self.zone is None and self.form != "epoch":
            message = f"Times in {name!r} have an offset, but had none in training. Send them without it."
            raise InputError(message, ("time",))
        if whole and self.form == "epoch":
            times = _rescale(times, self.per_second, SECOND)
        elif whole and self.form == "digits":
            times = _parse_digits(times, self.pattern, name)
        self.check_range(times)
        return times, has_offsets or (whole and self.form == "epoch")

    def values(self, times: Indexes) -> pa.Array:
        """The times as one column."""
        if self.zone and (self.has_offsets or self.form == "epoch"):
            times = times if self.absolute else to_instants(times, self.zone)
        else:
            times = self.wall(times)
        if self.form == "date":
            return _dates(times // DAY)
        if self.form == "timestamp":
            return pa.array(times, pa.timestamp("us", self.zone if self.has_offsets else None))
        if self.form == "digits":
            found, places = distinct(times)
            spelt = [int(time.strftime(self.pattern)) for time in found.view("datetime64[us]").tolist()]
            return pa.array(np.array(spelt, np.int64)[places])
        return pa.array(_rescale(times, SECOND, self.per_second) if self.form == "epoch" else times)


def find_clock(table: pa.Table, columns: list[str], zone: str | None) -> Clock:
    """A wall clock for the table; the caller tries `absolute` too where there is a zone."""
    values = time_values(table, columns)
    if pa.types.is_integer(values.type):
        return _whole_number_clock(values.to_numpy(), columns[0], zone)
    own_zone = getattr(values.type, "tz", None)
    second: Literal["time", "hour", "hour_ending"] | None = None
    if len(columns) == 2:
        column = select(table, columns).column(1)
        second = "time" if pa.types.is_time(column.type) else "hour"
        if pa.types.is_integer(column.type) and pc.min_max(column).as_py()["max"] == 24:
            second = "hour_ending"
    return Clock(
        columns=tuple(columns),
        form="date" if pa.types.is_date(values.type) else "timestamp",
        zone=zone or own_zone,
        has_offsets=own_zone is not None,
        second_column=second,
    )


def _whole_number_clock(numbers: Indexes, name: str, zone: str | None) -> Clock:
    largest = max(int(numbers.max()), -int(numbers.min()))
    digits = len(str(largest))
    if 1900 <= numbers.min() // 10 ** max(digits - 4, 0) <= 2100:
        for pattern in _DIGIT_PATTERNS.get(digits, ()):
            try:
                _parse_digits(numbers, pattern, name)
            except InputError:
                continue
            return Clock(columns=(name,), form="digits", pattern=pattern, zone=zone)
    if digits < 9:
        return Clock(columns=(name,), form="steps")
    return Clock(columns=(name,), form="epoch", per_second=1000 ** min((digits - 9) // 3, 3), zone=zone)


def _parse_digits(numbers: Indexes, pattern: str, name: str) -> Indexes:
    found, places = distinct(numbers)
    times = []
    for number in found.tolist():
        try:
            # An ISO week parses only together with a weekday.
            time = datetime.strptime(f"{number} 1", f"{pattern} %u")
        except ValueError:
            time = None
        if time is None or time.strftime(pattern) != str(number):
            raise InputError(
                f"{number} in {name!r} is not a date written as {pattern}, as in training.", ("time",)
            )
        times.append(time)
    return np.array(times, "datetime64[us]").view(np.int64)[places]


def _rescale(times: Indexes, per_second: int, wanted: int) -> Indexes:
    if per_second >= wanted:
        return times // (per_second // wanted)
    factor = wanted // per_second
    most = np.iinfo(np.int64).max // factor  # saturate, so that the range check sees it
    scaled: Indexes = times.clip(-most, most) * factor
    return scaled


def _dates(days: Indexes) -> pa.Array:
    return pa.array(days.astype(np.int32), pa.date32())
