"""From a forecast request to its tables, by `choose_series`, `plan_forecast`, `predict` and `tabulate`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Flags
from leadtime_models.errors import InputError
from leadtime_models.notices import Notice
from leadtime_models.series.arrays import Floats, Indexes, has_target
from leadtime_models.series.blend.forecaster import ForecastArrays, Forecaster
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.data.future import Future, fill_future
from leadtime_models.series.data.warnings import about
from leadtime_models.series.fitted import FittedSeries
from leadtime_models.series.launches.peers import PEERS, Peers
from leadtime_models.series.panel import Panel
from leadtime_models.series.requests.new_series import with_new_series
from leadtime_models.series.requests.origins import Origins, origins_of
from leadtime_models.series.requests.request import Request, reading
from leadtime_models.series.requests.window import Window, check_horizon, window_of

OTHER = "other"  # what an explanation's parts leave of the mean


@dataclass(frozen=True)
class Forecast:
    table: pa.Table  # ids, time, then each target's mean and quantiles
    totals: pa.Table | None  # the same for each series' sum, less the time, then its first and last step
    warnings: list[Notice]


@dataclass(frozen=True)
class ForecastPlan:
    """What is to be forecast, with all that the forecaster reads."""

    request: Request
    frame: SeriesFrame
    panel: Panel
    window: Window
    begins: Indexes  # [series]: the first step ahead that it has
    blank: Indexes  # the series that never had a value, and are forecast from their peers
    notices: list[Notice]


def choose_series(model: FittedSeries, request: Request) -> tuple[Origins, Future | None]:
    """The stored ones or those of `history`, less those that ended, and then the new ones."""
    check_horizon(request.horizon, model.layout.horizon)
    origins = origins_of(model.stored, request, model.forecaster.context)
    with reading("future"):
        future = Future.read(model.layout, request.future)
        return with_new_series(origins, model.stored, future, model.launches is not None), future


def plan_forecast(
    model: FittedSeries,
    request: Request,
    origins: Origins,
    future: Future | None,
    check_cells: Callable[[int], None] | None = None,
    n_parts: int = 0,
) -> ForecastPlan:
    context, has_peers = model.forecaster.context, model.launches is not None
    frame, window = origins.frame, window_of(origins, request)
    has_values = np.logical_or.reduceat(has_target(frame.targets), frame.offsets[:-1])
    blank = np.flatnonzero(~has_values & (frame.spans.lengths < context) & has_peers)
    if check_cells is not None:
        count = len(has_values) + PEERS * len(blank)
        check_cells(count * window.horizon * len(model.targets) * (1 + len(request.levels) + n_parts))
    with reading("future"):
        notices = origins.notices + window.notices + fill_future(frame, future, window.needed)
    panel = frame.panel()
    for name, far in model.forecaster.out_of_range(panel, window.horizon).items():
        sentence = f"For {{}}, {name!r} lies well outside its range in history. Its effect there is a guess."
        notices += about(frame.spans.ids, far & has_values, "out_of_range", sentence)
    return ForecastPlan(request, frame, panel, window, origins.begins, blank, notices)


def predict(model: FittedSeries, plan: ForecastPlan, forecaster: Forecaster) -> ForecastArrays:
    """For every series of the plan, and every step up to the window's last."""
    request, panel, summed, blank = plan.request, plan.panel, plan.window.summed, plan.blank
    series, levels, totals = np.arange(panel.n_series), request.levels or (0.5,), request.totals and summed
    made = forecaster.predict(
        panel, series, panel.lengths, levels, plan.window.horizon, totals, request.threads
    )
    if len(blank) and (
        new := _peers(model, plan).forecast(plan.frame, blank, plan.begins[blank], levels, summed[blank])
    ):
        for part in ("mean", "quantiles", "total_mean", "total_quantiles")[: 4 if request.totals else 2]:
            getattr(made, part)[blank] = getattr(new, part)
    broken = ~np.isfinite(made.mean.sum((1, 2), float) + made.quantiles.sum((1, 2, 3), float))
    if broken.any():
        name = plan.frame.spans.ids.name(broken.argmax())
        raise InputError(f"The values of {name} are too extreme. Check their units.")
    return made


