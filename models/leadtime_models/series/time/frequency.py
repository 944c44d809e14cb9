"""Finding the grid that a table's times lie on, and naming it as pandas does."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from leadtime_models.errors import InputError
from leadtime_models.series.arrays import Indexes, distinct
from leadtime_models.series.time.grid import (
    DAY,
    FIRST_WEEKDAY,
    HOUR,
    LAST_DAY,
    LAST_WEEKDAY,
    MINUTE,
    SECOND,
    WEEK,
    YEAR,
    EvenGrid,
    Grid,
    HalfMonthGrid,
    MonthGrid,
    day_and_length,
    day_rule_of,
    month_of,
    weekday_of,
)

WORKING_WEEK = (0, 1, 2, 3, 4)
_WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_LENGTHS = {"W": WEEK, "D": DAY, "h": HOUR, "min": MINUTE, "s": SECOND, "ms": 1000, "us": 1}
_OTHER_SPELLINGS = {"w": "W", "d": "D", "H": "h", "bh": "h", "T": "min", "S": "s", "L": "ms", "U": "us"}
_MONTH_COUNTS = {"Y": 12, "Q": 3, "M": 1, "A": 12}
_DAY_RULES = {"S": 1, "E": LAST_DAY, "BS": FIRST_WEEKDAY, "BE": LAST_WEEKDAY}
_EVEN_ALIAS = re.compile(rf"([1-9]\d{{0,5}})?([a-zA-Z]+)(?:(?<=W)-({'|'.join(_WEEKDAYS)}))?")
_TERM = r"(\d{1,6}(?:\.\d{1,6})?)?([a-zA-Z]++)"
_LENGTH_ALIAS = re.compile(rf"(?:{_TERM} ?){{1,7}}")
_MONTH_ALIAS = re.compile(rf"([1-9]\d{{0,2}})?(B?)([YQMA])([SE]?)(?:-({'|'.join(_MONTHS)}))?")
_HALF_MONTH_ALIAS = re.compile(r"SM([SE]?)(?:-([1-9]\d?))?(?:-(\d\d?))?")
_SHORTEST_MONTH = 28


class Anchor(NamedTuple):
    """The days that an alias names, in single weeks, months, quarters or years."""

    grid: Grid
    alignment: int
    is_end: bool


def find_grid(times: Indexes, offsets: Indexes, alias: str | None, dated: bool) -> Grid:
    """`times` are sorted within each series. The caller checks that every row lies on the result."""
    if not dated:
        return EvenGrid(step=_usual_step(_steps_between(times, offsets, default=1)))
    if alias is not None:
        grid = parse_alias(alias)
        by_data = alias == "C" or grid.step < DAY
    else:
        grid, by_data = _infer(times, offsets), True
    return _with_closures(grid, times, offsets) if by_data and isinstance(grid, EvenGrid) else grid


def parse_alias(alias: str) -> Grid:
    if alias in ("B", "C"):
        return EvenGrid(step=DAY, weekdays=WORKING_WEEK if alias == "B" else ())
    if match := _MONTH_ALIAS.fullmatch(alias):
        return MonthGrid(months=int(match[1] or 1) * _MONTH_COUNTS[match[3]])
    if match := _HALF_MONTH_ALIAS.fullmatch(alias):
        day = int(match[2] or 15)
        days = (day, int(match[3])) if match[3] else (1, day) if match[1] == "S" else (day, LAST_DAY)
        if days[0] < min(days[1], _SHORTEST_MONTH) and days[1] <= LAST_DAY:
            return HalfMonthGrid(days=days)
    match = _EVEN_ALIAS.fullmatch(alias)
    if step := _length_of(alias.removesuffix(f"-{match[3]}") if match else alias):
        return EvenGrid(step=step)
    raise InputError(
        f"`frequency` {alias!r} is not one that series models know. Use a pandas alias such as "
        "15min, h, D, B, W, SMS, MS, ME, QS or YS, or leave it out to have it inferred.",
        loc=("frequency",),
    )


def anchor_of(alias: str) -> Anchor | None:
    """With pandas' defaults: weeks end on Sunday, and quarters and years follow the calendar's."""
    if match := _MONTH_ALIAS.fullmatch(alias):
        months, is_end = _MONTH_COUNTS[match[3]], match[4] != "S"
        phase = _MONTHS.index(match[5] or ("DEC" if is_end else "JAN")) % months
        rule = _DAY_RULES[match[2] + (match[4] or "E")]
        return Anchor(MonthGrid(months=months), MonthGrid.pack(phase, rule), is_end)
    if (match := _EVEN_ALIAS.fullmatch(alias)) and match[2] in ("W", "w"):
        return Anchor(EvenGrid(step=WEEK), (_WEEKDAYS.index(match[3] or "SUN") - 3) % 7 * DAY, is_end=True)
    return None


def _length_of(alias: str) -> int | None:
    """The microseconds in such as `15min`, `1.5h` or `1h30min`."""
    if not _LENGTH_ALIAS.fullmatch(alias):
        return None
    terms = [
        Fraction(count or 1) * _LENGTHS.get(_OTHER_SPELLINGS.get(unit, unit), 0)
        for count, unit in re.findall(_TERM, alias)
    ]
    return int(sum(terms)) if all(terms) and sum(terms) % 1 == 0 else None


def alias_of(grid: Grid, alignments: Indexes) -> str:
    """Names the weekday or the end of the month too, where every series agrees on it."""
    if isinstance(grid, MonthGrid):
        unit = next(unit for unit, months in _MONTH_COUNTS.items() if grid.months % months == 0)
        return _multiple(grid.months // _MONTH_COUNTS[unit]) + _month_alias(unit, alignments)
    if isinstance(grid, HalfMonthGrid):
        return _half_month_alias(*grid.days)
    if grid.step == DAY and grid.weekdays:
        return "B" if grid.weekdays == WORKING_WEEK else "C"
    unit = next(unit for unit, length in _LENGTHS.items() if grid.step % length == 0)
    weekdays = np.unique(weekday_of(alignments))
    suffix = f"-{_WEEKDAYS[weekdays[0]]}" if unit == "W" and len(weekdays) == 1 else ""
    return _multiple(grid.step // _LENGTHS[unit]) + unit + suffix


def check_alignments(alias: str, grid: Grid, alignments: Indexes) -> None:
    """Refuses an alias, such as W-MON or ME, that names other days than the table has."""
    agrees = True
    if match := _MONTH_ALIAS.fullmatch(alias):
        phase, rule, _ = MonthGrid.unpack(alignments)
        if match[4]:
            allowed = [_DAY_RULES[match[4]], _DAY_RULES[match[2] + match[4]]]
            agrees = bool(np.isin(rule, allowed).all())
        if match[5]:
            agrees &= not ((phase - _MONTHS.index(match[5])) % _MONTH_COUNTS[match[3]]).any()
    elif (match := _EVEN_ALIAS.fullmatch(alias)) and match[3]:
        agrees = bool((weekday_of(alignments) == _WEEKDAYS.index(match[3])).all())
    if not agrees:
        raise InputError(
            f"`frequency` is {alias!r}, but the table's times follow {alias_of(grid, alignments)!r}. "
            'Use that, or add `"aggregate": "sum"` to move the rows into those steps.',
            loc=("frequency",),
        )


def seasons_of(grid: Grid) -> tuple[int, ...]:
    """The usual cycles in steps, the main one first."""
    if isinstance(grid, MonthGrid):
        cycles = [12 // grid.months if 12 % grid.months == 0 else 1]
    elif isinstance(grid, EvenGrid) and grid.weekdays:
        week = len(grid.weekdays) * len(grid.slots)
        cycles = [len(grid.slots), week] if len(grid.slots) > 1 else [week, 52 * week]
    elif grid.step > DAY:
        cycles = [round(YEAR / grid.step)]
    else:
        spans = (MINUTE, HOUR) if grid.step < MINUTE else (HOUR, DAY) if grid.step < 5 * MINUTE else ()
        spans = spans or ((WEEK, 52 * WEEK) if grid.step == DAY else (DAY, WEEK))
        cycles = [span // grid.step for span in spans if span % grid.step == 0]
    return tuple(cycle for cycle in cycles if 1 < cycle <= 2016) or (1,)


def _infer(times: Indexes, offsets: Indexes) -> Grid:
    steps = _steps_between(times, offsets, default=0)
    if not steps.any():
        raise InputError("The table has only one time, so its frequency is unknown. Send more history.")
    if np.median(steps) >= 25 * DAY:
        months = _steps_between(month_of(times), offsets, default=1)
        grid = MonthGrid(months=_usual_step(months))
        in_whole_weeks = len(steps) > 2 and not (steps % WEEK).any()
        if not in_whole_weeks and fits(grid, times, offsets):
            return grid
        if not in_whole_weeks and (steps % _usual_step(steps)).any():
            return _half_months(times, steps) or grid
    step = _usual_step(steps)
    is_uneven = step > DAY and (steps % step).any()
    return (is_uneven and _half_months(times, steps)) or EvenGrid(step=step)


def _half_months(times: Indexes, steps: Indexes) -> HalfMonthGrid | None:
    """If many steps are under a month, and all but a few stray times fall on the same two days."""
    if (steps < 25 * DAY).mean() < 0.2:
        return None
    plain_days, _ = day_and_length(times, month_of(times))
    for days in (day_rule_of(times), plain_days):  # the 30th may be the last
        first, second = sorted(np.argsort(np.bincount(days))[-2:].tolist())
        grid = HalfMonthGrid(days=(first, second))
        on_grid = grid.times(grid.ticks(times), 0 * times) // DAY == times // DAY
        if 1 <= first < _SHORTEST_MONTH and on_grid.mean() >= 0.9:
            return grid
    return None


def fits(grid: Grid, times: Indexes, offsets: Indexes) -> bool:
    alignments = np.repeat(grid.alignments(times, offsets), np.diff(offsets))
    return bool(grid.holds(times, grid.ticks(times), alignments).all())


def _steps_between(times: Indexes, offsets: Indexes, default: int) -> Indexes:
    """From each time to the next in its series; across series if each has only one."""
    steps = np.diff(times)
    steps[offsets[1:-1] - 1] = 0
    steps = steps[steps > 0]
    if not len(steps):
        steps = np.diff(np.unique(times))
    return steps if len(steps) else np.array([default])


def _usual_step(steps: Indexes) -> int:
    """The commonest step, or a finer one that divides them all and is more than a stray row's doing."""
    lengths, places = distinct(steps)
    shares = np.bincount(places) / len(steps)
    commonest, finest = int(lengths[shares.argmax()]), int(np.gcd.reduce(lengths))
    often_seen = lengths[0] == finest and shares[0] >= 0.1
    sparse = shares.max() < 0.5 and lengths[0] == finest and np.median(steps) <= 30 * finest
    return finest if often_seen or sparse else commonest


