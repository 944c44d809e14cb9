"""Refuse a body past the limit: at once where its length is declared, else as soon as it gets there."""

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leadtime.errors import TooLarge
from leadtime.http.deflate import inflating
from leadtime.http.problems import problem_response
from leadtime.limits import Limits

_OPTIONS_BYTES = 2**20


class BodyLimit:
    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self.app = app
        self.limits = limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        length, is_json, is_deflated = None, False, False
        for name, value in scope["headers"]:
            if name == b"content-length" and value.isdigit():
                length = int(value)
            elif name == b"content-type":
                is_json = b"json" in value.partition(b";")[0].lower()
            elif name == b"content-encoding":
                is_deflated = value.lower() == b"deflate"
        tighter = is_json and self.limits.max_json_bytes < self.limits.max_body_bytes
        limit = "max_json_bytes" if tighter else "max_body_bytes"
        if is_deflated:
            outdated = (b"content-encoding", b"content-length")
            scope["headers"] = [header for header in scope["headers"] if header[0] not in outdated]
            length, receive = None, inflating(receive)
        if length is None:
            receive = self._counting(receive, limit)
        elif reason := self.limits.excess(limit, length, "The body's size in bytes"):
            return await problem_response(TooLarge(reason), scope["path"])(scope, receive, send)
        if length is None or length > _OPTIONS_BYTES:
            receive = _few_options(scope, receive)
        return await self.app(scope, receive, send)

    def _counting(self, receive: Receive, limit: str) -> Receive:
        received = 0

        async def counting_receive() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if reason := self.limits.excess(limit, received, "The body's size in bytes"):
                raise HTTPException(413, reason)  # FastAPI would turn any other error here into a 400
            return message

        return counting_receive


def _few_options(scope: Scope, receive: Receive) -> Receive:
    """FastAPI parses a route's declared body whole, on the event loop, into forty times its size."""
    received = 0

    async def short_receive() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > _OPTIONS_BYTES and getattr(scope.get("route"), "body_field", None):
            raise HTTPException(
                413, f"This route takes options and no table, in {_OPTIONS_BYTES:,} bytes at most."
            )
        return message

    return short_receive