def tabulate(plan: ForecastPlan, made: ForecastArrays, parts: Mapping[str, Floats]) -> Forecast:
    """`parts` explain the mean, and have its shape."""
    frame, panel, window = plan.frame, plan.panel, plan.window
    layout, ids, clock = frame.layout, frame.spans.ids, frame.layout.clock
    rows = panel.rows_ahead(np.arange(panel.n_series), panel.lengths, window.horizon)
    times = frame.timeline[0].take(panel.time_index.take(rows))
    series = np.arange(panel.n_series).repeat(window.shown.sum(1))
    keys = dict(zip(layout.id_columns, ids.take(series).columns, strict=True))
    keys |= zip(clock.columns, clock.write(_shown(times, window.shown)), strict=True)
    mean, quantiles = _shown(made.mean, window.shown), _shown(made.quantiles, window.shown)
    shown = {name: _shown(part, window.shown) for name, part in parts.items()}
    table = _table(keys, _values(plan, series, mean, quantiles, shown, 1))

    totals = None
    if made.total_mean is not None and made.total_quantiles is not None:
        counts = window.summed.sum(1)
        series = np.flatnonzero(counts)
        firsts, counts = window.summed.argmax(1)[series], counts[series]
        sums = {name: (part * window.summed[..., None]).sum(1)[series] for name, part in parts.items()}
        totals = _table(
            dict(zip(layout.id_columns, ids.take(series).columns, strict=True)),
            _values(plan, series, made.total_mean[series], made.total_quantiles[series], sums, counts),
            {"first_step": clock.values(times[series, firsts])},
            {"last_step": clock.values(times[series, firsts + counts - 1])},
        )
    sentence = "For {}, some forecasts were moved inside the version's `bounds`."
    clipped = [] if made.clipped is None else about(ids, made.clipped, "clipped", sentence)
    return Forecast(table, totals, plan.notices + clipped)


def _peers(model: FittedSeries, plan: ForecastPlan) -> Peers:
    """The series of `history` have later rows than the stored ones, and serve if they are most of them."""
    assert model.launches is not None
    count = plan.panel.n_series
    if plan.request.history is not None and 2 * (count - len(plan.blank)) >= (~model.stored.ended).sum():
        return Peers(model.launches, model.forecaster, plan.frame, np.zeros(count, bool))
    return Peers(model.launches, model.forecaster, model.stored.frame, model.stored.ended)


def _shown(values: Floats, shown: Flags) -> Floats:
    return values.reshape(-1, *values.shape[2:]) if shown.all() else values[shown]


def _values(
    plan: ForecastPlan,
    series: Indexes,
    mean: Floats,
    quantiles: Floats,
    parts: Mapping[str, Floats],
    steps: Indexes | int,
) -> dict[str, pa.Array]:
    """Each target's columns, from [rows, targets] and [rows, targets, levels]."""
    layout, levels, columns = plan.frame.layout, plan.request.levels, dict[str, pa.Array]()
    for place, (target, (_, high)) in enumerate(zip(layout.targets.names, layout.limits, strict=True)):
        names = [target, *(f"{target}_q{np.format_float_positional(level)}" for level in levels)]
        values = np.empty((len(names), len(mean)))
        values[0], values[1:] = mean[:, place], quantiles[:, place].T[: len(levels)]
        # The forecaster keeps to the bounds in float32, which can round to just outside them.
        np.clip(values, plan.frame.floors(place)[series] * steps, high * steps, out=values)
        columns |= dict(zip(names, map(pa.array, values), strict=True))
        if own := {name: part[:, place] + 0.0 for name, part in parts.items()}:
            own[OTHER] = values[0] - sum(own.values())
            columns |= {f"{target}:{name}": pa.array(part) for name, part in own.items()}
    return columns


def _table(*parts: dict[str, pa.Array]) -> pa.Table:
    return pa.Table.from_arrays(
        [column for part in parts for column in part.values()], [name for part in parts for name in part]
    )
