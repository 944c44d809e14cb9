"""A first spec for a table, for a person to check."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from leadtime_models.data.rows import to_numbers
from leadtime_models.errors import InputError
from leadtime_models.metrics.overlap import span_ahead
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.data.placing import place_training_rows
from leadtime_models.series.data.wide import date_columns, unpivot
from leadtime_models.series.time.calendar import check_country
from leadtime_models.series.time.clock import Clock, find_clock
from leadtime_models.series.time.frequency import alias_of, parse_alias
from leadtime_models.series.time.grid import DAY, HOUR, WEEK
from leadtime_models.series.time.zones import zone_showing
from leadtime_models.spec import Spec
from leadtime_models.workflows.propose.columns import LEAST_FILLED, Survey, is_named
from leadtime_models.workflows.propose.countries import find_country

# The usual reach, for steps up to each length.
_HORIZONS = ((DAY, 28), (WEEK, 13), (31 * DAY, 12), (92 * DAY, 4))
_OTHER_HORIZON = 6
_FORWARD = "fwd|forward|future(?!s)|next|(?<!day )ahead"  # futures and day-ahead prices are plain series
_LEAST_HORIZONS_OF_DATA = 5
_REPEATS_TO_SUM = 0.01  # fewer are more likely a mistake, or a change of the clocks, than order lines
_LEAST_STEPS_USED = 0.05
_MOST_LEVELS = 3
_LEAST_WIDE_COLUMNS = 4  # fewer may be a long table's, such as last year's and this year's budget


@dataclass(frozen=True)
class Proposal:
    spec: dict[str, Any]
    reasons: dict[str, str]  # by member, where the choice is not plain to see
    table: pa.Table  # as the spec sees it


def propose(table: pa.Table, values: str = "value", dates: str = "time") -> Proposal:
    """Where the columns' names are dates, `values` and `dates` name what the unpivoted table holds."""
    is_wide = len(date_columns(table, [dates], [values])) >= _LEAST_WIDE_COLUMNS
    if is_wide:
        table = unpivot(table, [], [dates], [values], may_repeat=True)
    survey = Survey(table)
    if is_wide:  # its other numbers are often totals
        survey.time, survey.target = [dates], values
        survey.inputs = [name for name in survey.inputs if name in survey.of_type("category")]
    elif survey.time and survey.time[0] in survey.of_type("number") and survey.repeats > _REPEATS_TO_SUM:
        survey = Survey(table)  # a year in which houses were built is no time to forecast over
        survey.time, survey.series = [], []
    spec: dict[str, Any] = {
        "target": survey.target,
        "features": survey.inputs,
        "benchmark": survey.benchmark,
        "weight": survey.weight,
    }
    reasons: dict[str, str] = {}
    if survey.time:
        spec |= {"time": survey.time, "series": survey.series}
    if survey.time and survey.target:
        try:
            spec |= _forward_members(survey, survey.target, reasons) or _series_members(
                survey, survey.target, reasons
            )
        except InputError:  # a preview of the spec names the fault
            spec["horizon"] = _OTHER_HORIZON
    return Proposal(
        {member: value for member, value in spec.items() if value or member == "features"}, reasons, table
    )


def _forward_members(survey: Survey, target: str, reasons: dict[str, str]) -> dict[str, Any]:
    """A target that looks ahead of its row needs a table model: a series model would read it too early."""
    if survey.repeats:
        return {}
    is_pending = survey.table[target].null_count > 0
    spec = Spec(target=target, time=survey.time, series=survey.series, features=[])
    span = span_ahead(survey.table, spec, survey.planned) if is_pending else 1
    if span == 1 and not is_named(target, _FORWARD):
        return {}
    reasons["target_span"] = "The target seems to look ahead of its row."
    return {"target_span": span if span > 1 else None}


