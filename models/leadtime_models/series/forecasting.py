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
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.blend.forecaster import Forecaster
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.data.future import fill_future
from leadtime_models.series.data.history import StoredHistory
from leadtime_models.series.data.ids import Ids, describe, keys_of
from leadtime_models.series.data.layout import SeriesLayout
from leadtime_models.series.data.placing import sort_rows
from leadtime_models.series.data.warnings import (
    early_origins,
    empty_cells,
    history_warnings,
    series_without_store,
    unseen_categories,
)


@dataclass(frozen=True)
class Forecast:
    table: pa.Table  # ids, time, then each target's mean and quantiles
    totals: pa.Table | None  # the same for the sum over the horizon, less the time
    warnings: list[Notice]


def starting_point(
    stored: StoredHistory,
    table: pa.Table | None,
    wanted: Sequence[Any] | None,
    context: int,
    private: bool,
    among: slice = slice(None),
) -> tuple[SeriesFrame, list[Notice]]:
    """The series to forecast, each up to its origin."""
    layout = stored.frame.layout
    recent = min(max(layout.horizon, layout.seasons[0], 8), context)
    if table is None:
        ids = stored.frame.spans.ids
        mend = "the training data. Check the spelling, or send its rows as `history`"
        chosen = np.arange(len(ids))[among] if wanted is None else find_series(ids, wanted, layout, mend)
        frame = stored.recent(chosen, context, layout.horizon)
        return frame, history_warnings(frame, recent=recent)
    with _reading("history"):
        rows = sort_rows(table, layout.id_columns, layout.clock)
    if wanted is not None:
        rows = rows.take(find_series(rows.ids, wanted, layout, "`history`. Send its rows, or leave it out"))
    with _reading("history"):
        overlay = stored.overlay(table, rows, context, private=private)
    notices = series_without_store(overlay) + early_origins(stored, overlay)
    notices += history_warnings(overlay.frame, overlay, recent)
    notices += unseen_categories(table, [layout.known, layout.past, layout.static], layout.id_columns)
    return overlay.frame, notices


def add_future(frame: SeriesFrame, future: pa.Table | None, horizon: int) -> list[Notice]:
    with _reading("future"):
        used = fill_future(frame, future, horizon)
    if used is None:
        return []
    known = frame.layout.known
    return unseen_categories(used, [known], []) + empty_cells(used, known.names)


def forecast_frame(
    forecaster: Forecaster, frame: SeriesFrame, horizon: int, levels: Sequence[float], totals: bool
) -> Forecast:
    layout, spans, panel = frame.layout, frame.spans, frame.panel()
    series = np.arange(panel.n_series)
    forecast = forecaster.predict(panel, series, panel.lengths, levels or (0.5,), horizon, totals)
    broken = ~np.isfinite(forecast.mean.sum((1, 2), float) + forecast.quantiles.sum((1, 2, 3), float))
    if broken.any():
        raise InputError(
            f"The values of {spans.ids.name(broken.argmax())} are too extreme. Check their units."
        )

    times = frame.timeline[0][panel.time_index[panel.rows_ahead(series, panel.lengths, horizon).ravel()]]
    keys = [*spans.ids.take(np.repeat(series, horizon)).columns, *layout.clock.write(times)]
    key_names = [*layout.id_columns, *layout.clock.columns]
    names, values = _value_columns(frame, forecast.mean, forecast.quantiles, levels, steps=1)
    table = pa.Table.from_arrays(keys + values, key_names + names)
    sums = None
    if forecast.total_mean is not None and forecast.total_quantiles is not None:
        names, values = _value_columns(frame, forecast.total_mean, forecast.total_quantiles, levels, horizon)
        sums = pa.Table.from_arrays(spans.ids.columns + values, layout.id_columns + names)
    clipped = Notice(code="clipped", message="Some forecasts were moved inside the version's `bounds`.")
    return Forecast(table, sums, [clipped] if forecast.clipped else [])


def find_series(ids: Ids, wanted: Sequence[Any], layout: SeriesLayout, mend: str) -> Indexes:
    keys = keys_of(wanted, layout.id_columns)
    places = ids.find(keys)
    if (places < 0).any():
        unknown = [describe(keys[place]) for place in np.flatnonzero(places < 0)[:8]]
        raise InputError(f"There is no {', '.join(unknown)} in {mend}.", ("series",))
    return places


def _value_columns(
    frame: SeriesFrame, mean: np.ndarray, quantiles: np.ndarray, levels: Sequence[float], steps: int
) -> tuple[list[str], list[pa.Array]]:
    layout, names, columns = frame.layout, [], []
    for place, (target, (_, high)) in enumerate(zip(layout.targets.names, layout.limits, strict=True)):
        names += [target, *(f"{target}_q{np.format_float_positional(level)}" for level in levels)]
        values = np.empty((1 + len(levels), mean[..., place].size))
        values[0] = mean[..., place].ravel()
        values[1:] = quantiles[..., place, :].reshape(values.shape[1], -1).T[: len(levels)]
        low = np.repeat(frame.floors(place), values.shape[1] // len(mean))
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
