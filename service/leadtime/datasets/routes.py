from typing import Annotated

import orjson
import pyarrow as pa
import pyarrow.compute as pc
from fastapi import APIRouter, Path, Query, Request, Response
from sqlalchemy import select

from leadtime.budget import in_thread, reserve
from leadtime.datasets import store
from leadtime.datasets.records import Dataset
from leadtime.datasets.schemas import DatasetReply, RowsReply
from leadtime.db.paging import Page, fetch_page
from leadtime.http import examples
from leadtime.http.dependencies import DatabaseDep, PagingDep
from leadtime.http.problems import problems
from leadtime.tables.openapi import TABLE_FILES, table_body
from leadtime.tables.replies import file_reply, named_table, reply_format
from leadtime.tables.requests import table_from_request

router = APIRouter(tags=["datasets"])

DatasetId = Annotated[str, Path(description="The `id` that the upload gave.")]
LARGEST_PAGE = 100_000
_REPLY_BYTES_A_CELL = 64


@router.post(
    "/v1/datasets",
    status_code=201,
    summary="Upload a table",
    responses=problems(400, 413, 415, 422, 507),
    openapi_extra=table_body(examples.SALES),
)
async def create_dataset(
    request: Request,
    response: Response,
    database: DatabaseDep,
    temporary: Annotated[
        bool, Query(description="Delete it after a week, unless a version needs it.")
    ] = False,
) -> DatasetReply:
    """Reads JSON, CSV, TSV, xlsx, Parquet or Arrow, and gives each column a type. A dataset never changes."""
    dataset = await in_thread(store.save_dataset, database, await table_from_request(request), temporary)
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return DatasetReply.model_validate(dataset)


@router.get("/v1/datasets", summary="List datasets", responses=problems(422))
def list_datasets(database: DatabaseDep, paging: PagingDep) -> Page[DatasetReply]:
    with database.read() as session:
        datasets, cursor = fetch_page(session, select(Dataset), [Dataset.created_at, Dataset.id], paging)
    return Page(items=[DatasetReply.model_validate(dataset) for dataset in datasets], next=cursor)


@router.get("/v1/datasets/{id}", summary="Describe a dataset", responses=problems(404, 422))
def get_dataset(id: DatasetId, database: DatabaseDep) -> DatasetReply:
    with database.read() as session:
        return DatasetReply.model_validate(store.find_dataset(session, id))


@router.delete(
    "/v1/datasets/{id}", status_code=204, summary="Delete a dataset", responses=problems(404, 409, 422)
)
def delete_dataset(id: DatasetId, database: DatabaseDep) -> None:
    store.delete_dataset(database, id)


@router.get(
    "/v1/datasets/{id}/rows",
    summary="Read a dataset's rows",
    response_model=RowsReply,
    responses={200: {"content": TABLE_FILES}, **problems(404, 406, 422)},
)
async def get_rows(
    id: DatasetId,
    request: Request,
    database: DatabaseDep,
    limit: Annotated[int, Query(ge=1, le=LARGEST_PAGE, description="Rows to give.")] = 100,
    offset: Annotated[int, Query(ge=0, description="Rows to pass over first.")] = 0,
) -> Response:
    file_format = reply_format(request)

    def reply() -> Response:
        table = store.load_rows(database, id, offset, limit)
        reserve(
            _REPLY_BYTES_A_CELL * table.num_rows * table.num_columns + 3 * _text_bytes(table), "The reply"
        )
        if file_format:
            return file_reply(table, file_format)
        return Response(orjson.dumps({"table": named_table(table)}), media_type="application/json")

    return await in_thread(reply)


def _text_bytes(table: pa.Table) -> int:
    """The size of the categories once they are written out for each row."""
    chunks = (
        chunk for column in table.columns if pa.types.is_dictionary(column.type) for chunk in column.chunks
    )
    return sum(
        pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0 for chunk in chunks
    )
