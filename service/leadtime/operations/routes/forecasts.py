"""Routes that issue forecasts, read them back, and score them."""

from typing import Annotated

import pyarrow as pa
from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import StreamingResponse

from leadtime.actuals.data import ModelData
from leadtime.actuals.state import DataState, read_state
from leadtime.budget import in_thread, reserve
from leadtime.datasets.store import load_source
from leadtime.db.paging import Page
from leadtime.errors import Invalid
from leadtime.forecasting.schemas import TABLES
from leadtime.http import examples
from leadtime.http.access import open_to_predict_keys
from leadtime.http.dependencies import DatabaseDep, ModelName, PagingDep
from leadtime.http.problems import problems
from leadtime.jobs.dependencies import SubmissionDep
from leadtime.jobs.schemas import JobReply
from leadtime.names import CHAMPION, NAME_PATTERN
from leadtime.operations import forecasts
from leadtime.operations.accuracy import report_accuracy
from leadtime.operations.issuing import check_issue, is_quick_to_try, issue_batches, with_plan
from leadtime.operations.routes.common import (
    MODEL,
    Limit,
    Offset,
    Series,
    model_data,
    series_ids,
    table_reply,
)
from leadtime.operations.schemas import Accuracy, ForecastItem, IssuedForecast, IssueRequest
from leadtime.operations.scores import Scores
from leadtime.operations.streaming import Selection, file_pieces, json_pieces
from leadtime.tables.expected import Expected, expected_by_model
from leadtime.tables.openapi import TABLE_FILES, body_with_tables_schema
from leadtime.tables.raw import shown
from leadtime.tables.replies import file_reply, reply_format, warnings_header
from leadtime.tables.requests import body_with_tables, limits_of
from leadtime_models.errors import listing
from leadtime_models.notices import Notice

router = APIRouter(prefix=MODEL, tags=["operating"], responses=problems(404, 422))

ForecastId = Annotated[
    str, Path(pattern=NAME_PATTERN, description="The forecast's `id`, or `latest`.", examples=["latest"])
]
_CHUNK_BYTES = 12 * 2**20  # one chunk, decoded and as text
_ROWS_SENT_WHOLE = 10_000  # such a reply has a length, and can still fail with a status
_TRIED_ROWS = 20_000


@router.post(
    "/forecasts",
    summary="Issue a forecast, and store it",
    description=IssueRequest.__doc__,
    status_code=202,
    responses=problems(409, 413, 415, 429, 507),
    openapi_extra=body_with_tables_schema(IssueRequest, TABLES, {"future": examples.PLAN}),
)
async def issue_forecast(
    request: Request, name: ModelName, database: DatabaseDep, submission: SubmissionDep
) -> JobReply:
    def state_for(body: IssueRequest) -> DataState:
        with database.read() as session:
            return read_state(session, name, body.version or CHAMPION).at(body.revision)

    async def expect(body: IssueRequest) -> Expected:
        return expected_by_model((await model_data(request, name, body.version or CHAMPION)).version)

    body, tables = await body_with_tables(request, IssueRequest, TABLES, expect)
    state = await in_thread(state_for, body)
    # A large version stays out of this process. What only its weights can tell is then left to the job.
    version = (
        (await model_data(request, name, state.version.number)).version if is_quick_to_try(state) else None
    )

    def check() -> None:
        check_issue(state, body, set(tables), limits_of(request))
        if version is not None:
            given = {member: load_source(database, table).table for member, table in tables.items()}
            data = ModelData(database, state, version)
            members = with_plan(data, body.arguments() | given, state.plan)
            if all(len(table) <= _TRIED_ROWS for table in members.values() if isinstance(table, pa.Table)):
                next(issue_batches(data, members), None)

    members = body.model_dump(mode="json", exclude_none=True)
    return await submission.submit("forecast", {"spec": members}, tables, check)


@router.get("/forecasts", summary="List the issued forecasts")
def list_forecasts(name: ModelName, database: DatabaseDep, paging: PagingDep) -> Page[ForecastItem]:
    with database.read() as session:
        return forecasts.list_forecasts(session, name, paging)


