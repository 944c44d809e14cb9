"""The outermost ASGI layer: gives each request an id, counts it and logs it."""

import logging
import random
import re
from time import perf_counter

import structlog
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leadtime.logs import REQUEST_ID
from leadtime.observability.metrics import OTHER, Metrics

# Keys of the ASGI scope under which a route says what it served.
MODEL_KEY = "leadtime.model"
ROWS_KEY = "leadtime.rows"

_ID_HEADER = b"x-request-id"
_PLAIN_ID = re.compile(rb"[\w.:=+/-]{1,64}")


class ObservedRequests:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics
        self._log = structlog.get_logger()
        self._log_routine = logging.getLogger().isEnabledFor(logging.DEBUG)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = perf_counter()
        request_id = _request_id(scope)
        REQUEST_ID.set(request_id.decode())  # each request has its own task, and so its own context
        status = 500

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (_ID_HEADER, request_id)]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        finally:
            self._record(scope, status, perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method, model = scope["method"], scope.get(MODEL_KEY, "")
        route = getattr(scope.get("route"), "path", OTHER)
        self._metrics.record(method, route, model, status, seconds, scope.get(ROWS_KEY, 0))
        # A line for each prediction would cost as much as the prediction, and polling would drown the rest.
        routine = status < 400 and (bool(model) or method == "GET")
        if routine and not self._log_routine:
            return
        level = logging.DEBUG if routine else logging.ERROR if status >= 500 else logging.INFO
        self._log.log(
            level, "request", method=method, path=scope["path"], status=status, ms=round(seconds * 1000, 2)
        )


def _request_id(scope: Scope) -> bytes:
    """The caller's own id if it is short and plain, or else a new one."""
    for name, value in scope["headers"]:
        if name == _ID_HEADER and _PLAIN_ID.fullmatch(value):
            return bytes(value)
    return b"%016x" % random.getrandbits(64)
