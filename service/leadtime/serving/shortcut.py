"""Calls the prediction routes directly. FastAPI's route scan and dependency solving would cost more
than the prediction."""

from collections.abc import Iterable
from functools import lru_cache

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from leadtime.budget import CLAIM
from leadtime.http.problems import EXPECTED_ERRORS, problem_response

_PATHS_REMEMBERED = 4096
_LONGEST_PATH = 256  # two names and the fixed parts fit well inside


class DirectRoute(APIRoute):
    """A POST route whose endpoint is `async def endpoint(request: Request) -> Response`. It stores
    nothing, so its work is dropped if the caller hangs up. It is an ordinary route in every other way:
    OpenAPI lists it and keys guard it."""


class Shortcut:
    """The innermost ASGI layer."""

    def __init__(self, app: ASGIApp, routes: Iterable[BaseRoute]) -> None:
        self._app = app
        self._routes = [route for route in routes if isinstance(route, DirectRoute)]
        self._match = lru_cache(_PATHS_REMEMBERED)(self._scan)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        eligible = scope.get("method") == "POST" and len(scope["path"]) <= _LONGEST_PATH
        match = self._match(scope["path"]) if eligible else None
        if match is None:
            await self._app(scope, receive, send)
            return
        scope["route"], scope["path_params"] = match
        if claim := CLAIM.get():
            claim.stores_nothing = True
        request = Request(scope, receive)
        try:
            response = await scope["route"].endpoint(request)
        except EXPECTED_ERRORS as error:
            response = problem_response(error, scope["path"])
        await response(scope, receive, send)

    def _scan(self, path: str) -> tuple[DirectRoute, dict[str, str]] | None:
        for route in self._routes:
            if found := route.path_regex.fullmatch(path):
                return route, found.groupdict()
        return None
