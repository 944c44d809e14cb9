"""Issued forecasts in the database.

As with a dataset, each chunk has a transaction of its own, and the forecast's row is written last and deleted
first: whoever sees it sees the whole forecast.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session, undefer

from leadtime.db.engine import Database
from leadtime.db.paging import Page, Paging, fetch_page
from leadtime.errors import NotFound
from leadtime.jobs.records import LIVE, Job
from leadtime.names import LATEST
from leadtime.operations.records import AccuracyCheck, ForecastChunk, ForecastRecord
from leadtime.operations.schemas import ForecastItem
from leadtime.registry.lookup import get_model, lock_model, touch_model
from leadtime.tables.raw import shown
from leadtime.webhooks.outbox import announce
from leadtime_models.operating.issued import IssuedRows, checksums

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
    own = {name: getattr(forecast, name) for name in ForecastItem.model_fields if name != "origin"}
    return ForecastItem(**own, origin=forecast.summary["origin"])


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


def read_chunks(
    database: Database,
    forecast_id: str,
    ids: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
) -> Iterator[IssuedRows]:
    """In order, one at a time. `ids` narrows them to those series."""
    for share, position, _ in chunk_index(database, forecast_id, ids):
        chunk = read_chunk(database, forecast_id, share, position, columns)
        yield chunk if ids is None else chunk.of_series(ids)


def chunk_index(
    database: Database, forecast_id: str, ids: Sequence[str] | None = None
) -> list[tuple[int, int, int]]:
    """The share, position and number of rows of each chunk that may hold those series."""
    place = (ForecastChunk.share, ForecastChunk.position)
    index = select(*place, ForecastChunk.rows, ForecastChunk.checksums).filter_by(forecast_id=forecast_id)
    with database.read() as session:
        chunks = session.execute(index.order_by(*place)).all()
    wanted = checksums(ids or ())
    return [
        (share, position, rows)
        for share, position, rows, held in chunks
        if ids is None or np.isin(np.frombuffer(held, wanted.dtype), wanted).any()
    ]


def read_chunk(
    database: Database, forecast_id: str, share: int, position: int, columns: Sequence[str] | None = None
) -> IssuedRows:
    stored = select(ForecastChunk.tables).filter_by(forecast_id=forecast_id, share=share, position=position)
    with database.read() as session:
        tables = session.scalar(stored)
    if tables is None:
        raise NotFound(f"Forecast {forecast_id} was deleted while it was being read.")
    return IssuedRows.from_bytes(tables, columns)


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
