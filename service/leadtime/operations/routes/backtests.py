"""Read a backtest's predictions."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from leadtime.budget import in_thread
from leadtime.datasets.schemas import RowsReply
from leadtime.http.dependencies import DatabaseDep
from leadtime.http.problems import problems
from leadtime.jobs import predictions
from leadtime.jobs.schemas import JobId
from leadtime.jobs.store import get_job
from leadtime.operations.routes.common import Limit, Offset, table_reply
from leadtime.tables.openapi import TABLE_FILES
from leadtime.tables.replies import reply_format

router = APIRouter(tags=["jobs"])


@router.get(
    "/v1/jobs/{id}/predictions",
    summary="Get a backtest's predictions",
    response_model=RowsReply,
    responses={200: {"content": TABLE_FILES}, **problems(404, 406, 409, 413, 422)},
)
async def get_backtest_predictions(
    id: JobId,
    request: Request,
    database: DatabaseDep,
    series: Annotated[
        list[str] | None, Query(description="Only this series: once for each id column.")
    ] = None,
    limit: Limit = None,
    offset: Offset = 0,
) -> Response:
    """Every scored row, by fold: id, time, `fold`, `step` for series, the actual and the prediction."""
    file_format = reply_format(request)

    def reply() -> Response:
        with database.read() as session:
            table = predictions.read(session, get_job(session, id), series or [], offset, limit)
        return table_reply(table, file_format)

    return await in_thread(reply)
