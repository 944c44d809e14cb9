"""From a training table and its spec to a panel and its split."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from leadtime_models.data.ordering import weightless_rows
from leadtime_models.errors import InputError
from leadtime_models.learners.spec import TrainingSpec
from leadtime_models.notices import Notice
from leadtime_models.series.arrays import Floats
from leadtime_models.series.data.ending import silences_of
from leadtime_models.series.data.frame import SeriesFrame, Spans
from leadtime_models.series.data.layout import Columns, SeriesLayout, read_numbers, roles_of
from leadtime_models.series.data.placing import Placed
from leadtime_models.series.data.splitting import default_validation, split_panel
from leadtime_models.series.data.steps import TrainingSteps, training_steps
from leadtime_models.series.data.targets import needs_float64, signed_series
from leadtime_models.series.panel import Panel, PanelSplit
from leadtime_models.series.time.calendar import check_country
from leadtime_models.series.time.clock import Clock
from leadtime_models.series.time.frequency import alias_of, parse_alias, seasons_of
from leadtime_models.series.time.grid import Grid
from leadtime_models.series.time.seasons import find_season


@dataclass(frozen=True)
class Prepared:
    spec: TrainingSpec  # with its roles, frequency, timezone, missing_rows, bounds and validation filled in
    frame: SeriesFrame
    panel: Panel
    split: PanelSplit
    table: pa.Table  # a row for each series and step
    given: pa.Table  # no rows, but the columns as later tables will have them
    benchmark: Floats | None  # [rows of the frame, targets]
    notices: list[Notice]  # on how the rows became steps


def prepare(table: pa.Table, spec: TrainingSpec) -> Prepared:
    if spec.holidays is not None:
        check_country(spec.holidays)
    steps = training_steps(table, spec)
    spec, frame = steps.spec, _training_frame(steps)
    layout, panel = frame.layout, frame.panel()
    found = {
        "frequency": spec.frequency
        or (alias_of(layout.grid, frame.spans.alignments) if layout.clock.dated else None),
        "timezone": layout.clock.zone,
        "bounds": spec.bounds or ((0.0, None) if set(layout.bounds) == {(0, None)} else None),
        "validation": spec.validation
        if spec.validation.is_chosen
        else default_validation(frame, spec.validation),
    }
    spec = spec.model_copy(update=found)
    split = split_panel(frame, panel, spec.validation)
    if layout.seasons == (1,):
        seasons = (find_season(panel, split.train_ends),)
        frame = replace(frame, layout=layout.model_copy(update={"seasons": seasons}))
        panel = frame.panel()
    benchmark = frame.aligned(steps.table, steps.placed, spec.benchmarks)
    return Prepared(spec, frame, panel, split, steps.table, steps.given, benchmark, steps.notices)


def _training_frame(steps: TrainingSteps[TrainingSpec]) -> SeriesFrame:
    table, spec, placed = steps.table, steps.spec, steps.placed
    assert spec.horizon is not None
    layout = SeriesLayout(
        clock=steps.clock,
        grid=steps.grid,
        seasons=_seasons(steps.clock, steps.grid, spec),
        holidays=spec.holidays,
        horizon=spec.horizon,
        id_columns=spec.series_columns,
        n_series=len(placed.ids),
        weight=spec.weight,
        aggregation=steps.aggregation,
        missing_rows=spec.missing_rows,
        **_target_members(table, spec, placed),
        **roles_of(table, spec),
    )
    codes = np.arange(1, len(placed.ids) + 1)
    spans = Spans(placed.ids, codes, placed.alignments, placed.first_ticks, placed.last_ticks)
    frame = SeriesFrame.blank(layout, spans, spec.horizon, rows_given=table.num_rows)
    frame.fill(table, placed)
    frame.fill_static(table, placed, layout.static.names)
    if spec.missing_rows == "zero":
        frame = replace(frame, layout=layout.model_copy(update={"silences": silences_of(frame)}))
    return frame.weighted(table, placed, spec)


def _target_members(table: pa.Table, spec: TrainingSpec, placed: Placed) -> dict[str, Any]:
    """The layout's members that the targets' values decide."""
    gaps, precise, bounds, few_signed = weightless_rows(table, spec.weight), False, [], {}
    for name in spec.targets:
        values = read_numbers(table, table[name], name)
        values = values if gaps is None else np.where(gaps, np.nan, values)
        values = values if placed.order is None else values[placed.order]
        precise |= needs_float64(values, placed.offsets)
        signed = signed_series(values, placed.offsets)
        bounds.append(spec.bounds or (None if signed.any() else 0.0, None))
        if spec.bounds is None and signed.any() and not signed.all():
            few_signed[name] = (np.flatnonzero(signed) + 1).tolist()
    targets = Columns(numbers=dict.fromkeys(spec.targets, "number"), precise=precise)
    return {"targets": targets, "bounds": bounds, "signed_series": few_signed}


def _seasons(clock: Clock, grid: Grid, spec: TrainingSpec) -> tuple[int, ...]:
    if clock.dated:
        return seasons_of(grid)
    for option in ("timezone", "holidays"):
        if getattr(spec, option) is not None:
            message = f"`{option}` needs dates, but {clock.columns[0]!r} holds step numbers. Leave it out."
            raise InputError(message, (option,))
    # Step numbers have no calendar, so `frequency` only says what a step is, and so how long a season.
    return seasons_of(parse_alias(spec.frequency)) if spec.frequency else (1,)
