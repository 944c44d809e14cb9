"""A backtest's predictions in the database.

A fold writes its chunks under its own job, and the backtest adopts them once the fold has succeeded. Chunks
at positions below 0 hold what pooling the folds needs, and go when the backtest ends.
"""

from collections.abc import Iterator, Sequence
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from leadtime.budget import reserve
from leadtime.datasets import chunks
from leadtime.errors import Conflict, Invalid, NotFound
from leadtime.jobs.records import BacktestChunk, Job
from leadtime.tables.raw import shown
from leadtime_models.data.types import labels
from leadtime_models.options import as_list


def pieces_for_pooling(content: bytes) -> Iterator[tuple[int, bytes]]:
    """Each piece's position, and the piece."""
    for start in range(0, len(content), chunks.CHUNK_BYTES):
        yield -1 - start // chunks.CHUNK_BYTES, content[start : start + chunks.CHUNK_BYTES]


def for_pooling(session: Session, job_id: str, fold: int) -> bytes:
    pieces = (
        select(BacktestChunk.content).filter_by(job_id=job_id, fold=fold).where(BacktestChunk.position < 0)
    )
    return b"".join(session.scalars(pieces.order_by(BacktestChunk.position.desc())))


def adopt(session: Session, job_id: str, part_id: str) -> None:
    session.execute(update(BacktestChunk).filter_by(job_id=part_id).values(job_id=job_id))


def discard(session: Session, job_id: str, only_pooled: bool = False) -> None:
    statement = delete(BacktestChunk).filter_by(job_id=job_id)
    session.execute(statement.where(BacktestChunk.position < 0) if only_pooled else statement)


def read(session: Session, job: Job, series: Sequence[str], offset: int, limit: int | None) -> pa.Table:
    """By fold. `series` is one id, with a part for each id column."""
    places = select(BacktestChunk.fold, BacktestChunk.position, BacktestChunk.rows).filter_by(job_id=job.id)
    stored = session.execute(places.order_by(BacktestChunk.fold, BacktestChunk.position)).all()
    _check(job, bool(stored), series)
    kept: list[pa.Table] = []
    for fold, position, count in stored:
        if kept and limit == 0:
            break
        if kept and not series and offset >= count:  # the first chunk is read for its columns
            offset -= count
            continue
        content = session.scalar(
            select(BacktestChunk.content).filter_by(job_id=job.id, fold=fold, position=position)
        )
        if content is None:
            raise NotFound(f"Job {job.id} was deleted while its predictions were being read.")
        rows = chunks.decode([content])
        if series:  # the id columns come first
            rows = rows.filter(
                reduce(pc.and_, (pc.equal(labels(rows.column(k)), id_) for k, id_ in enumerate(series)))
            )
        page = rows.slice(min(offset, len(rows)), limit)
        reserve(rows.nbytes if len(page) else 0, "The predictions")
        offset, limit = max(offset - len(rows), 0), None if limit is None else limit - len(page)
        kept += [page] if len(page) or not kept else []
    return pa.concat_tables(kept, promote_options="permissive").unify_dictionaries()


def _check(job: Job, has_chunks: bool, series: Sequence[str]) -> None:
    if job.kind != "backtest":
        raise NotFound(f"Only a backtest has predictions, and job {job.id} is of the kind {shown(job.kind)}.")
    if job.status != "succeeded":
        raise Conflict(
            f"A backtest has predictions once it has succeeded, and the status of this one is {job.status}."
        )
    if not has_chunks:
        raise NotFound(f"Job {job.id} was run by a release that kept no predictions. Run the backtest again.")
    columns = as_list(job.arguments["spec"].get("series"))
    if series and len(series) != len(columns):
        message = f"Give `series` once for each id column, and this backtest has {len(columns)}."
        raise Invalid(message, ("query", "series"))
