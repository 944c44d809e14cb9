"""Small forecasts of stored series that arrive together share one pass, and one spelling of its rows."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any

from leadtime.errors import TooLarge
from leadtime.forecasting.schemas import ForecastRequest
from leadtime.serving.batching import Batches
from leadtime.serving.cache import Loaded
from leadtime.tables.replies import named_table
from leadtime_models.errors import InputError
from leadtime_models.series.data.ids import Key, keys_of
from leadtime_models.series.forecasting import Forecast
from leadtime_models.series.model import SeriesModel

# With any other member, a series' rows or refusal may depend on which others are asked for.
_SHARED_MEMBERS = {"series", "horizon", "quantiles", "revision"}

NamedTable = dict[str, Any]


async def shared_forecast(
    batches: Batches,
    loaded: Loaded,
    model: SeriesModel,
    body: ForecastRequest,
    forecast: Callable[[list[Key]], Forecast],
) -> NamedTable | None:
    """The caller's rows, or None if it must forecast alone. `forecast` is its request for other series."""
    if not body.series or any(
        getattr(body, name) is not None for name in body.model_fields_set - _SHARED_MEMBERS
    ):
        return None
    keys = keys_of(body.series, model.layout.id_columns)
    if model.ids.find(keys).min() < 0:
        return None
    together = partial(_forecast_together, forecast, model.layout.id_columns)
    alike = (loaded, body.horizon, body.quantiles if body.quantiles is None else tuple(body.quantiles))
    return await batches.share(alike, keys, together, quiet_turns=2)


def _forecast_together(
    forecast: Callable[[list[Key]], Forecast], id_columns: list[str], parts: list[list[Key]]
) -> list[NamedTable | None]:
    """Nothing for those whom a warning or a refusal may concern: each must get its own."""
    places = {key: place for place, key in enumerate(dict.fromkeys(chain(*parts)))}
    try:
        whole = forecast(list(places))
    except (InputError, TooLarge):
        return []
    if any(not notice.series or len(notice.series) != notice.count for notice in whole.warnings):
        return []
    warned = {key for notice in whole.warnings for key in keys_of(notice.series or [], id_columns)}
    table, steps = named_table(whole.table), whole.table.num_rows // len(places)

    def rows_of(keys: list[Key]) -> NamedTable:
        starts = (places[key] * steps for key in keys)
        return table | {"data": [row for start in starts for row in table["data"][start : start + steps]]}

    return [rows_of(keys) if warned.isdisjoint(keys) else None for keys in parts]
