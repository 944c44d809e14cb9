"""Forecast, browse the series that a version stores, and show the schema of a version's body."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

import pyarrow as pa
from fastapi import APIRouter, Query, Request, Response

from leadtime.budget import reserve
from leadtime.datasets.store import load_source
from leadtime.db.paging import Page
from leadtime.errors import Forbidden, Invalid, NotAcceptable
from leadtime.forecasting.newer import newer_version
from leadtime.forecasting.replies import forecast_reply, named_reply
from leadtime.forecasting.schemas import TABLES, ForecastReply, ForecastRequest, SeriesItem, StoredHistory
from leadtime.forecasting.sharing import shared_forecast
from leadtime.forecasting.versions import series_version
from leadtime.http.access import is_admin, open_to_predict_keys
from leadtime.http.dependencies import PagingDep, Ref, SeriesModelName
from leadtime.http.problems import problems
from leadtime.serving.calls import THREADS, count_rows, loaded_version, run
from leadtime.serving.paths import add_version_routes
from leadtime.serving.predicting import BINARY_CELL_BYTES, TEXT_CELL_BYTES
from leadtime.serving.replies import json_reply
from leadtime.tables import reading
from leadtime.tables.expected import expected_by_model
from leadtime.tables.openapi import TABLE_FILES, body_with_tables_schema
from leadtime.tables.raw import DatasetRef, ReadTable
from leadtime.tables.replies import file_reply, named_table, reply_format
from leadtime.tables.requests import body_with_tables, limits_of
from leadtime_models.series.batches import CheckCells
from leadtime_models.series.forecasting import Forecast
from leadtime_models.series.groups.browsing import group_history, ids_within
from leadtime_models.series.model import SeriesModel

router = APIRouter(tags=["forecasting"])

Level = Annotated[
    list[str] | None,
    Query(
        max_length=64, description="A level of the spec's `groups`: once a column, or empty for the total."
    ),
]

# Work within these takes a few milliseconds, so it stays on the event loop.
_SMALL_STEPS = 100
_SMALL_ROWS = 256
_SMALL_KINDS = ("ensemble", "mlp", "linear")


@open_to_predict_keys
async def forecast(request: Request) -> Response:
    """Without `history` it starts after each series' last row in the model's data. With it, it covers the
    series in it, and its rows are laid over the stored ones. `future` holds the `known_future` columns for
    the steps ahead, and is by default the model's plan. `Accept` may ask for CSV, Parquet or Arrow."""
    state, path = request.app.state, request.path_params
    # Its actuals come later, so that `revision` can get past actuals that do not load.
    version, trained = series_version(await loaded_version(request, as_trained=True))
    limits, file_format, private = limits_of(request), reply_format(request), not is_admin(request.scope)
    body, sources = await body_with_tables(
        request, ForecastRequest, TABLES, lambda _: expected_by_model(trained)
    )
    limits.check_option("max_quantiles", len(body.quantiles or ()), "body", "quantiles")
    if file_format and body.totals:
        raise NotAcceptable(
            "With `totals` the reply has two tables, so it is JSON only. Accept application/json."
        )
    if private and body.revision is not None:
        raise Forbidden(
            "A `predict` key may not choose a `revision`: comparing two would give their rows away."
        )
    loaded, model = series_version(
        await state.predictors.get(path["name"], str(version.number), body.revision)
    )
    warnings = [*loaded.warnings, *([] if "history" in sources else await newer_version(request, loaded))]
    cell_bytes = BINARY_CELL_BYTES if file_format and file_format.signatures else TEXT_CELL_BYTES

    def check_size(cells: int) -> None:
        limits.check_size("max_cells", cells, "The number of cells in the reply")

    def check_cells(cells: int) -> None:
        check_size(cells)
        reserve(cells * cell_bytes, "This forecast")

    def make(series: Sequence[Any] | None, check: CheckCells = check_size, **tables: pa.Table) -> Forecast:
        if loaded.plan and "future" not in tables:
            tables["future"] = loaded.plan.rows_of(series if body.by is None else None)
        members: dict[str, Any] = body.arguments() | tables | {"series": series}
        return model.forecast(**members, private=private, check_cells=check, threads=THREADS)

    def work() -> Response:
        reads = {name: load_source(state.database, source) for name, source in sources.items()}
        made = make(body.series, check_cells, **{name: read.table for name, read in reads.items()})
        made.warnings[:0] = warnings + [notice for read in reads.values() for notice in read.warnings]
        count_rows(request, made.table.num_rows)
        return forecast_reply(loaded, file_format, made)

    small = _is_small(model, body, sources)
    may_share = small and not sources and not file_format
    if may_share and (table := await shared_forecast(state.batches, loaded, model, body, make)):
        count_rows(request, len(table["data"]))
        return named_reply(loaded, warnings, forecast=table)
    return await run(request, small, work)


