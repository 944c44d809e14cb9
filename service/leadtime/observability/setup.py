"""Adds request ids, metrics and the access log to the app."""

from collections.abc import Callable, Iterable

from fastapi import FastAPI
from prometheus_client.core import Metric
from sqlalchemy.orm import Session

from leadtime.observability import routes
from leadtime.observability.layer import ObservedRequests
from leadtime.observability.metrics import Metrics


def add_observability(app: FastAPI, model_metrics: Callable[[Session], Iterable[Metric]]) -> None:
    """Call after every other layer is added, so that refused requests are counted too."""
    app.state.metrics, app.state.model_metrics = Metrics(), model_metrics
    app.include_router(routes.router)
    app.add_middleware(ObservedRequests, metrics=app.state.metrics)
