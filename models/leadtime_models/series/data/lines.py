"""Reading from a training table how its lines are to become steps."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from leadtime_models.data.names import bind_names
from leadtime_models.data.ordering import number_columns
from leadtime_models.data.spec import DataSpec, MissingRows, Reduction
from leadtime_models.data.types import column_type
from leadtime_models.errors import InputError, listing
from leadtime_models.series.arrays import Indexes, distinct, offsets_of
from leadtime_models.series.data.absence import absence_means
from leadtime_models.series.data.aggregating import Aggregation, Lines
from leadtime_models.series.data.ids import group_rows
from leadtime_models.series.time.bins import Bins, bins_of
from leadtime_models.series.time.clock import Clock, find_clock
from leadtime_models.series.time.frequency import alias_of, find_grid, parse_alias
from leadtime_models.series.time.grid import DAY, HOUR, WEEK, EvenGrid, month_of
from leadtime_models.series.time.rhythm import Rhythm, sample_of
from leadtime_models.series.time.zones import to_instants

_SERIES_ROWS_STUDIED = 100_000


def study_lines(table: pa.Table, spec: DataSpec) -> tuple[Aggregation, Lines, str | None, MissingRows]:
    """Also the frequency, and what a step with no line means."""
    reductions, clock = _reductions(table, spec), find_clock(table, spec.time_columns, spec.timezone)
    ids, series = group_rows(table, spec.series_columns)
    times, alias, bins = clock.read(table, series), spec.frequency, Bins(grid=EvenGrid(step=1))
    step_clock = clock
    if clock.dated:
        alias = alias or _frequency_of(times, sums="sum" in map(reductions.get, spec.targets))
        step, first_day = parse_alias(alias).step, times.min(keepdims=True) // DAY * DAY
        if step < DAY and clock.zone and clock.form != "date":
            clock = clock.model_copy(update={"absolute": True})
            times, first_day = clock.read(table, series), to_instants(first_day, clock.zone or "UTC")
        step_clock = _clock_for_steps(clock, step, times[sample_of(len(times))])
        if step_clock.second_column != clock.second_column:
            times = times - HOUR
            first_day = times.min(keepdims=True) // DAY * DAY
        bins = bins_of(alias, int(first_day[0]))

    lines, rhythm = Lines(table, ids, series, times), Rhythm.of(times[sample_of(len(times))])
    has_repeats, meaning, regular = _study_some_series(lines, rhythm, spec.targets[0])
    summed = "sum" in map(reductions.get, spec.targets)
    missing_rows = spec.missing_rows or (meaning if summed else "gap")
    aggregation = Aggregation(
        clock=clock,
        step_clock=step_clock,
        bins=bins,
        reductions=reductions,
        rhythm=rhythm,
        has_repeats=has_repeats,
        are_readings=regular and missing_rows == "gap",
        weight=spec.weight,
        averaged=[name for name in spec.targets if reductions[name] == "mean"],
    )
    return aggregation, lines, alias, missing_rows


def _reductions(table: pa.Table, spec: DataSpec) -> dict[str, Reduction]:
    given = spec.aggregate or {}
    asked: dict[str, Reduction] = dict.fromkeys(spec.targets, given) if isinstance(given, str) else given
    places = bind_names(list(asked), table.column_names, ("aggregate",))
    asked = {table.column_names[place]: how for place, how in zip(places, asked.values(), strict=True)}
    keys = {*spec.series_columns, *spec.time_columns}
    if named := [name for name in asked if name in keys]:
        message = f"{listing(named)} names a row's series or time. Remove it from `aggregate`."
        raise InputError(message, ("aggregate",))
    if unsaid := [name for name in spec.targets if name not in asked]:
        message = (
            f'`aggregate` does not say what becomes of the target. Add `"{unsaid[0]}": "sum"`, or "mean".'
        )
        raise InputError(message, ("aggregate",))

    def is_number(name: str) -> bool:
        kind = column_type(table.schema.field(name).type)
        return kind in ("number", "boolean") and name not in spec.categorical

    others = [name for name in [*(spec.features or []), spec.weight] if name and name not in keys]
    if texts := [name for name in others if asked.get(name, "last") != "last" and not is_number(name)]:
        raise InputError(
            f'{listing(texts)} holds no numbers. In `aggregate`, give it "last".', ("aggregate",)
        )
    usual: dict[str, Reduction] = {
        name: "mean" if is_number(name) and name not in spec.static else "last" for name in others
    }
    if spec.weight and "sum" in map(asked.get, spec.targets):
        usual[spec.weight] = "min"  # a stock-out in any part of a step cuts its sum short
    usual |= {name: asked[target] for target, name in zip(spec.targets, spec.benchmarks, strict=False)}
    return {name: asked.get(name) or usual[name] for name in [*spec.targets, *usual]}


def _frequency_of(times: Indexes, sums: bool) -> str:
    """The one that the lines' own times follow. Sums have a value on closed days too."""
    found = distinct(times)[0]
    offsets = np.array([0, len(found)])
    grid = find_grid(found, offsets, None, dated=True)
    alignments, ticks = grid.alignments(found, offsets), grid.ticks(found)
    on_grid = grid.holds(found, ticks, alignments.repeat(len(found))).all()
    if not (found % DAY).any() and (not on_grid or (grid.step == DAY and sums)):
        return "D"
    if on_grid and (grid.step >= DAY or len(found) >= 0.2 * np.ptp(ticks)):
        return alias_of(grid, alignments)
    raise InputError(
        'The times follow no frequency of their own. Give the one to forecast, such as `"frequency": "D"`.',
        ("frequency",),
    )


