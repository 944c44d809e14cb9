"""Adds the routes that run models to the app."""

from concurrent.futures import ThreadPoolExecutor

from fastapi import APIRouter, FastAPI

from leadtime.serving.cache import Predictors
from leadtime.serving.shortcut import Shortcut

_BULK_THREADS = 2


def add_serving(app: FastAPI) -> None:
    """Call before any other layer is added, so that the shortcut lies inside them all."""
    state = app.state
    state.predictors = Predictors(
        state.database, state.catalog, state.settings.cache_bytes, lambda: state.metrics.loads.inc()
    )
    state.bulk_threads = ThreadPoolExecutor(_BULK_THREADS, thread_name_prefix="bulk")
    routers: list[APIRouter] = []
    for router in routers:
        app.include_router(router)
    app.add_middleware(Shortcut, routes=[route for router in routers for route in router.routes])
