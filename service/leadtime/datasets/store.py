"""Datasets in the database.

Each chunk has a transaction of its own, so that SQLite's one writer is never held for long. The dataset's row
is written last and deleted first: whoever sees it sees the whole dataset.
"""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from uuid import uuid4

import pyarrow as pa
from sqlalchemy import delete, exists, func, insert, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from leadtime.budget import reserve
from leadtime.datasets import chunks
from leadtime.datasets.records import Chunk, Dataset
from leadtime.db.base import Base, utc_now
from leadtime.db.engine import Database
from leadtime.errors import Conflict, NotFound, Problem
from leadtime.tables.raw import CELL_BYTES, DatasetRef, ReadTable, shown
from leadtime_models.data.types import column_type
from leadtime_models.notices import Notice

INLINE_LIFETIME = timedelta(weeks=1)
ABANDONED_AFTER = timedelta(hours=6)
_TURN_SECONDS = 1.0
_PAUSE_SECONDS = 0.11  # SQLite's waiting writers look again every 0.1 s


def save_dataset(database: Database, read: ReadTable, inline: bool = False) -> Dataset:
    dataset = Dataset(
        id=uuid4().hex,
        rows=read.table.num_rows,
        columns=[
            {"name": name, "type": column_type(column.type), "missing": column.null_count}
            for name, column in zip(read.table.column_names, read.table.columns, strict=True)
        ],
        warnings=[warning.model_dump() for warning in read.warnings],
        conventions=read.conventions,
        keep_until=utc_now() + INLINE_LIFETIME if inline else None,
    )
    turns = _writing_turns(database)
    try:
        for first_row, rows in chunks.split(read.table):
            chunk = {"first_row": first_row, "rows": rows.num_rows, "parquet": chunks.encode(rows)}
            next(turns)
            with database.write() as session:
                session.execute(insert(Chunk), {"dataset_id": dataset.id, **chunk})
    except BaseException:
        with suppress(Problem):  # the sweep takes what cannot be deleted now
            _delete_chunks(database, dataset.id)
        raise
    with database.write() as session:
        session.add(dataset)
    return dataset


def find_dataset(session: Session, dataset_id: str) -> Dataset:
    dataset = session.get(Dataset, dataset_id) if re.fullmatch("[0-9a-f]{32}", dataset_id) else None
    if dataset is None:
        raise NotFound(f"There is no dataset {shown(dataset_id)}. GET /v1/datasets lists those there are.")
    return dataset


def load_table(database: Database, dataset_id: str) -> pa.Table:
    return load_source(database, DatasetRef(dataset=dataset_id)).table


def load_source(database: Database, source: ReadTable | DatasetRef) -> ReadTable:
    """The table that a request gave, whether inline or by its dataset's id."""
    if isinstance(source, ReadTable):
        return source
    with database.read() as session:
        dataset = find_dataset(session, source.dataset)
        table = _read_rows(session, dataset, 0, dataset.rows)
    return ReadTable(table, [Notice(**warning) for warning in dataset.warnings], dataset.conventions)


def load_rows(database: Database, dataset_id: str, offset: int, limit: int) -> pa.Table:
    with database.read() as session:
        return _read_rows(session, find_dataset(session, dataset_id), offset, limit).replace_schema_metadata()


def delete_dataset(database: Database, dataset_id: str) -> None:
    try:
        with database.write() as session:
            session.execute(delete(Dataset).where(Dataset.id == find_dataset(session, dataset_id).id))
    except IntegrityError:
        raise Conflict(
            f"Dataset {dataset_id} is needed by a version, an unfinished job, a revision of actuals, a plan "
            "or an issued forecast. Delete those first."
        ) from None
    _delete_chunks(database, dataset_id)


def release_dataset(session: Session, dataset_id: str, keep: timedelta) -> None:
    """Let an inline dataset go after `keep`, or once nothing needs it if that is later."""
    inline = (Dataset.id == dataset_id) & Dataset.keep_until.is_not(None)
    session.execute(update(Dataset).where(inline).values(keep_until=utc_now() + keep))


def sweep_datasets(database: Database) -> None:
    """Delete inline datasets that nothing needs any more, and the chunks of uploads that never ended."""
    holders = [
        key.parent
        for table in Base.metadata.tables.values()
        for key in table.foreign_keys
        if key.target_fullname == "datasets.id"
    ]
    expired = select(Dataset.id).where(
        Dataset.keep_until <= utc_now(), *(~exists().where(holder == Dataset.id) for holder in holders)
    )
    abandoned = (
        select(Chunk.dataset_id)
        .where(~exists().where(Dataset.id == Chunk.dataset_id))
        .group_by(Chunk.dataset_id)
        .having(func.max(Chunk.created_at) < utc_now() - ABANDONED_AFTER)
    )
    with database.read() as session:
        expired_ids, abandoned_ids = session.scalars(expired).all(), session.scalars(abandoned).all()
    for dataset_id in expired_ids:
        with suppress(Conflict, NotFound):  # taken up, or swept by another, since we looked
            delete_dataset(database, dataset_id)
    for dataset_id in abandoned_ids:
        _delete_chunks(database, dataset_id)


def _read_rows(session: Session, dataset: Dataset, offset: int, limit: int) -> pa.Table:
    start = min(offset, dataset.rows - 1)  # a page past the end still needs one chunk, for the columns
    end = min(start + limit, dataset.rows)
    reserve(CELL_BYTES * (end - start) * len(dataset.columns), "The dataset")
    ours = Chunk.dataset_id == dataset.id
    wanted = select(Chunk.first_row).where(ours, Chunk.first_row < end, Chunk.first_row + Chunk.rows > start)
    first_rows = session.scalars(wanted.order_by(Chunk.first_row)).all()
    gone = NotFound(f"Dataset {dataset.id} was deleted while it was being read.")
    if not first_rows or first_rows[0] > start:
        raise gone

    def parquet(first_row: int) -> bytes:
        if data := session.scalar(select(Chunk.parquet).where(ours, Chunk.first_row == first_row)):
            return data
        raise gone

    return chunks.decode(map(parquet, first_rows)).slice(min(offset, dataset.rows) - first_rows[0], limit)


def _delete_chunks(database: Database, dataset_id: str) -> None:
    ours = Chunk.dataset_id == dataset_id
    with database.read() as session:
        first_rows = session.scalars(select(Chunk.first_row).where(ours).order_by(Chunk.first_row)).all()
    for first_row, _ in zip(first_rows, _writing_turns(database), strict=False):
        with database.write() as session:
            session.execute(delete(Chunk).where(ours, Chunk.first_row == first_row))


def _writing_turns(database: Database) -> Iterator[None]:
    """SQLite's lock keeps no queue, so a long run of writes pauses now and then for whoever waits."""
    since = time.monotonic()
    while True:
        if database.is_sqlite and time.monotonic() - since > _TURN_SECONDS:
            time.sleep(_PAUSE_SECONDS)
            since = time.monotonic()
        yield
