"""Adds the routes that run models to the app."""

from fastapi import APIRouter, FastAPI

from leadtime.serving import mlflow, routes
from leadtime.serving.batching import Batches
from leadtime.serving.cache import Predictors
from leadtime.serving.inference_protocol import routes as inference_protocol
from leadtime.serving.shortcut import Shortcut


def add_serving(app: FastAPI, forecasting: APIRouter) -> None:
    """Call before any other layer is added, so that the shortcut lies inside them all."""
    state = app.state
    state.predictors = Predictors(
        state.database, state.catalog, state.settings, lambda size: state.metrics.record_load(size)
    )
    state.batches = Batches()
    routers = [routes.router, forecasting, mlflow.router, inference_protocol.router]
    for router in routers:
        app.include_router(router)
    app.add_middleware(Shortcut, routes=[route for router in routers for route in router.routes])
