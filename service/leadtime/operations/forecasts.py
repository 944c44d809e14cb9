"""Issued forecasts in the database.

As with a dataset, each chunk has a transaction of its own, and the forecast's row is written last and deleted
first: whoever sees it sees the whole forecast.
"""

import io
from collections.abc import Iterator, Sequence

import numpy as np
from sqlalchemy import ColumnElement, delete, exists, insert, select
from sqlalchemy.orm import Session, undefer

from leadtime.db.engine import Database
from leadtime.db.paging import Page, Paging, fetch_page
from leadtime.errors import NotFound
from leadtime.jobs.records import LIVE, Job, Json
from leadtime.names import LATEST
from leadtime.operations.records import AccuracyCheck, ForecastChunk, ForecastRecord
from leadtime.operations.schemas import ForecastItem
from leadtime.registry.lookup import get_model, lock_model, touch_model
from leadtime.tables.raw import shown
from leadtime.webhooks.outbox import announce
from leadtime_models.operating.issued import ID, IssuedRows, checksums

_ORDER = (ForecastRecord.created_at, ForecastRecord.id)


def add_forecast(session: Session, forecast: ForecastRecord) -> None:
    """Its chunks are stored already."""
    lock_model(session, forecast.model)
    session.add(forecast)
    if session.get(AccuracyCheck, forecast.model) is None:
        session.add(AccuracyCheck(model=forecast.model, checked=0))
    session.flush()
    item = forecast_item(forecast).model_dump(mode="json")
    announce(session, "forecast.issued", {"model": forecast.model, "forecast": forecast.id} | item)


def forecast_item(forecast: ForecastRecord) -> ForecastItem:
    own = {
        name: getattr(forecast, name) for name in ForecastItem.model_fields if name not in ("origin", "by")
    }
    by = forecast.summary["id_columns"] if forecast.summary.get("of_groups") else None
    return ForecastItem(**own, origin=forecast.summary["origin"], by=by)


def list_forecasts(session: Session, name: str, paging: Paging) -> Page[ForecastItem]:
    forecasts, cursor = fetch_page(session, select(ForecastRecord).filter_by(model=name), _ORDER, paging)
    if not forecasts:
        get_model(session, name)
    return Page(items=list(map(forecast_item, forecasts)), next=cursor)


def all_forecasts(session: Session, name: str) -> list[ForecastRecord]:
    return list(session.scalars(select(ForecastRecord).filter_by(model=name).order_by(*_ORDER)))


def get_forecast(session: Session, name: str, ref: str) -> ForecastRecord:
    found = select(ForecastRecord).filter_by(model=name).options(undefer("*")).limit(1)
    found = (
        found.order_by(*(column.desc() for column in _ORDER)) if ref == LATEST else found.filter_by(id=ref)
    )
    if forecast := session.scalar(found):
        return forecast
    get_model(session, name)
    subject = "has issued no forecast" if ref == LATEST else f"has no forecast {shown(ref)}"
    raise NotFound(f"Model {name!r} {subject}. POST /v1/models/{name}/forecasts issues one.")


def pack_chunk(chunk: IssuedRows) -> tuple[Json, bytes]:
    """For `store_chunk`, which may be in another process."""
    slices, held = list(chunk.slices()), checksums(chunk.series[ID].to_pylist()).tobytes()
    sizes = [(first, last, len(data)) for first, last, data in slices]
    return {"rows": chunk.rows.num_rows, "slices": sizes}, b"".join([*(data for *_, data in slices), held])


def store_chunk(
    session: Session, forecast_id: str, share: int, position: int, index: Json, packed: bytes
) -> None:
    """It replaces the chunk of that place, as a share that is restarted makes the same ones again."""
    place, file = {"forecast_id": forecast_id, "share": share, "position": position}, io.BytesIO(packed)
    slices = [
        place
        | {"first_time": first, "last_time": last, "tables": file.read(size), "rows": None, "checksums": None}
        for first, last, size in index["slices"]
    ]
    slices[0] |= {"rows": index["rows"], "checksums": file.read()}
    session.execute(delete(ForecastChunk).filter_by(**place))
    session.execute(insert(ForecastChunk), slices)


def read_chunks(
    database: Database,
    forecast_id: str,
    ids: Sequence[str] | None,
    columns: Sequence[str] | None,
    times: tuple[int, int],
) -> Iterator[IssuedRows]:
    """In order, one at a time. `ids` narrows them to those series. They may have further times."""
    for share, position, _ in chunk_index(database, forecast_id, ids):
        within = (ForecastChunk.last_time >= int(times[0]), ForecastChunk.first_time <= int(times[1]))
        if slices := _read_slices(database, forecast_id, share, position, *within):
            chunk = IssuedRows.from_slices(slices, columns)
            yield chunk if ids is None else chunk.of_series(ids)


def chunk_index(
    database: Database, forecast_id: str, ids: Sequence[str] | None = None
) -> list[tuple[int, int, int]]:
    """The share, position and number of rows of each chunk that may hold those series."""
    place = (ForecastChunk.share, ForecastChunk.position)
    index = select(*place, ForecastChunk.rows, ForecastChunk.checksums).filter_by(forecast_id=forecast_id)
    with database.read() as session:
        chunks = session.execute(index.where(ForecastChunk.rows.is_not(None)).order_by(*place)).all()
    wanted = checksums(ids or ())
    return [
        (share, position, rows or 0)
        for share, position, rows, held in chunks
        if ids is None or np.isin(np.frombuffer(held or b"", wanted.dtype), wanted).any()
    ]


def read_chunk(
    database: Database, forecast_id: str, share: int, position: int, columns: Sequence[str] | None = None
) -> IssuedRows:
    if slices := _read_slices(database, forecast_id, share, position):
        return IssuedRows.from_slices(slices, columns)
    raise NotFound(f"Forecast {forecast_id} was deleted while it was being read.")


def _read_slices(
    database: Database, forecast_id: str, share: int, position: int, *within: ColumnElement[bool]
) -> Sequence[bytes]:
    stored = select(ForecastChunk.tables).filter_by(forecast_id=forecast_id, share=share, position=position)
    with database.read() as session:
        return session.scalars(stored.where(*within).order_by(ForecastChunk.first_time)).all()


def delete_forecast(session: Session, name: str, ref: str) -> None:
    """`sweep_chunks` then takes its rows."""
    touch_model(session, name)
    session.execute(delete(ForecastRecord).filter_by(id=get_forecast(session, name, ref).id))


def sweep_chunks(database: Database) -> None:
    """Delete the chunks of forecasts that were deleted, or whose jobs never issued them."""
    stored = select(ForecastChunk.forecast_id).distinct().subquery()
    abandoned = select(stored).where(
        ~exists().where(ForecastRecord.id == stored.c.forecast_id),
        ~exists().where(Job.id == stored.c.forecast_id, Job.status.in_(LIVE)),
    )
    with database.read() as session:
        forecast_ids = session.scalars(abandoned).all()
    for forecast_id in forecast_ids:
        for share, position, _ in chunk_index(database, forecast_id):
            with database.write() as session:
                session.execute(
                    delete(ForecastChunk).filter_by(forecast_id=forecast_id, share=share, position=position)
                )
