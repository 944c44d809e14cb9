"""The time grid: which step a time falls on, and the time of any step.

Times are whole numbers: microseconds since 1970, or the user's own step numbers. A *tick* numbers the steps
of the grid. A series' *alignment* says where inside a step its times lie, so that weeks from Monday and from
Thursday, or month starts and month ends, share one grid.
"""

from __future__ import annotations

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from leadtime_models.series.arrays import Indexes

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
YEAR = 31_556_952 * SECOND  # the mean Gregorian year
HALF_MONTH = YEAR // 24

# A month grid's alignment holds a day of the month, or one of these rules.
LAST_DAY, LAST_WEEKDAY, FIRST_WEEKDAY = 31, 32, 33
_DAY_RULES = 64


def weekday_of(times: Indexes) -> Indexes:
    """Monday is 0; 1970 began on a Thursday."""
    return (times // DAY + 3) % 7


def month_of(times: Indexes) -> Indexes:
    """Months since January 1970."""
    return (times // DAY).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


def first_day_of(months: Indexes) -> Indexes:
    """Days since 1970."""
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)


class EvenGrid(BaseModel):
    """Steps of one length. Those on a closed weekday, or at a closed time of day, are not on the grid."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["even"] = "even"
    step: int = Field(gt=0)
    weekdays: tuple[int, ...] = ()  # the open ones; empty if nothing is ever closed
    slots: tuple[int, ...] = (0,)  # the open steps of an open day

    def ticks(self, times: Indexes) -> Indexes:
        if not self.weekdays:
            return times // self.step
        weeks, within = np.divmod(times // self.step, WEEK // self.step)
        open_steps = self._open_steps()
        ticks: Indexes = weeks * len(open_steps) + np.searchsorted(open_steps, within)
        return ticks

    def times(self, ticks: Indexes, alignments: Indexes) -> Indexes:
        if not self.weekdays:
            return ticks * self.step + alignments
        open_steps = self._open_steps()
        weeks, within = np.divmod(ticks, len(open_steps))
        times: Indexes = weeks * WEEK + open_steps[within] * self.step + alignments
        return times

    def alignments(self, times: Indexes, offsets: Indexes) -> Indexes:
        """Of each series, whose sorted times lie between two offsets."""
        return times[(offsets[:-1] + offsets[1:]) // 2] % self.step

    def holds(self, times: Indexes, ticks: Indexes, alignments: Indexes) -> NDArray[np.bool_]:
        return np.equal(self.times(ticks, alignments), times)

    def _open_steps(self) -> Indexes:
        days = np.sort((np.array(self.weekdays) - 3) % 7)
        steps: Indexes = (days[:, None] * (DAY // self.step) + np.array(self.slots)).ravel()
        return steps


class MonthGrid(BaseModel):
    """Months, quarters or years. An alignment packs the month within the step, the day rule and the time."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["months"] = "months"
    months: int = Field(gt=0)

    @property
    def step(self) -> int:
        return self.months * YEAR // 12

    def ticks(self, times: Indexes) -> Indexes:
        return month_of(times) // self.months

    def times(self, ticks: Indexes, alignments: Indexes) -> Indexes:
        phase, rule, time_of_day = self.unpack(alignments)
        months = ticks * self.months + phase
        first, last = first_day_of(months), first_day_of(months + 1) - 1
        days = np.where(rule == FIRST_WEEKDAY, first, np.minimum(first + rule - 1, last))
        weekday = weekday_of(days * DAY)
        days -= np.where(rule == LAST_WEEKDAY, np.maximum(weekday - 4, 0), 0)
        days += np.where((rule == FIRST_WEEKDAY) & (weekday > 4), 7 - weekday, 0)
        times: Indexes = days * DAY + time_of_day
        return times

    def alignments(self, times: Indexes, offsets: Indexes) -> Indexes:
        starts, middles = offsets[:-1], (offsets[:-1] + offsets[1:]) // 2
        months = month_of(times)
        day, month_length = day_and_length(times, months)
        latest = np.maximum.reduceat(day, starts)
        usual = np.minimum(np.repeat(latest, np.diff(offsets)), month_length)
        rule = np.select(
            [
                np.logical_and.reduceat(day == month_length, starts),
                np.logical_and.reduceat(day == usual, starts),
                np.logical_and.reduceat(_near_end(times, day, month_length), starts),
                np.logical_and.reduceat(_near_start(times, day), starts),
            ],
            [LAST_DAY, latest, LAST_WEEKDAY, FIRST_WEEKDAY],
            day_rule_of(times[middles]),
        )
        alignments: Indexes = (months[middles] % self.months * _DAY_RULES + rule) * DAY + times[middles] % DAY
        return alignments

    def holds(self, times: Indexes, ticks: Indexes, alignments: Indexes) -> NDArray[np.bool_]:
        """A first or last working day also moves for holidays, so those rules allow some days."""
        expected = self.times(ticks, alignments)
        months, rule = month_of(times), self.unpack(alignments)[1]
        day, month_length = day_and_length(times, months)
        near = (rule == LAST_WEEKDAY) & _near_end(times, day, month_length)
        near |= (rule == FIRST_WEEKDAY) & _near_start(times, day)
        held: NDArray[np.bool_] = (expected == times) | (near & (month_of(expected) == months))
        return held

    @staticmethod
    def pack(phase: int, rule: int) -> int:
        """The alignment of midnights."""
        return (phase * _DAY_RULES + rule) * DAY

    @staticmethod
    def unpack(alignments: Indexes) -> tuple[Indexes, Indexes, Indexes]:
        """The month within the step, the day rule and the time of day."""
        packed, time_of_day = np.divmod(alignments, DAY)
        phase, rule = np.divmod(packed, _DAY_RULES)
        return phase, rule, time_of_day


class HalfMonthGrid(BaseModel):
    """Two days of each month, as for wages and bills. An alignment is the time of day."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["half_months"] = "half_months"
    days: tuple[int, int]  # in order; the second may be LAST_DAY

    @property
    def step(self) -> int:
        return HALF_MONTH

    def ticks(self, times: Indexes) -> Indexes:
        return 2 * month_of(times) + (day_rule_of(times) >= self.days[1])

    def times(self, ticks: Indexes, alignments: Indexes) -> Indexes:
        months, halves = np.divmod(ticks, 2)
        days = np.minimum(first_day_of(months) + np.take(self.days, halves), first_day_of(months + 1)) - 1
        times: Indexes = days * DAY + alignments
        return times

    def alignments(self, times: Indexes, offsets: Indexes) -> Indexes:
        return times[(offsets[:-1] + offsets[1:]) // 2] % DAY

    def holds(self, times: Indexes, ticks: Indexes, alignments: Indexes) -> NDArray[np.bool_]:
        return np.equal(self.times(ticks, alignments), times)


Grid = EvenGrid | MonthGrid | HalfMonthGrid


def day_rule_of(times: Indexes) -> Indexes:
    """The day of the month, or LAST_DAY."""
    day, month_length = day_and_length(times, month_of(times))
    return np.where(day == month_length, LAST_DAY, day)


def day_and_length(times: Indexes, months: Indexes) -> tuple[Indexes, Indexes]:
    first = first_day_of(months)
    return times // DAY - first + 1, first_day_of(months + 1) - first


def _near_end(times: Indexes, day: Indexes, month_length: Indexes) -> NDArray[np.bool_]:
    return (month_length - day <= 5) & (weekday_of(times) < 5)


def _near_start(times: Indexes, day: Indexes) -> NDArray[np.bool_]:
    return (day <= 6) & (weekday_of(times) < 5)
