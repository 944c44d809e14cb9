"""Health checks, for an orchestrator or a load balancer."""

from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from leadtime.errors import Unavailable
from leadtime.http.access import open_to_everyone
from leadtime.http.problems import problems

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: Literal["ok", "disk_full"] = "ok"


@router.get("/health/live", summary="Is the process running?")
@open_to_everyone
async def live() -> Health:
    return Health()


@router.get("/health/ready", summary="Does the database answer too?", responses=problems(503))
@open_to_everyone
async def ready(request: Request) -> Health:
    """A full SQLite disk is a 200 that says `disk_full`, so that predictions and deletions still get here."""
    if not await request.app.state.watcher.catch_up():
        raise Unavailable("The database is not answering. Versions that are already loaded still predict.")
    disk = request.app.state.database.disk
    return Health(status="disk_full" if disk and disk.is_full() else "ok")
