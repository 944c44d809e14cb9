"""Every event that might matter: holidays with the days around them, and places in the month or year."""

from __future__ import annotations

import calendar
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from dateutil.easter import easter
from scipy import sparse

from leadtime_models import presets
from leadtime_models.series.arrays import Indexes, runs
from leadtime_models.series.effects.effects import Event
from leadtime_models.series.panel import Periods
from leadtime_models.series.time.calendar import holidays_of
from leadtime_models.series.time.grid import DAY, day_and_length, first_day_of, month_of, weekday_of

_YEARS_BEFORE, _YEARS_AFTER = 10, 60  # the data, for which an event's days are stored
_ANY = "Any holiday"
_AROUND = [
    (0, 2),
    (0, 3),
    (0, 7),
    (1, 7),
    (-1, 4),
    (-1, 7),
    (-3, 3),
    (-7, 7),
    (-14, 14),
    (-21, 21),
]  # first day, length


@dataclass(frozen=True)
class Candidate:
    name: str
    dates: Indexes  # days since 1970
    offset: int  # of its first day from each date
    length: int
    workdays_only: bool
    is_holiday: bool
    threshold: float  # the t-statistic that it needs: the more there are of its sort, the higher

    def event(self) -> Event:
        days = (self.dates[:, None] + self.offset + np.arange(self.length)).ravel()
        days = np.unique(days[weekday_of(days * DAY) < 5] if self.workdays_only else days)
        last = self.offset + self.length - 1
        span = f" {self.offset:+d} to {last:+d} days" if self.length > 1 else f" {last:+d} days" * bool(last)
        return Event(
            self.name + span + ", on weekdays" * self.workdays_only, days, self.length, self.is_holiday
        )


@dataclass(frozen=True)
class Candidates:
    """With their occurrences in some periods."""

    each: list[Candidate]
    exposures: sparse.csr_array  # [occurrences, periods]
    owners: Indexes  # [occurrences], ascending

    @classmethod
    def within(cls, periods: Periods, country: str | None) -> Candidates:
        lengths, first, stop = periods.stops - periods.starts, int(periods.starts[0]), int(periods.stops[-1])
        each = list(_candidates(first, stop, int(lengths[0]), country))
        dates = [one.dates[slice(*one.dates.searchsorted([first - 7, stop + 21]))] for one in each]
        owners = np.repeat(np.arange(len(each)), [len(some) for some in dates])
        offsets, spans, workdays = (
            np.array([getattr(one, name) for one in each])[owners]
            for name in ("offset", "length", "workdays_only")
        )
        days = runs(np.concatenate(dates) + offsets, spans)
        occurrences = np.repeat(np.arange(len(owners)), spans)
        kept = (days >= first) & (days < stop) & ~(workdays[occurrences] & (weekday_of(days * DAY) >= 5))
        shares = 1 / np.minimum(spans, lengths[0])[occurrences[kept]]
        by_day = sparse.csr_array(
            (shares, (occurrences[kept], days[kept] - first)), (len(owners), stop - first)
        )
        members = runs(periods.starts - first, lengths), np.repeat(np.arange(len(lengths)), lengths)
        return cls(
            each,
            by_day @ sparse.csr_array((np.ones(lengths.sum()), members), (stop - first, len(lengths))),
            owners,
        )


def _candidates(first: int, stop: int, period_days: int, country: str | None) -> Iterator[Candidate]:
    preset = presets.Events
    first_year, last_year = month_of(np.array([first, stop]) * DAY) // 12 + 1970
    years = range(max(first_year - _YEARS_BEFORE, 2), min(last_year + _YEARS_AFTER, 9998))
    variants = (False, True) if period_days == 1 else (False,)
    farthest = 7 if period_days == 1 else 14 if period_days < 28 else 0
    around = [(offset, 1) for offset in range(-farthest, farthest + 1)] + _AROUND
    named = _holidays(country, years) if country else {}
    for (name, dates), (offset, length), workdays in product(named.items(), around, variants):
        threshold = preset.holiday_threshold if (offset, length) == (0, 1) else preset.around_threshold
        if name != _ANY or (length == 1 and abs(offset) <= 1):
            yield Candidate(name, dates, offset, length, workdays, True, threshold)
    easters = np.array([easter(year) for year in years], "datetime64[D]").astype(np.int64)
    for offset, length in around:
        yield Candidate("Easter", easters, offset, length, False, bool(country), preset.month_threshold)
    if period_days < 28:
        days = np.arange(*first_day_of(12 * (np.array([years.start, years.stop]) - 1970)))
        for name, dates, spans, threshold in _places(days, period_days):
            for (offset, length), workdays in product(spans, variants):
                yield Candidate(name, dates, offset, length, workdays, False, threshold)


def _holidays(country: str, years: range) -> dict[str, Indexes]:
    """The first day of each occurrence, by name; and under one more name, every day of them all."""
    found: dict[str, list[int]] = defaultdict(list)
    for day, name in (holiday for year in years for holiday in holidays_of(country, year)):
        found[re.sub(r" \(.*\)", "", name) + " (observed)" * ("observed" in name)].append(day)
    named = {name: np.unique(days) for name, days in found.items()}
    firsts = {name: days[np.r_[True, np.diff(days) > 1]] for name, days in named.items()}
    return firsts | ({_ANY: np.unique(np.concatenate(list(named.values())))} if named else {})


def _places(days: Indexes, period_days: int) -> Iterator[tuple[str, Indexes, list[tuple[int, int]], float]]:
    preset, months = presets.Events, month_of(days * DAY)
    (day, length), weekday = day_and_length(days * DAY, months), weekday_of(days * DAY)
    workdays, changes = days[weekday < 5], np.diff(months[weekday < 5]) > 0
    monthly = {f"Day {number} of the month": days[day == number] for number in range(1, 29)}
    monthly |= {f"Day {left + 1} from the month's end": days[length - day == left] for left in range(3)}
    monthly |= {
        "First weekday of the month": workdays[1:][changes],
        "Last weekday of the month": workdays[:-1][changes],
    }
    for name, dates in monthly.items():
        yield name, dates, [(0, 1), (0, 2), (0, 3), (0, 10)], preset.month_threshold
    for month in range(12):
        own, name = months % 12 == month, calendar.month_name[month + 1]
        dates, number, left, weekdays = days[own], day[own], (length - day)[own], weekday[own]
        for one in range(1, 32):
            yield (
                f"{one} {name}",
                dates[number == one],
                [(0, 1), (0, 3), (0, 7), (0, 14)],
                preset.date_threshold,
            )
        weeks = {f"{week + 1}.": (number - 1) // 7 == week for week in range(4)} | {"Last": left < 7}
        for (which, inside), one in product(weeks.items(), range(7) if period_days == 1 else [3]):
            yield (
                f"{which} {calendar.day_name[one]} of {name}",
                dates[inside & (weekdays == one)],
                [(0, 1), (1, 1)],
                preset.date_threshold,
            )
