"""Dates and times from text. A column has one form, decided from all of its cells."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from leadtime.tables.cells import date_forms as forms
from leadtime.tables.cells.distinct import cast_or_none, every, some
from leadtime.tables.cells.faults import Ambiguous, BadCells
from leadtime.tables.cells.zones import zone_for
from leadtime.tables.options import DateOrder

Integers = NDArray[np.int64]
MICROSECONDS = 1_000_000
DAY = 86_400 * MICROSECONDS
_SURELY_SORTED = 8  # this many distinct dates are not in order by chance
_CENTURY_PIVOT = 50  # 49 is 2049 and 50 is 1950


def iso_times(values: pa.Array) -> pa.Array | None:
    """ISO dates, or times with no offset, by Arrow's own parser."""
    dates = cast_or_none(values, pa.date32())
    return cast_or_none(values, pa.timestamp("us")) if dates is None else dates


class WrittenTimes:
    """A column's cells, taken apart by one form."""

    def __init__(self, values: pa.Array, form: str) -> None:
        self._parts = pc.extract_regex(pc.utf8_lower(values), f"^(?:{form})$")
        self._has = {field.name for field in self._parts.type}
        self.form = form
        self.fits = self._parts.is_valid()
        self._filled = self.fits.to_numpy(zero_copy_only=False)

    def shown_order(self) -> DateOrder | None:
        """The order that the cells themselves prove, by the first number past 12."""
        if self.form not in (forms.EITHER_ORDER, forms.DOTTED):
            return None
        day_first, month_first = self._number("day") > 12, self._number("month") > 12
        if not (day_first | month_first).any():
            return None
        return "dmy" if day_first[(day_first | month_first).argmax()] else "mdy"

    def seems_year_first(self) -> bool:
        """24-01-31 is a date with the day first too. Only the order of the rows tells them apart."""
        if self.form not in (forms.EITHER_ORDER, forms.DOTTED) or self._filled.sum() < _SURELY_SORTED:
            return False
        first, middle, last = (self._number(part)[self._filled] for part in ("day", "month", "year"))
        if last.max() > 31 or middle.max() > 12 or _in_order(last, middle, first):
            return False
        return _in_order(first, middle, last) and not _in_order(last, first, middle)

    def parse(self, order: DateOrder | None) -> pa.Array:
        """Raises Ambiguous when `order` is needed and None."""
        clock = self._clock()
        if "year" not in self._has:
            self._refuse(clock >= DAY, "is not a time of day. Write the end of the day as 00:00 of the next")
            return pa.array(clock, pa.int64(), mask=~self._filled).cast(pa.time64("us"))
        local = self._days(order) * DAY + clock
        offsets = self._offsets()
        if offsets is None:
            return pa.array(local, pa.timestamp("us"), mask=~self._filled)
        instants = local - offsets * MICROSECONDS
        zone = zone_for(instants[self._filled], offsets[self._filled])
        return pa.array(instants, pa.timestamp("us", zone), mask=~self._filled)

    def _text(self, name: str) -> pa.Array:
        if name not in self._has:
            return pa.repeat("", len(self._parts))
        return pc.struct_field(self._parts, name).fill_null("")

    def _number(self, name: str, default: int = 0) -> Integers:
        return _integers(self._text(name), default)

    def _refuse(self, wrong: NDArray[np.bool_], complaint: str) -> None:
        if (wrong & self._filled).any():
            raise BadCells(pa.array(wrong & self._filled), complaint)

    def _days(self, order: DateOrder | None) -> Integers:
        year = self._number("year", 1970)
        year = np.where(year >= 100, year, year + np.where(year < _CENTURY_PIVOT, 2000, 1900))
        if "week" in self._has:
            return self._week_days(year)
        month, day = self._month_and_day(order)
        months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
        wrong = (month < 1) | (month > 12) | (days.astype("datetime64[M]") != months)
        if self.form in (forms.EITHER_ORDER, forms.DOTTED):
            first = "month" if order == "mdy" else "day"
            self._refuse(wrong, f"is no date with the {first} first. Correct it, or check date_order=dmy|mdy")
        self._refuse(wrong, "is not a day of the calendar. Correct it")
        return np.asarray(days, np.int64)

    def _month_and_day(self, order: DateOrder | None) -> tuple[Integers, Integers]:
        month, day = self._number("month", 1), self._number("day", 1)
        if "quarter" in self._has:
            return self._number("quarter", 1) * 3 - 2, day
        if "name" in self._has:
            places = pc.index_in(self._text("name"), pa.array(list(forms.MONTH_NUMBERS))).fill_null(0)
            return np.array(list(forms.MONTH_NUMBERS.values()))[places.to_numpy()], day
        if self.form == forms.EITHER_ORDER and order is None and (month != day).any():
            complaint = "may have the day or the month first. Add date_order=dmy or date_order=mdy"
            raise Ambiguous(pa.array(month != day), complaint, "date_order")
        if self.form in (forms.EITHER_ORDER, forms.DOTTED) and order == "mdy":
            return day, month
        return month, day

    def _week_days(self, year: Integers) -> Integers:
        """An ISO week is named for its Thursday, and starts on the Monday before."""
        years = (year - 1970).astype("datetime64[Y]")
        january_4 = years.astype("datetime64[D]").astype(np.int64) + 3
        monday = january_4 - (january_4 + 3) % 7 + (self._number("week", 1) - 1) * 7
        thursday_year = (monday + 3).astype("datetime64[D]").astype("datetime64[Y]")
        self._refuse(thursday_year != years, "is not an ISO week of that year. Write the week's first day")
        days: Integers = monday + self._number("weekday", 1) - 1
        return days

    def _clock(self) -> Integers:
        hour, minute, second = map(self._number, ("hour", "minute", "second"))
        half = self._text("half").to_numpy(zero_copy_only=False) if some(self._given("half")) else None
        if half is not None:
            self._refuse((half != "") & (hour > 12), "is not a time on the 12-hour clock. Correct it")
            hour = np.where(half == "", hour, hour % 12 + np.where(half == "p", 12, 0))
        fraction = _integers(pc.utf8_slice_codeunits(pc.utf8_rpad(self._text("fraction"), 6, "0"), 0, 6), 0)
        clock: Integers = (hour * 3600 + minute * 60 + second) * MICROSECONDS + fraction
        self._refuse((clock > DAY) | (minute > 59) | (second > 59), "is not a time of day. Correct it")
        return clock

    def _given(self, name: str) -> pa.Array:
        return pc.not_equal(self._text(name), "")

    def _offsets(self) -> Integers | None:
        """Each cell's offset from UTC in seconds, or None where no cell has one."""
        given = self._given("offset")
        if not some(given):
            return None
        if not every(given.filter(self.fits)):
            complaint = "has no offset from UTC, while other rows do. Give every row one, or none"
            raise BadCells(pc.and_not(self.fits, given), complaint)
        spellings = self._text("offset").dictionary_encode()
        digits = pc.utf8_rpad(pc.replace_substring_regex(spellings.dictionary, r"\D", ""), 4, "0")
        hours, minutes = np.divmod(_integers(digits, 0), 100)
        west = pc.match_substring(spellings.dictionary, "-").to_numpy(zero_copy_only=False)
        places = spellings.indices.to_numpy()
        self._refuse(((hours > 18) | (minutes > 59))[places], "has an impossible offset from UTC. Correct it")
        seconds: Integers = (np.where(west, -1, 1) * (hours * 3600 + minutes * 60))[places]
        return seconds


def _in_order(year: Integers, month: Integers, day: Integers) -> bool:
    steps = np.diff(10_000 * year + 100 * month + day)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _integers(digits: pa.Array, default: int) -> Integers:
    integers: Integers = pc.if_else(pc.equal(digits, ""), str(default), digits).cast(pa.int64()).to_numpy()
    return integers