@router.get(
    "/v1/models/{name}/versions/{ref}/series",
    summary="List the series of a version and its actuals",
    responses=problems(404, 409, 422),
)
async def list_series(
    request: Request,
    name: SeriesModelName,
    ref: Ref,
    paging: PagingDep,
    search: Annotated[
        str, Query(max_length=1000, description="Words that an id contains, in any case.")
    ] = "",
    by: Level = None,
    within: Annotated[
        list[str] | None,
        Query(max_length=64, description="COLUMN:VALUE, for an id column or one that names groups."),
    ] = None,
) -> Page[SeriesItem]:
    """In the order of their ids, after those that a word of `search` matches exactly."""
    _, model = series_version(await loaded_version(request))
    cursor = paging.cursor or "0"
    if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
        message = "The cursor is not one of this list's. Send the `next` of the page before, or none."
        raise Invalid(message, ("query", "cursor"))
    start, stop = int(cursor), int(cursor) + paging.limit

    def find() -> Page[SeriesItem]:
        ids = ids_within(model, _columns(by), dict(_condition(text, model) for text in within or ()))
        if ids is None or start >= len(found := ids.search(search)):
            return Page(items=[], next=None)
        items = [SeriesItem(id=id_) for id_ in ids.take(found[start:stop]).values()]
        return Page(items=items, next=str(stop) if stop < len(found) else None)

    return await run(request, False, find)


@router.get(
    "/v1/models/{name}/versions/{ref}/history",
    summary="Get the last rows of one series, actuals included",
    response_model=StoredHistory,
    responses={200: {"content": TABLE_FILES}, **problems(404, 406, 409, 422)},
)
async def stored_history(
    request: Request,
    name: SeriesModelName,
    ref: Ref,
    series: Annotated[
        list[str] | None, Query(description="The id: once for each id column. By default, the first series.")
    ] = None,
    by: Level = None,
) -> Response:
    """The id, the time and the targets. A gap is a row with no target. With `by`, `series` names a group, and
    the targets are its members' sums."""
    loaded, model = series_version(await loaded_version(request))
    level = _columns(by)
    read = partial(model.history, series) if level is None else partial(group_history, model, level, series)
    file_format, table = reply_format(request), await run(request, False, read)
    return (
        file_reply(table, file_format, loaded.number)
        if file_format
        else json_reply({"table": named_table(table)})
    )


@open_to_predict_keys
async def schema(request: Request) -> Response:
    """Made from the pydantic model that checks this version's predict body: its width, names and types.
    For a series version it is the schema of the forecast body."""
    reader = (await loaded_version(request, as_trained=True)).reader
    if reader is None:
        body = body_with_tables_schema(ForecastRequest, TABLES, {})["requestBody"]
        return json_reply(body["content"][reading.JSON]["schema"])
    return json_reply(await run(request, False, reader.schema.json_schema))


def _columns(by: list[str] | None) -> list[str] | None:
    return None if by is None else [name for name in by if name]


def _condition(text: str, model: SeriesModel) -> tuple[str, str]:
    """Both a column's name and its value may hold a colon."""
    names = [name for name in model.column_types if text.startswith(f"{name}:")]
    name = max(names, key=len, default=text.partition(":")[0])
    return name, text[len(name) + 1 :]


def _is_small(model: SeriesModel, body: ForecastRequest, sources: dict[str, ReadTable | DatasetRef]) -> bool:
    if not all(
        isinstance(read, ReadTable) and read.table.num_rows <= _SMALL_ROWS for read in sources.values()
    ):
        return False
    if (
        body.totals
        or body.explain
        or model.groups
        or model.spec.estimator.kind not in _SMALL_KINDS
        or (not body.series and ("history" in sources or (sources and model.layout.static.names)))
    ):
        return False
    return len(body.series or model.ids) * model.layout.horizon * len(model.targets) <= _SMALL_STEPS


add_version_routes(
    router,
    "/v1/models",
    "/forecast",
    forecast,
    summary="Forecast from a series model",
    example_model="demand",
    response_model=ForecastReply,
    responses={200: {"content": TABLE_FILES}, **problems(404, 406, 409, 413, 415, 422)},
    openapi_extra=body_with_tables_schema(ForecastRequest, TABLES, {"horizon": 4, "quantiles": [0.1, 0.9]}),
)
add_version_routes(
    router,
    "/v1/models",
    "/schema",
    schema,
    method="GET",
    summary="Get the JSON Schema of a version's predict body",
    response_model=dict[str, object],
    responses=problems(404, 409, 422),
)
