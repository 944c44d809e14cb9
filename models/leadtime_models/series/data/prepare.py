"""From a training table and its spec to a panel and its split."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from leadtime_models.errors import InputError
from leadtime_models.learners.spec import TrainingSpec, target_bounds
from leadtime_models.report import plain
from leadtime_models.series.data.frame import SeriesFrame, Spans
from leadtime_models.series.data.layout import SeriesLayout, roles_of
from leadtime_models.series.data.placing import place_training_rows
from leadtime_models.series.data.splitting import default_validation, split_panel
from leadtime_models.series.panel import Panel, PanelSplit
from leadtime_models.series.time.calendar import check_country
from leadtime_models.series.time.clock import Clock
from leadtime_models.series.time.frequency import alias_of, parse_alias, seasons_of
from leadtime_models.series.time.grid import Grid
from leadtime_models.series.time.seasons import find_season
from leadtime_models.series.time.zones import check_zone


@dataclass(frozen=True)
class Prepared:
    spec: TrainingSpec  # with its frequency, timezone and validation filled in
    frame: SeriesFrame
    panel: Panel
    split: PanelSplit


def prepare(table: pa.Table, spec: TrainingSpec) -> Prepared:
    """The spec must name its time columns and its features; `leadtime_models.resolve` sees to that."""
    frame = training_frame(table, spec)
    layout, panel = frame.layout, frame.panel()
    found = {
        "frequency": spec.frequency
        or (alias_of(layout.grid, frame.spans.alignments) if layout.clock.dated else None),
        "timezone": layout.clock.zone,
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
    return Prepared(spec, frame, panel, split)


def training_frame(table: pa.Table, spec: TrainingSpec) -> SeriesFrame:
    assert spec.horizon is not None
    if spec.timezone is not None:
        check_zone(spec.timezone)
    if spec.holidays is not None:
        check_country(spec.holidays)
    clock, grid, placed = place_training_rows(table, spec)
    layout = SeriesLayout(
        clock=clock,
        grid=grid,
        seasons=_seasons(clock, grid, spec),
        holidays=spec.holidays,
        horizon=spec.horizon,
        id_columns=spec.series_columns,
        n_series=len(placed.ids),
        bounds=plain(target_bounds(spec, table).T),
        **roles_of(table, spec),
    )
    codes = np.arange(1, len(placed.ids) + 1)
    spans = Spans(placed.ids, codes, placed.alignments, placed.first_ticks, placed.last_ticks)
    frame = SeriesFrame.blank(layout, spans, spec.horizon, rows_given=table.num_rows)
    frame.fill(table, placed)
    frame.fill_static(table, placed, layout.static.names)
    return frame.weighted(table, placed, spec)


def _seasons(clock: Clock, grid: Grid, spec: TrainingSpec) -> tuple[int, ...]:
    if clock.dated:
        return seasons_of(grid)
    for option in ("timezone", "holidays"):
        if getattr(spec, option) is not None:
            message = f"`{option}` needs dates, but {clock.columns[0]!r} holds step numbers. Leave it out."
            raise InputError(message, (option,))
    # Step numbers have no calendar, so `frequency` only says what a step is, and so how long a season.
    return seasons_of(parse_alias(spec.frequency)) if spec.frequency else (1,)
