"""Cutting time into the steps of a frequency, and naming them, as pandas' `resample` does."""

from __future__ import annotations

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from leadtime_models.series.arrays import Indexes
from leadtime_models.series.time.frequency import anchor_of, parse_alias
from leadtime_models.series.time.grid import DAY, EvenGrid, Grid, MonthGrid, month_of


class Bins(BaseModel):
    """Steps that together cover all time."""

    model_config = ConfigDict(frozen=True)

    grid: Grid = Field(discriminator="kind")
    alignment: int = 0
    named_by_last_day: bool = False  # and otherwise by their start

    def names(self, ticks: Indexes) -> Indexes:
        return self.grid.times(ticks, np.full_like(ticks, self.alignment))

    def starts(self, ticks: Indexes) -> Indexes:
        return self.names(ticks - 1) + DAY if self.named_by_last_day else self.names(ticks)

    def ticks(self, times: Indexes) -> Indexes:
        """The step that each time falls in."""
        if self.named_by_last_day:
            times = times // DAY * DAY
        ticks = self.grid.ticks(times)
        if self.named_by_last_day:
            return ticks + (self.names(ticks) < times)
        return ticks - (self.names(ticks) > times)


def bins_of(alias: str, first_day: int) -> Bins:
    """Steps of several units, as in 2W or 5h, are counted from the one that holds the first day's start."""
    grid, anchor = parse_alias(alias), anchor_of(alias)
    if anchor is None:
        closes = not isinstance(grid, EvenGrid) or grid.weekdays
        return Bins(grid=grid, alignment=0 if closes else first_day % grid.step)
    unit = anchor.grid
    single = Bins(grid=unit, alignment=anchor.alignment, named_by_last_day=anchor.is_end)
    first = single.names(single.ticks(np.array([first_day])))
    if isinstance(grid, MonthGrid):
        rule = int(MonthGrid.unpack(np.array(anchor.alignment))[1])
        alignment = MonthGrid.pack(int(month_of(first)[0]) % grid.months, rule)
    else:
        alignment = int(first[0]) % grid.step
    return Bins(grid=grid, alignment=alignment, named_by_last_day=anchor.is_end)
