"""From a training table and its spec to a panel and its split."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from leadtime_models.defaults import target_bounds
from leadtime_models.errors import InputError
from leadtime_models.report import plain
from leadtime_models.series.calendar import check_country
from leadtime_models.series.clock import Clock
from leadtime_models.series.frequency import alias_of, parse_alias, seasons_of
from leadtime_models.series.grid import Grid
from leadtime_models.series.layout import Layout, roles_of
from leadtime_models.series.panel import Panel, Split
from leadtime_models.series.placing import place_training_rows
from leadtime_models.series.seasonality import find_season
from leadtime_models.series.splitting import default_validation, split_panel
from leadtime_models.series.tracks import Spans, Tracks
from leadtime_models.series.zones import check_zone
from leadtime_models.spec import Spec


@dataclass(frozen=True)
class Prepared:
    spec: Spec  # with its frequency, timezone and validation filled in
    tracks: Tracks
    panel: Panel
    split: Split


def prepare(table: pa.Table, spec: Spec) -> Prepared:
    """The spec must name its time columns and its features; `leadtime_models.resolve` sees to that."""
    tracks = training_tracks(table, spec)
    layout, panel = tracks.layout, tracks.panel()
    found = {
        "frequency": spec.frequency
        or (alias_of(layout.grid, tracks.spans.anchors) if layout.clock.dated else None),
        "timezone": layout.clock.zone,
        "validation": spec.validation
        if spec.validation.is_chosen
        else default_validation(tracks, spec.validation),
    }
    spec = spec.model_copy(update=found)
    split = split_panel(tracks, panel, spec.validation)
    if spec.frequency is None:
        seasons = (find_season(panel, split.train_ends),)
        tracks = replace(tracks, layout=layout.model_copy(update={"seasons": seasons}))
        panel = tracks.panel()
    return Prepared(spec, tracks, panel, split)


def training_tracks(table: pa.Table, spec: Spec) -> Tracks:
    assert spec.horizon is not None
    if spec.timezone is not None:
        check_zone(spec.timezone)
    if spec.holidays is not None:
        check_country(spec.holidays)
    clock, grid, placed = place_training_rows(table, spec)
    layout = Layout(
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
    spans = Spans(placed.ids, codes, placed.anchors, placed.first_ticks, placed.last_ticks)
    tracks = Tracks.blank(layout, spans, spec.horizon, rows_given=table.num_rows)
    tracks.fill(table, placed)
    tracks.fill_static(table, placed, layout.static.names)
    return tracks.weighted(table, placed, spec)


def _seasons(clock: Clock, grid: Grid, spec: Spec) -> tuple[int, ...]:
    if clock.dated:
        return seasons_of(grid)
    for option in ("timezone", "holidays"):
        if getattr(spec, option) is not None:
            message = f"`{option}` needs dates, but {clock.columns[0]!r} holds step numbers. Leave it out."
            raise InputError(message, (option,))
    # Step numbers have no calendar, so `frequency` only says what a step is, and so how long a season.
    return seasons_of(parse_alias(spec.frequency)) if spec.frequency else (1,)