@router.get(
    "/forecasts/{id}",
    summary="Read an issued forecast",
    response_model=IssuedForecast,
    responses={200: {"content": TABLE_FILES}, **problems(406)},
)
@open_to_predict_keys
async def read_forecast(
    request: Request,
    name: ModelName,
    id: ForecastId,
    database: DatabaseDep,
    series: Series = None,
    limit: Limit = None,
    offset: Offset = 0,
) -> Response:
    """As it was issued. `Accept` may ask for CSV, Parquet or Arrow, which leave `totals` out."""
    file_format = reply_format(request)

    def read() -> Response:
        reserve(_CHUNK_BYTES, "The reply")
        with database.read() as session:
            forecast = forecasts.get_forecast(session, name, id)
        ids = series_ids(series, forecast.summary["id_columns"])
        selection = Selection(database, forecast, ids, offset, limit)
        if ids is not None and (unknown := sorted(set(ids) - selection.found())):
            named = listing(each.replace("\x1f", "/") for each in unknown)
            raise Invalid(f"This forecast has no series {named}.", ("query", "series"))
        headers = {
            "Leadtime-Version": str(forecast.version),
            "Leadtime-Forecast": forecast.id,
            "Vary": "Accept",
        }
        if file_format:
            headers["Leadtime-Warnings"] = warnings_header(
                [Notice(**warning) for warning in forecast.warnings]
            )
            pieces = file_pieces(selection.tables(), file_format)
        else:
            head = forecasts.forecast_item(forecast).model_dump(mode="json")
            head |= {"model": name, "members": forecast.members, "warnings": forecast.warnings}
            totals = {"totals": selection.totals()} if forecast.summary["has_totals"] else {}
            pieces = json_pieces(head, {"forecast": selection.tables()} | totals)
        media_type = file_format.media_types[0] if file_format else "application/json"
        if min(limit or forecast.rows, forecast.rows) <= _ROWS_SENT_WHOLE or (
            ids is not None and len(ids) == 1
        ):
            return Response(b"".join(pieces), headers=headers, media_type=media_type)
        return StreamingResponse(pieces, headers=headers, media_type=media_type)

    return await in_thread(read)


@router.delete(
    "/forecasts/{id}", summary="Delete an issued forecast", status_code=204, response_class=Response
)
def delete_forecast(name: ModelName, id: ForecastId, database: DatabaseDep) -> None:
    """It no longer counts towards the model's accuracy."""
    with database.write() as session:
        forecasts.delete_forecast(session, name, id)
    forecasts.sweep_chunks(database)


@router.get(
    "/accuracy",
    summary="Score the issued forecasts against the actuals",
    response_model=Accuracy,
    responses={200: {"content": TABLE_FILES}, **problems(406, 409, 413)},
)
async def accuracy(
    request: Request,
    name: ModelName,
    by: Annotated[
        str,
        Query(
            description="Any of step, origin, version, time, target, and id and static columns, with commas."
        ),
    ] = "",
    since: Annotated[
        str, Query(max_length=100, description="Only the rows for this time and later ones.")
    ] = "",
    sort: Annotated[
        str, Query(description="A column of the table. With - before it, the largest come first.")
    ] = "",
    level: Annotated[
        str | None,
        Query(description="Score the forecasts issued with this `by`: columns with commas, or empty."),
    ] = None,
    series: Series = None,
    limit: Limit = None,
    offset: Offset = 0,
) -> Response:
    """Each forecast counts as it was issued, beside baselines that knew only what was known then. `ratio`
    is the MAE over that of the verdict's best baseline. As a file, the reply is the table."""
    file_format, data = reply_format(request), await model_data(request, name)

    def names(text: str) -> list[str]:
        parts = [text] if text in data.version.column_types else map(str.strip, text.split(","))
        return [part for part in parts if part]

    def work() -> Response:
        scores = Scores(data, None if level is None else names(level))
        if scores.level is not None and not scores.forecasts:
            raise Invalid(f"No forecast was issued with {scores.level} as its `by`.", ("query", "level"))
        id_columns = data.keys.id_columns if scores.level is None else scores.forecasts[-1].summary.id_columns
        report = report_accuracy(data, scores, names(by), since or None, series_ids(series, id_columns))
        table, column = report.table, sort.removeprefix("-")
        if sort and table.column_names.count(column) != 1:
            raise Invalid(
                f"The table has no {shown(column)}. Sort by {listing(table.column_names, 20)}.",
                ("query", "sort"),
            )
        table = table.sort_by([(column, "descending" if sort != column else "ascending")]) if sort else table
        page = table.slice(min(offset, len(table)), limit)
        if file_format:
            return file_reply(page, file_format, warnings=report.warnings)
        judged = report.judgement
        head = {
            "metrics": judged.metrics,
            "baselines": judged.baselines,
            "verdict": judged.verdict.model_dump(),
            "count": len(table),
            "level": scores.level,
            "levels": scores.levels,
            "degraded": report.degraded,
            "warnings": [warning.model_dump() for warning in report.warnings],
        }
        return table_reply(page, None, head)

    return await in_thread(work)
