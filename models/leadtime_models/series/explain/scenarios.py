"""What a forecast would be asked with if some causes were at their usual values in the steps ahead.

The causes are the known columns, numbers first, and then the holidays.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from leadtime_models.arrays import Flags, fields_of
from leadtime_models.series.arrays import Floats, Indexes, nan_median
from leadtime_models.series.blend.forecaster import Forecaster
from leadtime_models.series.data.cells import Cells
from leadtime_models.series.effects.effects import Adjustment, Effects
from leadtime_models.series.features.windows import history_rows
from leadtime_models.series.forecasting import ForecastPlan
from leadtime_models.series.panel import Calendar, Panel
from leadtime_models.series.smoothing.warping import level_and_spread

_COMMON_SHARE = 0.25  # of a series' steps: a 0 or a median that is this common is its usual value
_SERIES_A_CHUNK = 2048


@dataclass(frozen=True)
class Scenarios:
    plan: ForecastPlan
    served: Forecaster

    @property
    def n_causes(self) -> int:
        return len(self.plan.frame.layout.known.names) + 1

    @cached_property
    def rows(self) -> Indexes:
        """[series, horizon]: the steps ahead."""
        panel = self.plan.panel
        return panel.rows_ahead(np.arange(panel.n_series), panel.lengths, panel.horizon)

    @cached_property
    def usual(self) -> Cells:
        """[series], from the history that a forecast reads."""
        panel, context = self.plan.panel, self.served.context
        usual = self.plan.frame.layout.known.blank(panel.n_series)
        usual.numbers[:] = self.served.featurizer.covariates.known.centres[panel.series_codes]
        for start in range(0, panel.n_series * (self.n_causes > 1), _SERIES_A_CHUNK):
            series = np.arange(start, min(start + _SERIES_A_CHUNK, panel.n_series))
            rows = history_rows(panel, series, panel.lengths[series], context)
            begun = np.arange(-context, 0) >= -panel.lengths[series, None]
            for place, column in enumerate(panel.known.numbers.T):
                found = _usual_numbers(np.where(begun, column[rows], np.nan))
                usual.numbers[series, place] = np.where(np.isnan(found), usual.numbers[series, place], found)
            for place, column in enumerate(panel.known.codes.T):
                usual.codes[series, place] = _commonest(column[rows], begun)
        return usual

    @cached_property
    def unusual(self) -> Flags:
        """[series, horizon, causes]: the steps shown in which each departs from its usual value."""
        panel, usual, shown = self.plan.panel, self.usual, self.plan.window.shown
        series, holidays = np.arange(panel.n_series), _holiday_columns(panel.calendar)
        on_holiday = np.asarray(panel.calendar.numbers[:, holidays].any(1))[panel.time_index[self.rows]]
        for effects in filter(None, self.served.featurizer.effects):
            on_holiday |= (
                of_cause(effects, panel, self.n_causes - 1).read(panel, series, self.rows).events != 0
            )
        numbers, codes = panel.known.numbers[self.rows], panel.known.codes[self.rows]
        departs = [numbers != usual.numbers[:, None], codes != usual.codes[:, None], on_holiday[..., None]]
        shown = np.pad(shown, [(0, 0), (0, panel.horizon - shown.shape[1])])
        return np.concatenate(departs, 2) & shown[..., None]

    @cached_property
    def forecaster(self) -> Forecaster:
        """The served one, which also heeds the holidays that a scenario leaves out."""
        featurizer, times = self.served.featurizer, len(self.plan.panel.calendar.numbers)
        effects = [own and _OptionalHolidays.of(own, times) for own in featurizer.effects]
        return replace(self.served, featurizer=replace(featurizer, effects=list(effects)))

    def without(self, causes: Flags) -> ForecastPlan:
        """Takes [series, causes]. Steps with no holiday point at a second copy of the calendar."""
        frame, panel, usual = self.plan.frame, self.plan.panel, self.usual
        known = Cells(panel.known.numbers.copy(), panel.known.codes.copy())
        of_numbers, of_codes = np.split(causes[:, None, :-1], [known.numbers.shape[1]], 2)
        known.numbers[self.rows] = np.where(of_numbers, usual.numbers[:, None], known.numbers[self.rows])
        known.codes[self.rows] = np.where(of_codes, usual.codes[:, None], known.codes[self.rows])
        time_index = panel.time_index.copy()
        time_index[self.rows[causes[:, -1]]] += len(panel.calendar.numbers)
        panel = replace(
            panel,
            known=frame.layout.known.inputs(known),
            calendar=self._doubled_calendar,
            time_index=time_index,
        )
        request = replace(self.plan.request, levels=(), totals=False)
        return replace(
            self.plan,
            request=request,
            frame=replace(frame, steps=frame.steps | {"known": known}),
            panel=panel,
        )

    @cached_property
    def _doubled_calendar(self) -> Calendar:
        calendar = self.plan.panel.calendar
        numbers = np.vstack([calendar.numbers, calendar.numbers * ~_holiday_columns(calendar)])
        periods = calendar.periods and replace(calendar.periods, of_time=np.tile(calendar.periods.of_time, 2))
        offsets = None if calendar.utc_offsets is None else np.tile(calendar.utc_offsets, 2)
        codes = np.tile(calendar.codes, (2, 1))
        return replace(calendar, numbers=numbers, codes=codes, periods=periods, utc_offsets=offsets)


def of_cause(effects: Effects, panel: Panel, cause: int) -> Effects:
    """Only the events and flags that belong to it."""
    numbers = len(panel.known.number_names)
    is_holidays = cause == numbers + len(panel.known.code_names)
    events = [place for place, event in enumerate(effects.events) if is_holidays and event.is_holiday]
    flags = [
        place for place, flag in enumerate(effects.flags) if flag.column + numbers * flag.is_category == cause
    ]
    return replace(
        effects,
        events=[effects.events[place] for place in events],
        event_sizes=effects.event_sizes[:, events],
        flags=[effects.flags[place] for place in flags],
        flag_sizes=effects.flag_sizes[:, flags],
        annual=effects.annual[:, :0],
    )


@dataclass(frozen=True)
class _OptionalHolidays(Effects):
    ordinary: Effects  # with no holidays
    times: int  # in the calendar's first copy

    @classmethod
    def of(cls, effects: Effects, times: int) -> Effects:
        stays = np.array([not event.is_holiday for event in effects.events], bool)
        own = fields_of(effects, Effects)
        ordinary = replace(effects, event_sizes=effects.event_sizes * stays, annual=effects.annual[:, :0])
        return effects if stays.all() else cls(**own, ordinary=ordinary, times=times)

    def read(self, panel: Panel, series: Indexes, rows: Indexes) -> Adjustment:
        adjustment, ahead = super().read(panel, series, rows), slice(-panel.horizon, None)
        left_out = panel.time_index[rows[:, ahead]] >= self.times
        np.copyto(
            adjustment.events[:, ahead],
            self.ordinary.read(panel, series, rows[:, ahead]).events,
            where=left_out,
        )
        return adjustment


def _holiday_columns(calendar: Calendar) -> Flags:
    return np.array([name.startswith("holiday") for name in calendar.number_names], bool)


def _usual_numbers(values: Floats) -> Floats:
    """[series] from [series, steps]: 0 for a promotion, the regular price for a price, or else the mean."""
    means, _, counts = level_and_spread(values, np.nan)
    medians, common = nan_median(values), _COMMON_SHARE * np.maximum(counts[:, 0], 1)
    usual = np.where((values == medians[:, None]).sum(1) >= common, medians, means[:, 0])
    return np.where((values == 0).sum(1) >= common, 0, usual)


def _commonest(codes: Indexes, counted: Flags) -> Indexes:
    """[series] from [series, steps]."""
    size = int(codes.max()) + 1
    pairs, counts = np.unique((np.arange(len(codes))[:, None] * size + codes)[counted], return_counts=True)
    ordered = pairs[np.lexsort((-counts, pairs // size))]
    return np.asarray(ordered[np.unique(ordered // size, return_index=True)[1]] % size)
