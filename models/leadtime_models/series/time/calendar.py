"""Calendar inputs that suit the frequency: cycles as waves and as codes, and public holidays."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from leadtime_models.errors import InputError
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.panel import Calendar, Periods
from leadtime_models.series.time.grid import (
    DAY,
    HALF_MONTH,
    HOUR,
    WEEK,
    YEAR,
    first_day_of,
    month_of,
    weekday_of,
)

_MOST_TIMES_KEPT = 4096

Numbers = dict[str, NDArray[np.float64]]
Categories = dict[str, tuple[Indexes, int]]  # codes from 0, and how many there are


def dated_calendar(times: Indexes, step: int, country: str | None) -> Calendar:
    """`times` are wall-clock microseconds, and `step` is about how many lie between two."""
    if len(times) > _MOST_TIMES_KEPT:
        return _dated_calendar(times, step, country)
    return _kept_calendar(np.asarray(times, np.int64).tobytes(), step, country)


@lru_cache(maxsize=32)
def _kept_calendar(times: bytes, step: int, country: str | None) -> Calendar:
    """Most series of a version span the same times."""
    return _dated_calendar(np.frombuffer(times, np.int64), step, country)


def _dated_calendar(times: Indexes, step: int, country: str | None) -> Calendar:
    numbers: Numbers = {}
    categories: Categories = {}
    months = month_of(times)
    if step < HOUR:
        numbers |= _waves("hour", times % HOUR / HOUR, 1)
    if step < DAY:
        numbers |= _waves("day", times % DAY / DAY, 2)
        categories["hour"] = times % DAY // HOUR, 24
    if step < WEEK:
        numbers |= _waves("week", times % WEEK / WEEK, 1)
        numbers["weekend"] = (weekday_of(times) >= 5).astype(float)
        categories["weekday"] = weekday_of(times), 7
    if DAY <= step <= WEEK or step == HALF_MONTH:
        numbers |= _waves("month", (times // DAY - first_day_of(months)) / 31, 1)
    if step < 360 * DAY:
        through_year = times % YEAR / YEAR if step < 29 * DAY else months % 12 / 12
        numbers |= _waves("year", through_year, 1 if step < DAY else 2)
        categories["month"] = months % 12, 12
    if country is not None:
        numbers |= _holidays(times // DAY, max(step // DAY, 1), country)
    return replace(_inputs(len(times), numbers, categories), periods=_periods(times, step), country=country)


def step_calendar(ticks: Indexes, season: int) -> Calendar:
    """For whole-number times, which have no dates: the place within the season."""
    if season == 1:
        return _inputs(len(ticks), {}, {})
    place = ticks % season
    return _inputs(len(ticks), _waves("season", place / season, 2), {"season": (place, season)})


def check_country(country: str) -> None:
    try:
        holidays_of(country, 2020)
    except NotImplementedError:
        raise InputError(
            f"`holidays` {country!r} is not a known country. Use an ISO 3166 code such as US or DE, "
            "or one with a region, such as US-CA.",
            loc=("holidays",),
        ) from None


@lru_cache(maxsize=4096)
def holidays_of(country: str, year: int) -> tuple[tuple[int, str], ...]:
    """Each holiday's day since 1970 and its name, in order."""
    import holidays

    code, _, region = country.upper().partition("-")
    if not (code.isalpha() and len(code) in (2, 3)):
        raise NotImplementedError(code)
    whole = holidays.country_holidays(code)
    regions = {name.upper(): name for name in [*whole.subdivisions, *whole.subdivisions_aliases]}
    own = holidays.country_holidays(
        code, regions.get(region, region) or None, year if 0 < year < 9999 else (), language="en_US"
    )
    return tuple(
        (int(np.datetime64(date).astype(np.int64)), name)
        for date in sorted(own)
        for name in own.get_list(date)
    )


def _periods(times: Indexes, step: int) -> Periods:
    days = times // DAY
    if step < 29 * DAY:
        starts, of_time = np.unique(days, return_inverse=True)
        return Periods(starts, starts + max(step // DAY, 1), of_time)
    months = round(12 * step / YEAR)
    firsts, of_time = np.unique(month_of(times) // months * months, return_inverse=True)
    return Periods(first_day_of(firsts), first_day_of(firsts + months), of_time)


def _waves(name: str, share: NDArray[np.float64], harmonics: int) -> Numbers:
    waves: Numbers = {}
    for harmonic in range(1, harmonics + 1):
        angle = 2 * np.pi * harmonic * share
        waves |= {f"{name}_sin{harmonic}": np.sin(angle), f"{name}_cos{harmonic}": np.cos(angle)}
    return waves


def _holidays(days: Indexes, step_days: int, country: str) -> Numbers:
    """In this step and its neighbours, since a week may be named by its first day or by its last."""
    first, last = (
        month_of(np.array([days.min() - step_days, days.max() + 2 * step_days]) * DAY) // 12
    ) + 1970
    known = np.unique([day for year in range(first, last + 1) for day, _ in holidays_of(country, year)])
    most = 1 if step_days == 1 else 2 + step_days // 15
    counts = {}
    for name, shift in (("holiday", 0), ("holiday_before", -step_days), ("holiday_after", step_days)):
        inside = np.searchsorted(known, days + shift + step_days) - np.searchsorted(known, days + shift)
        counts[name] = np.minimum(inside / most, 1)
    return counts


def _inputs(count: int, numbers: Numbers, categories: Categories) -> Calendar:
    codes = [codes + 1 for codes, _ in categories.values()]
    return Calendar(
        numbers=np.array(list(numbers.values()), np.float32).reshape(len(numbers), count).T.copy(),
        codes=np.array(codes, np.int32).reshape(len(codes), count).T.copy(),
        number_names=tuple(numbers),
        code_names=tuple(categories),
        sizes=tuple(size + 1 for _, size in categories.values()),
    )
