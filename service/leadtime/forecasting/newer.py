"""Noticing that a champion forecasts from older data than a later version has."""

import asyncio
import time
from functools import lru_cache

from fastapi import Request
from sqlalchemy import select

from leadtime.actuals.state import is_later
from leadtime.db.engine import Database
from leadtime.errors import Unavailable
from leadtime.names import CHAMPION, LATEST
from leadtime.registry.records import VersionRecord
from leadtime.serving.cache import Loaded
from leadtime_models.notices import Notice

_REMEMBERED_SECONDS = 10
_PATIENCE_SECONDS = 0.5  # forecasts go on while the database is away
_VERSIONS_SEARCHED = 50


async def newer_version(request: Request, loaded: Loaded) -> list[Notice]:
    state = request.app.state
    latest = state.catalog.peek(loaded.name, LATEST)
    if request.path_params.get("ref", CHAMPION) != CHAMPION or latest in (None, loaded.number):
        return []
    period = int(time.monotonic() // _REMEMBERED_SECONDS)
    end = loaded.model.report.data_end
    search, deadline = _search(state.database, loaded.name, loaded.number, end, latest, period)
    if not search.done():
        await asyncio.wait([search], timeout=max(deadline - time.monotonic(), 0))
    return search.result() if search.done() else []


@lru_cache(maxsize=1024)
def _search(
    database: Database, name: str, number: int, end: str | int, latest: int, period: int
) -> tuple[asyncio.Future[list[Notice]], float]:
    """One query for all calls, until there is another `latest` version or the next `period` begins."""
    search = asyncio.get_running_loop().run_in_executor(None, _notices, database, name, number, end)
    return search, time.monotonic() + _PATIENCE_SECONDS


def _notices(database: Database, name: str, number: int, end: str | int) -> list[Notice]:
    later = select(VersionRecord).where(VersionRecord.model == name, VersionRecord.number > number)
    try:
        with database.read() as session:
            versions = session.scalars(later.order_by(VersionRecord.number.desc()).limit(_VERSIONS_SEARCHED))
            ends = [(version.number, version.description.get("data_end")) for version in versions]
    except Unavailable:
        return []
    for other, other_end in ends:
        if is_later(other_end, end):
            message = (
                f"The champion's data ends at {end}, and version {other} has data up to {other_end}. "
                "Post the newer rows as actuals, send them as `history`, or promote that version."
            )
            return [Notice(code="newer_version", message=message)]
    return []
