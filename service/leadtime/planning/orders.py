"""The route that makes an order sheet."""

from fastapi import APIRouter, Request, Response

from leadtime.budget import in_thread, reserve
from leadtime.datasets.store import load_source
from leadtime.forecasting.newer import newer_version
from leadtime.forecasting.replies import named_reply
from leadtime.forecasting.versions import series_version
from leadtime.http.access import open_to_predict_keys
from leadtime.http.problems import problems
from leadtime.planning.schemas import OrdersReply, OrdersRequest
from leadtime.serving.calls import THREADS, count_rows, loaded_version
from leadtime.serving.paths import add_version_routes
from leadtime.serving.predicting import TEXT_CELL_BYTES
from leadtime.tables.expected import expected_by_model
from leadtime.tables.openapi import TABLE_FILES, body_with_tables_schema
from leadtime.tables.replies import file_reply, named_table, reply_format
from leadtime.tables.requests import body_with_tables, limits_of
from leadtime_models.operating.orders import STOCK_NAMES, OrderSheet

router = APIRouter(tags=["planning"])

_TABLES = ("stock", "future")


@open_to_predict_keys
async def orders(request: Request) -> Response:
    """`stock` has the id columns and any of `lead_time` (in steps), `on_hand` and `on_order`, and narrows the
    sheet to its series. An order is the service level's quantile of the total over the lead time, less both
    stocks, rounded up. `future` is by default the model's plan."""
    loaded, model = series_version(await loaded_version(request))
    limits, file_format = limits_of(request), reply_format(request)
    body, sources = await body_with_tables(
        request, OrdersRequest, _TABLES, lambda _: expected_by_model(model, STOCK_NAMES)
    )
    warnings = [*loaded.warnings, *await newer_version(request, loaded)]

    def check_cells(cells: int) -> None:
        limits.check_size("max_cells", cells, "The number of cells in the forecast")
        reserve(cells * TEXT_CELL_BYTES, "This order sheet")

    def work() -> Response:
        reads = {name: load_source(request.app.state.database, source) for name, source in sources.items()}
        stock, future = (reads[name].table if name in reads else None for name in _TABLES)
        sheet = OrderSheet.of(model, stock, body.search, body.limit)
        if future is None and loaded.plan:
            future = loaded.plan.rows_of(sheet.series())
        table, own = sheet.fill(future, body.service_level, body.lead_time, body.target, check_cells, THREADS)
        told = [*warnings, *(notice for read in reads.values() for notice in read.warnings), *own]
        count_rows(request, table.num_rows)
        if file_format:
            return file_reply(table, file_format, loaded.number, told)
        return named_reply(loaded, told, orders=named_table(table))

    return await in_thread(work)


add_version_routes(
    router,
    "/v1/models",
    "/orders",
    orders,
    summary="Make an order sheet",
    example_model="demand",
    response_model=OrdersReply,
    responses={200: {"content": TABLE_FILES}, **problems(404, 406, 409, 413, 415, 422)},
    openapi_extra=body_with_tables_schema(OrdersRequest, _TABLES, {"lead_time": 2}),
)