def _with_closures(grid: EvenGrid, times: Indexes, offsets: Indexes) -> EvenGrid:
    """Leaves out weekdays and times of day that never occur, if that is too regular to be chance."""
    if grid.step < MINUTE or DAY % grid.step:
        return grid
    seen = distinct(times)[0]
    if np.gcd.reduce(np.diff(seen)) > grid.step:  # a finer frequency than the rows' own was asked for
        return grid
    days = int(seen[-1] // DAY - seen[0] // DAY) + 1
    weekdays = tuple(np.unique(weekday_of(seen)).tolist())
    slots = tuple(np.unique(seen % DAY // grid.step).tolist())
    if days < (8 if weekdays == WORKING_WEEK else 21):
        weekdays = tuple(range(7))
    if days < 3:
        slots = tuple(range(DAY // grid.step))
    if len(weekdays) * len(slots) == WEEK // grid.step:
        return grid
    closed = EvenGrid(step=grid.step, weekdays=weekdays, slots=slots)
    spans = closed.ticks(times[offsets[1:] - 1]) - closed.ticks(times[offsets[:-1]]) + 1
    well_filled = len(times) >= 0.7 * spans.sum()
    return closed if well_filled or len(seen) >= 10 * len(weekdays) * len(slots) else grid


def _month_alias(unit: str, alignments: Indexes) -> str:
    phases, rules, _ = (np.unique(part) for part in MonthGrid.unpack(alignments))
    edge = next((edge for edge, rule in _DAY_RULES.items() if rules.tolist() == [rule]), "")
    months = np.unique(phases % _MONTH_COUNTS[unit])
    implied = 0 if edge.endswith("S") else _MONTH_COUNTS[unit] - 1
    suffix = f"-{_MONTHS[months[0]]}" if edge and len(months) == 1 and months[0] != implied else ""
    return edge[:-1] + unit + edge[-1:] + suffix


def _half_month_alias(first: int, second: int) -> str:
    if second == LAST_DAY:
        return f"SME-{first}"
    return f"SMS-{second}" if first == 1 else f"SM-{first}-{second}"  # pandas has none for the last form


def _multiple(count: int) -> str:
    return str(count) if count > 1 else ""
