"""Builds the ASGI app from settings."""

import asyncio
import signal
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from functools import partial
from importlib.metadata import version
from types import FrameType
from typing import Any

from fastapi import FastAPI

from leadtime.auth.guard import Guard
from leadtime.auth.keyring import Keyring
from leadtime.budget import Budget, reserve
from leadtime.dashboard import routes as dashboard
from leadtime.datasets import routes as datasets
from leadtime.datasets.store import load_source
from leadtime.db.engine import Database
from leadtime.db.watcher import POLL_SECONDS, Watcher
from leadtime.forecasting import routes as forecasting
from leadtime.http import docs, health
from leadtime.http.body_limit import BodyLimit
from leadtime.http.budgeting import Budgeting
from leadtime.http.openapi import DESCRIPTION, DocumentedApp, operation_id
from leadtime.http.problems import handle_problems
from leadtime.http.unknown_query import UnknownQuery
from leadtime.jobs import routes as jobs
from leadtime.observability.setup import add_observability
from leadtime.operations import routes as operations
from leadtime.operations.monitoring import accuracy_metrics
from leadtime.planning import orders
from leadtime.planning import routes as planning
from leadtime.registry import alias_routes
from leadtime.registry import routes as registry
from leadtime.registry.catalog import Catalog
from leadtime.serving.runtime import FreedMemory, tune_process
from leadtime.serving.setup import add_serving
from leadtime.settings import Settings
from leadtime_models import memory


def create_app(settings: Settings) -> FastAPI:
    """The database must have been migrated by the time the app starts."""
    app = DocumentedApp(
        title="Leadtime",
        version=version("leadtime"),
        description=DESCRIPTION,
        openapi_url=None,  # http/docs.py serves it
        generate_unique_id_function=operation_id,
        lifespan=_lifespan,
        redirect_slashes=False,
        strict_content_type=False,  # other sites' pages are kept out by the guard
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    state = app.state
    state.settings, state.database, state.watcher = settings, Database(settings), Watcher(settings)
    state.database.is_frozen = state.watcher.is_frozen
    state.catalog = Catalog(state.watcher)
    state.budget = Budget(settings.limits.max_work_bytes, FreedMemory().give_back)
    state.load_dataset = partial(load_source, state.database)
    memory.listen(reserve)
    state.draining = False
    handle_problems(app)
    for feature in (datasets, jobs, registry, alias_routes):
        app.include_router(feature.router)
    for router in (*operations.ROUTERS, planning.router, orders.router):
        app.include_router(router)
    # Each layer goes outside those added before it.
    add_serving(app, forecasting.router)
    app.add_middleware(UnknownQuery)
    app.add_middleware(Budgeting, budget=state.budget)
    app.add_middleware(BodyLimit, limits=settings.limits)
    app.add_middleware(Guard, keyring=Keyring(state.watcher), routes=app.routes)
    add_observability(app, accuracy_metrics)
    for feature in (health, docs, dashboard):
        app.include_router(feature.router)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    with closing(app.state.database), app.state.watcher.running():
        if threading.current_thread() is threading.main_thread():
            _notice_shutdown(app)
            tune_process()
        # Keys and aliases must be known first. It waits, because uvicorn stops every API process when the
        # replacement for one of them fails to start.
        while not (await app.state.watcher.catch_up() or app.state.draining):
            await asyncio.sleep(POLL_SECONDS)
        yield


def _notice_shutdown(app: FastAPI) -> None:
    """ASGI tells an app nothing until every request has ended, but long waits should end first."""

    def drain(server_handler: Callable[..., Any], number: int, frame: FrameType | None) -> None:
        app.state.draining = True
        server_handler(number, frame)

    for number in (signal.SIGTERM, signal.SIGINT):
        if callable(handler := signal.getsignal(number)):
            signal.signal(number, partial(drain, handler))
