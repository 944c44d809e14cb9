"""Every route that runs a model exists twice: for any version, and for the champion."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from fastapi import APIRouter, Request, Response

from leadtime.names import LATEST, NAME_PATTERN, NAME_RULE
from leadtime.serving.shortcut import DirectRoute


def add_version_routes(
    router: APIRouter,
    prefix: str,
    suffix: str,
    endpoint: Callable[[Request], Awaitable[Response]],
    *,
    summary: str,
    method: str = "POST",
    example_model: str = "sales",
    openapi_extra: dict[str, Any] | None = None,
    **options: Any,
) -> None:
    """The endpoint takes the request alone, so `openapi_extra` describes its query and its body."""
    extra = openapi_extra or {}
    name = _path_parameter("name", f"The model's name: {NAME_RULE}.", example_model)
    ref = _path_parameter("ref", "A version number, an alias, or `latest`.", LATEST)
    forms: Sequence[tuple[str, list[dict[str, Any]], str, str]] = (
        ("/{name}/versions/{ref}", [name, ref], summary, f"{endpoint.__name__}_by_version"),
        ("/{name}", [name], f"{summary} (champion)", endpoint.__name__),
    )
    for path, parameters, title, route_name in forms:
        router.add_api_route(
            prefix + path + suffix,
            endpoint,
            methods=[method],
            name=route_name,
            summary=title,
            openapi_extra=extra | {"parameters": [*parameters, *extra.get("parameters", ())]},
            route_class_override=DirectRoute if method == "POST" else None,
            **options,
        )


def _path_parameter(name: str, description: str, example: str) -> dict[str, Any]:
    schema = {"type": "string", "pattern": NAME_PATTERN, "examples": [example]}
    return {"name": name, "in": "path", "required": True, "description": description, "schema": schema}
