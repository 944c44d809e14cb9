"""The one ASGI layer that lets a request in or refuses it, before any of its body is read."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from fastapi.routing import iter_route_contexts
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from leadtime.auth.keyring import Keyring
from leadtime.auth.loopback import check_local
from leadtime.errors import Forbidden, Problem, Unauthorized
from leadtime.http.access import Access, access_of
from leadtime.http.problems import problem_response


class _Rule(NamedTuple):
    methods: Collection[str]
    path: re.Pattern[str]
    access: Access
    route: BaseRoute


class Guard:
    def __init__(self, app: ASGIApp, keyring: Keyring, routes: Sequence[BaseRoute]) -> None:
        self._app = app
        self._keyring = keyring
        self._rules = [
            _Rule(route.methods or (), route.path_regex, access_of(route.endpoint), route.original_route)
            for route in iter_route_contexts(routes)
        ]
        self._rule = lru_cache(maxsize=2048)(self._find_rule)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            try:
                if self._keyring.keys_required:
                    await self._check_key(scope)
                else:
                    check_local(scope)
            except Problem as refusal:
                if rule := self._rule(scope["method"], scope["path"]):
                    scope["route"] = rule.route  # for /metrics
                await problem_response(refusal, scope["path"])(scope, receive, send)
                return
        await self._app(scope, receive, send)

    async def _check_key(self, scope: Scope) -> None:
        rule = self._rule(scope["method"], scope["path"])
        access = rule.access if rule else "admin"
        if access == "public":
            return
        key = _bearer_key(scope)
        caller = self._keyring.peek(key) or await self._keyring.look_again(key)
        if caller is None:
            raise Unauthorized("The key is unknown or has been revoked.")
        if access == "admin" and not caller.is_admin:
            raise Forbidden(
                "This needs an `admin` key. A `predict` key may call the prediction routes, "
                "and read a version's description and schema."
            )
        scope["key_name"], scope["is_admin"] = caller

    def _find_rule(self, method: str, path: str) -> _Rule | None:
        """The first route that matches decides, as in the router. There a GET route answers HEAD too."""
        method = "GET" if method == "HEAD" else method
        return next((rule for rule in self._rules if method in rule.methods and rule.path.match(path)), None)


def _bearer_key(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == b"authorization" and value[:7].lower() == b"bearer ":
            return bytes(value[7:].strip())
    raise Unauthorized("This needs a key. Send it as `Authorization: Bearer KEY`.")
