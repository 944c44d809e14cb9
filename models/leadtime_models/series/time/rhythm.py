"""When an export's rows usually fall, which tells a broken first or last step from a whole one."""

from __future__ import annotations

import numpy as np
from pydantic import BaseModel, ConfigDict

from leadtime_models.series.arrays import Indexes
from leadtime_models.series.time.grid import DAY, HOUR, MINUTE, WEEK, first_day_of, month_of

_MOST_SAMPLED = 50_000
_HOURS_A_WEEK = WEEK // HOUR
_SHORTEST_SLOT = 15 * MINUTE  # finer times are moments at which something happened, and not slots
_NOTABLE_SHARE = 0.01  # of a step's usual rows
_NOTABLE_DAY = 0.1 / 7  # of a week's usual rows: a tenth of a day's
_UNLIKELY_MOMENTS = 5  # so many are all absent by chance less than once in a hundred times


def sample_of(count: int) -> Indexes:
    """Rows spread by the golden ratio, so that they beat with no season and are the same for ever."""
    if count <= _MOST_SAMPLED:
        return np.arange(count)
    return (np.arange(_MOST_SAMPLED) * 0.6180339887498949 % 1 * count).astype(np.int64)


class Rhythm(BaseModel):
    model_config = ConfigDict(frozen=True)

    unit: int  # the times are multiples of this apart
    months: int  # or, if not 0, of this many months
    by_hour: tuple[float, ...]  # the share of the rows in each hour of the week; the week begins as 1970 did

    @classmethod
    def of(cls, times: Indexes) -> Rhythm:
        """From a fair sample of the rows' times."""
        found = np.unique(times)
        apart = np.diff(found)
        monthly = len(apart) > 1 and apart.min() >= 25 * DAY and bool((apart % WEEK).any())
        span = found[-1] - found[0]
        hours = _HOURS_A_WEEK if span >= 2 * WEEK else 24 if span >= 2 * DAY else 1
        counts = np.tile(np.bincount(times // HOUR % hours, minlength=hours), _HOURS_A_WEEK // hours)
        return cls(
            unit=int(np.gcd.reduce(apart)) or DAY,
            months=int(np.gcd.reduce(np.diff(month_of(found))[: len(apart) * monthly])),
            by_hour=tuple((counts / counts.sum()).round(6).tolist()),
        )

    def like(self, times: Indexes) -> Rhythm:
        """For a later table, whose times may be finer."""
        found = np.unique(times)
        months = self.months if (np.diff(month_of(found)) > 0).all() else 0
        unit = int(np.gcd.reduce(np.diff(found), initial=self.unit))
        return self.model_copy(update={"unit": unit, "months": months})

    def after(self, time: int) -> int:
        """The next time that could have a row."""
        if self.months:
            return int(first_day_of(month_of(np.array(time)) + self.months)) * DAY
        return time + self.unit

    def before(self, time: int) -> int:
        if self.months:
            return int(first_day_of(month_of(np.array(time)) - self.months + 1) - 1) * DAY
        return time - self.unit

    def share(self, start: int, stop: int) -> float:
        """The rows that usually lie between two times, with a week's as 1."""
        weeks, within = np.divmod([start, stop], WEEK)
        so_far = weeks + np.interp(within / HOUR, np.arange(_HOURS_A_WEEK + 1), np.cumsum([0, *self.by_hour]))
        return max(float(so_far[1] - so_far[0]), 0.0)

    def is_missed(self, part: tuple[int, int], step: tuple[int, int], moments_a_week: float) -> bool:
        """Whether rows were to be expected in the part of a step that the export does not cover."""
        start, stop = part
        if start >= stop:
            return False
        if self.months or self.unit > DAY:
            return True
        missed, whole = self.share(start, stop), self.share(*step)
        if step[1] - step[0] < DAY or not whole:
            missed, whole = (stop - start) / WEEK, (step[1] - step[0]) / WEEK
        if self.share(-(-start // DAY) * DAY, stop // DAY * DAY) > _NOTABLE_DAY:
            return True
        by_chance = self.unit < _SHORTEST_SLOT and missed * moments_a_week < _UNLIKELY_MOMENTS
        return missed > whole * (0.5 if by_chance else _NOTABLE_SHARE)