def _clock_for_steps(clock: Clock, step: int, times: Indexes) -> Clock:
    if step >= DAY and clock.second_column == "hour_ending":
        return clock.model_copy(update={"second_column": "hour"})
    is_plain = clock.form == "timestamp" and not (clock.has_offsets or clock.second_column)
    if is_plain and step >= DAY and step % DAY == 0 and (times % DAY).any():  # midnight would mislead
        return clock.model_copy(update={"form": "date"})
    if clock.pattern in ("%Y%m", "%G%V"):  # they cannot spell the day that names a step
        return clock.model_copy(update={"form": "date", "pattern": ""})
    return clock


def _study_some_series(lines: Lines, rhythm: Rhythm, target: str) -> tuple[bool, MissingRows, bool]:
    """Whether lines repeat a time, what absence means for their sums, and
    whether they are regular."""
    some = np.zeros(len(lines.ids), bool)
    some[:: -(-len(lines.times) // _SERIES_ROWS_STUDIED)] = True
    rows = np.flatnonzero(some[lines.series])[: 2 * _SERIES_ROWS_STUDIED]
    rows = rows[np.lexsort((lines.times[rows], lines.series[rows]))]
    times, series = lines.times[rows], lines.series[rows]
    repeats = (np.diff(times) == 0) & (np.diff(series) == 0)
    if repeats.sum() > 0.01 * len(rows):
        return True, "zero", False
    kept = np.r_[True, ~repeats]
    rows, times, offsets = rows[kept], times[kept], offsets_of(np.bincount(distinct(series[kept])[1]))
    ticks = month_of(times) // rhythm.months if rhythm.months else times // rhythm.unit
    filled = len(rows) / (ticks[offsets[1:] - 1] - ticks[offsets[:-1]] + 1).sum(dtype=float)
    values = number_columns(lines.table, [target])[rows, 0]
    is_gap = filled >= 0.5 and absence_means(values, ticks, offsets) == "gap"
    never_closed = filled >= 0.9 or len(np.unique(times % WEEK)) >= 0.95 * WEEK / rhythm.unit
    regular = bool(filled >= 0.7 and never_closed and not rhythm.months and rhythm.unit <= DAY)
    return bool(filled < 0.2), "gap" if is_gap else "zero", regular
