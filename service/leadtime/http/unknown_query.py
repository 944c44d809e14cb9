"""Warns of a query parameter that the route does not read, since a misspelt option changes the answer."""

from difflib import get_close_matches
from urllib.parse import parse_qsl

import orjson
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Query
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leadtime.tables.replies import warnings_header
from leadtime_models.errors import listing
from leadtime_models.notices import Notice

_HEADER = "leadtime-warnings"
_MEMBER = b'"warnings":['
_PARSED_BYTES = 256 * 2**10
_MOST_NAMES = 5


class UnknownQuery:
    """The warning joins the reply's `warnings`, and is in the header `Leadtime-Warnings` in any case."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._known: dict[int, frozenset[str]] = {}  # by the route's id

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope.get("query_string"):
            return await self._app(scope, receive, send)
        held: tuple[Message, Notice] | None = None

        async def warning_send(message: Message) -> None:
            nonlocal held
            if message["type"] == "http.response.start" and (warning := self._warning(scope)):
                headers = MutableHeaders(scope=message)
                others = [Notice(**other) for other in orjson.loads(headers.get(_HEADER, "[]"))]
                headers[_HEADER] = warnings_header([warning, *others])
                if headers.get("content-type") == "application/json" and "content-length" in headers:
                    held = message, warning
                    return
            elif held:
                (start, warning), held = held, None
                if not message.get("more_body"):
                    message = {**message, "body": _with_warning(message.get("body", b""), warning)}
                    MutableHeaders(scope=start)["content-length"] = str(len(message["body"]))
                await send(start)
            await send(message)

        return await self._app(scope, receive, warning_send)

    def _warning(self, scope: Scope) -> Notice | None:
        route = scope.get("route")
        if not (isinstance(route, APIRoute) and route.include_in_schema):
            return None
        if (known := self._known.get(id(route))) is None:
            known = self._known[id(route)] = _query_names(route)
        given = parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True)
        if not (unknown := [name[:64] for name in dict(given) if name not in known][:_MOST_NAMES]):
            return None
        close = [match for name in unknown for match in get_close_matches(name.lower(), known, 1)]
        if close:
            advice = f"Did you mean {listing(close)}?"
        else:
            advice = "The route's parameters are listed at /docs." if known else "This route takes none."
        message = f"The query parameter {listing(unknown)} is unknown, and was ignored. {advice}"
        return Notice(code="unknown_parameter", message=message)


def _query_names(route: APIRoute) -> frozenset[str]:
    declared = [
        field.alias for field in get_flat_params(route.dependant) if isinstance(field.field_info, Query)
    ]
    described = (route.openapi_extra or {}).get("parameters", ())
    return frozenset([*declared, *(each["name"] for each in described if each["in"] == "query")])


def _with_warning(body: bytes, warning: Notice) -> bytes:
    if len(body) <= _PARSED_BYTES:
        reply = orjson.loads(body) if _MEMBER in body else None
        if not (isinstance(reply, dict) and isinstance(reply.get("warnings"), list)):
            return body
        return orjson.dumps(reply | {"warnings": [warning.model_dump(), *reply["warnings"]]})
    # Predictions and forecasts are too long to parse again, and hold no other member of that name.
    if not body.startswith(b'{"model":') or not (place := body.find(_MEMBER) + 1):
        return body
    place += len(_MEMBER) - 1
    added = orjson.dumps(warning.model_dump()) + (b"" if body.startswith(b"]", place) else b",")
    return b"".join([memoryview(body)[:place], added, memoryview(body)[place:]])
