"""Adds request ids, metrics and the access log to the app."""

from fastapi import FastAPI

from leadtime.observability import routes
from leadtime.observability.layer import ObservedRequests
from leadtime.observability.metrics import Metrics


def add_observability(app: FastAPI) -> None:
    """Call after every other layer is added, so that refused requests are counted too."""
    app.state.metrics = Metrics()
    app.include_router(routes.router)
    app.add_middleware(ObservedRequests, metrics=app.state.metrics)