def _series_members(survey: Survey, target: str, reasons: dict[str, str]) -> dict[str, Any]:
    table = survey.table
    clock = find_clock(table, survey.time, None)
    times = clock.read(table, survey.codes(survey.series))
    frequency, step = _grid_of_all(survey, target)
    members: dict[str, Any] = {"static": survey.static, "known_future": survey.planned}
    if zone := _zone(survey, clock, times):
        members["timezone"] = zone
        reasons["timezone"] = "Its clocks change as the rows' do."
    elif clock.dated and (step is None or survey.repeats > _REPEATS_TO_SUM):
        if step is None or step == DAY:
            frequency = "D" if _share_of_days_filled(survey, times) >= LEAST_FILLED else "W-SUN"
            step = parse_alias(frequency).step
        # A price that is known only where something sold is no plan.
        members |= {"aggregate": "sum" if survey.target_adds_up else "mean", "known_future": []}
        reasons["aggregate"] = "The file has several rows for one series and step."
    if survey.series and survey.target_adds_up and ("aggregate" in members or _end_together(survey, times)):
        members["groups"] = _groups(survey)
    step = step or 1
    if clock.dated and (country := _country(survey, target, times, step, "aggregate" in members, reasons)):
        members["holidays"] = country
    usual = next((steps for longest, steps in _HORIZONS if step <= longest), _OTHER_HORIZON)
    usual = _OTHER_HORIZON if not clock.dated else max(DAY // step, 1) if step <= 12 * HOUR else usual
    affordable = int(np.ptp(times)) // step // _LEAST_HORIZONS_OF_DATA
    return members | {"frequency": frequency, "horizon": max(min(usual, affordable, 288), 1)}


def _grid_of_all(survey: Survey, target: str) -> tuple[str | None, int | None]:
    """The frequency and step of the table's distinct times. None for events that lie on no grid."""
    firsts = np.unique(survey.codes([*survey.series, *survey.time]), return_index=True)[1]
    rows = survey.table.select([*survey.series, *survey.time]).take(firsts)
    try:
        clock, grid, placed = place_training_rows(
            rows, Spec(target=target, time=survey.time, series=survey.series)
        )
    except InputError:
        return None, None
    steps = int((placed.last_ticks - placed.first_ticks).max()) + 1
    if clock.dated and grid.step < DAY and survey.distinct(*survey.time) < _LEAST_STEPS_USED * steps:
        return None, None
    return alias_of(grid, placed.alignments) if clock.dated else None, grid.step


def _zone(survey: Survey, clock: Clock, times: Indexes) -> str | None:
    if clock.form != "timestamp" or clock.zone or not 0 < survey.repeats <= _REPEATS_TO_SUM:
        return None
    return zone_showing(times, times[pd.Series(survey.codes([*survey.time, *survey.series])).duplicated()])


def _end_together(survey: Survey, times: Indexes) -> bool:
    return len(pd.unique(survey.codes(survey.series)[times == times.max()])) == survey.distinct(
        *survey.series
    )


def _groups(survey: Survey) -> list[list[str]]:
    """The total, and the coarsest columns that gather series."""
    labels = [*survey.series, *(name for name in survey.static if name in survey.of_type("category"))]
    gathering = [name for name in labels if 1 < survey.distinct(name) < survey.distinct(*survey.series)]
    return [[], *([name] for name in sorted(gathering, key=survey.distinct)[:_MOST_LEVELS])]


def _share_of_days_filled(survey: Survey, times: Indexes) -> float:
    days = times // DAY - times.min() // DAY
    span = int(days.max()) + 1
    return len(pd.unique(survey.codes(survey.series) * span + days)) / span / survey.distinct(*survey.series)


def _country(
    survey: Survey, target: str, times: Indexes, step: int, summed: bool, reasons: dict[str, str]
) -> str | None:
    for name in survey.of_type("category"):
        if is_named(name, "country") and survey.distinct(name) == 1:
            code = str(survey.table[name][0].as_py())
            try:
                check_country(code)
            except InputError:
                continue
            reasons["holidays"] = f"Column {name!r} names it."
            return code.upper()
    if step > DAY:
        return None
    by_day = pd.Series(to_numbers(survey.table[target], target)).groupby(times // DAY)
    daily = by_day.mean().dropna()
    if summed and survey.target_adds_up:  # a day on which nothing sold has no row
        daily = by_day.sum().reindex(range(times.min() // DAY, times.max() // DAY + 1), fill_value=0)
    if country := find_country(daily):
        reasons["holidays"] = "The values are unusual on its holidays."
    return country
