"""Routes for a model's actuals and its plan."""

from typing import Annotated

import pyarrow as pa
import pyarrow.compute as pc
from fastapi import APIRouter, Path, Query, Request, Response

from leadtime.actuals import plans
from leadtime.actuals.posting import Post, Posted, expected_actuals, post_actuals, take_back
from leadtime.actuals.records import Mode, Revision
from leadtime.actuals.state import standing_revisions
from leadtime.budget import in_thread
from leadtime.datasets.store import find_dataset, load_rows, sweep_datasets
from leadtime.db.paging import LARGEST_INTEGER, Page, fetch_page
from leadtime.http import examples
from leadtime.http.dependencies import DatabaseDep, KeyName, ModelName, PagingDep
from leadtime.http.problems import problems
from leadtime.jobs.dependencies import IdempotencyKey
from leadtime.operations.routes.common import (
    MODEL,
    Limit,
    Offset,
    Series,
    model_data,
    series_ids,
    table_reply,
)
from leadtime.operations.schemas import RevisionItem, TableReply
from leadtime.registry.dependencies import CatalogDep
from leadtime.registry.lookup import get_model
from leadtime.tables.expected import expected_by_model
from leadtime.tables.openapi import TABLE_FILES, table_body
from leadtime.tables.replies import reply_format
from leadtime.tables.requests import table_from_request
from leadtime_models.operating.columns import id_texts

router = APIRouter(prefix=MODEL, tags=["operating"], responses=problems(404, 422))

_WRITES = problems(400, 409, 413, 415, 507)
_READS = {200: {"content": TABLE_FILES}, **problems(406, 409, 413)}


@router.post(
    "/actuals",
    summary="Add what happened since",
    responses=_WRITES,
    openapi_extra=table_body(examples.ACTUALS, stored=True),
)
async def add_actuals(
    request: Request,
    name: ModelName,
    catalog: CatalogDep,
    key_name: KeyName,
    idempotency_key: IdempotencyKey = None,
    mode: Annotated[Mode | None, Query(description="Where several rows may share a series and time.")] = None,
    through: Annotated[
        str | None,
        Query(
            max_length=100,
            description="The last time that the export covers, where its last days had no rows.",
        ),
    ] = None,
) -> Posted:
    """A table shaped like the training table. A row replaces the stored one of its series and time. The next
    forecast starts after these rows, in every process within a second."""
    data = await model_data(request, name)
    read = await table_from_request(request, expected_actuals(data.version))
    posted = await in_thread(post_actuals, data, Post(read, mode, key_name, idempotency_key, through))
    await catalog.catch_up()
    return posted


@router.get("/actuals", summary="Read the posted rows", response_model=TableReply, responses=_READS)
async def read_actuals(
    request: Request, name: ModelName, series: Series = None, limit: Limit = None, offset: Offset = 0
) -> Response:
    """Each revision laid over those before it, without the training table."""
    file_format, data = reply_format(request), await model_data(request, name)
    ids = series_ids(series, data.keys.id_columns)

    def read() -> Response:
        posted = data.posted()
        table = (
            posted.table
            if posted
            else pa.table({column: pa.nulls(0) for column in data.version.column_types})
        )
        if ids is not None:
            table = table.filter(pc.is_in(id_texts(table, data.keys.id_columns), pa.array(ids)))
        return table_reply(table.slice(min(offset, len(table)), limit), file_format, {"rows": len(table)})

    return await in_thread(read)


@router.get("/actuals/revisions", summary="List the posts of actuals that stand")
def list_revisions(name: ModelName, database: DatabaseDep, paging: PagingDep) -> Page[RevisionItem]:
    with database.read() as session:
        get_model(session, name)
        revisions, cursor = fetch_page(session, standing_revisions(name), [Revision.number], paging)
    return Page(items=[RevisionItem.model_validate(revision) for revision in revisions], next=cursor)


@router.delete(
    "/actuals/revisions/{n}", summary="Take a post of actuals back", status_code=204, response_class=Response
)
def delete_revision(
    name: ModelName,
    n: Annotated[int, Path(ge=0, le=LARGEST_INTEGER, description="The revision's number.", examples=[1])],
    database: DatabaseDep,
    catalog: CatalogDep,
) -> None:
    """The rows that it replaced are back. It is gone from the data even if a version was retrained on it."""
    with database.write() as session:
        take_back(session, name, n)
    catalog.refresh()
    sweep_datasets(database)


@router.put(
    "/plan",
    summary="Set the standing plan",
    responses=_WRITES,
    openapi_extra=table_body(examples.PLAN, stored=True),
)
async def put_plan(request: Request, name: ModelName, catalog: CatalogDep) -> plans.StoredPlan:
    """The `future` of every forecast that sends none. For a table model, the rows to predict."""
    data = await model_data(request, name)
    read = await table_from_request(request, expected_by_model(data.version))
    stored = await in_thread(plans.put_plan, data.database, name, data.version, read)
    await catalog.catch_up()
    return stored


@router.get("/plan", summary="Read the standing plan", response_model=TableReply, responses=_READS)
async def read_plan(
    request: Request, name: ModelName, database: DatabaseDep, limit: Limit = None, offset: Offset = 0
) -> Response:
    file_format = reply_format(request)

    def read() -> Response:
        with database.read() as session:
            dataset = find_dataset(session, plans.get_plan(session, name).dataset_id)
        table = load_rows(database, dataset.id, offset, min(limit or dataset.rows, dataset.rows))
        return table_reply(table, file_format, {"dataset": dataset.id, "rows": dataset.rows})

    return await in_thread(read)


@router.delete("/plan", summary="Delete the standing plan", status_code=204, response_class=Response)
def delete_plan(name: ModelName, database: DatabaseDep, catalog: CatalogDep) -> None:
    with database.write() as session:
        plans.delete_plan(session, name)
    catalog.refresh()
