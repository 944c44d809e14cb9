"""From a forecast request to its tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from leadtime_models.errors import InputError
from leadtime_models.notices import Notice
from leadtime_models.series import cautions
from leadtime_models.series.forecasters.protocol import Forecaster
from leadtime_models.series.future import fill_future
from leadtime_models.series.history import History
from leadtime_models.series.ids import Ids, describe, keys_of
from leadtime_models.series.layout import Layout
from leadtime_models.series.panel import Indexes
from leadtime_models.series.placing import sort_rows
from leadtime_models.series.tracks import Tracks


@dataclass(frozen=True)
class Forecast:
    table: pa.Table  # ids, time, then each target's mean and quantiles
    totals: pa.Table | None  # the same for the sum over the horizon, less the time
    warnings: list[Notice]


def starting_point(
    stored: History, table: pa.Table | None, wanted: Sequence[Any] | None, context: int, private: bool
) -> tuple[Tracks, list[Notice]]:
    """The series to forecast, each up to its origin."""
    layout = stored.tracks.layout
    recent = min(max(layout.horizon, layout.seasons[0], 8), context)
    if table is None:
        ids = stored.tracks.spans.ids
        mend = "the training data. Check the spelling, or send its rows as `history`"
        chosen = np.arange(len(ids)) if wanted is None else find_series(ids, wanted, layout, mend)
        tracks = stored.recent(chosen, context, layout.horizon)
        return tracks, cautions.history_cautions(tracks, recent=recent)
    with _reading("history"):
        rows = sort_rows(table, layout.id_columns, layout.clock)
    if wanted is not None:
        rows = rows.take(find_series(rows.ids, wanted, layout, "`history`. Send its rows, or leave it out"))
    with _reading("history"):
        overlay = stored.overlay(table, rows, context, private=private)
    notices = cautions.series_without_store(overlay) + cautions.early_origins(stored, overlay)
    notices += cautions.history_cautions(overlay.tracks, overlay, recent)
    notices += cautions.unseen_categories(
        table, [layout.known, layout.past, layout.static], layout.id_columns
    )
    return overlay.tracks, notices


def add_future(tracks: Tracks, future: pa.Table | None, horizon: int) -> list[Notice]:
    with _reading("future"):
        used = fill_future(tracks, future, horizon)
    if used is None:
        return []
    known = tracks.layout.known
    return cautions.unseen_categories(used, [known], []) + cautions.empty_cells(used, known.names)


def forecast_tracks(
    forecaster: Forecaster, tracks: Tracks, horizon: int, levels: Sequence[float], totals: bool
) -> Forecast:
    layout, spans, panel = tracks.layout, tracks.spans, tracks.panel()
    series = np.arange(panel.n_series)
    outlook = forecaster.predict(panel, series, panel.lengths, levels or (0.5,), horizon, totals)
    broken = ~np.isfinite(outlook.mean.sum((1, 2), float) + outlook.quantiles.sum((1, 2, 3), float))
    if broken.any():
        raise InputError(
            f"The values of {spans.ids.name(broken.argmax())} are too extreme. Check their units."
        )

    times = tracks.timeline[0][panel.time_index[panel.rows_ahead(series, panel.lengths, horizon).ravel()]]
    keys = [*spans.ids.take(np.repeat(series, horizon)).columns, *layout.clock.write(times)]
    key_names = [*layout.id_columns, *layout.clock.columns]
    names, values = _value_columns(layout, outlook.mean, outlook.quantiles, levels, steps=1)
    table = pa.Table.from_arrays(keys + values, key_names + names)
    sums = None
    if outlook.total_mean is not None and outlook.total_quantiles is not None:
        names, values = _value_columns(layout, outlook.total_mean, outlook.total_quantiles, levels, horizon)
        sums = pa.Table.from_arrays(spans.ids.columns + values, layout.id_columns + names)
    clipped = Notice(code="clipped", message="Some forecasts were moved inside the version's `bounds`.")
    return Forecast(table, sums, [clipped] if outlook.clipped else [])


def find_series(ids: Ids, wanted: Sequence[Any], layout: Layout, mend: str) -> Indexes:
    keys = keys_of(wanted, layout.id_columns)
    places = ids.find(keys)
    if (places < 0).any():
        unknown = [describe(keys[place]) for place in np.flatnonzero(places < 0)[:8]]
        raise InputError(f"There is no {', '.join(unknown)} in {mend}.", ("series",))
    return places


def _value_columns(
    layout: Layout, mean: np.ndarray, quantiles: np.ndarray, levels: Sequence[float], steps: int
) -> tuple[list[str], list[pa.Array]]:
    names, columns = [], []
    for place, (target, (low, high)) in enumerate(zip(layout.targets.names, layout.limits, strict=True)):
        names += [target, *(f"{target}_q{np.format_float_positional(level)}" for level in levels)]
        values = np.empty((1 + len(levels), mean[..., place].size))
        values[0] = mean[..., place].ravel()
        values[1:] = quantiles[..., place, :].reshape(values.shape[1], -1).T[: len(levels)]
        # The forecaster keeps to the bounds in float32, which can round to just outside them.
        columns += [pa.array(row) for row in np.clip(values, low * steps, high * steps, out=values)]
    return names, columns


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """A request may hold two tables, so an error says which it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In `{name}`: {error.message}", (name, *error.loc)) from error
