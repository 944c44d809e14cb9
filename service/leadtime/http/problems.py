"""Every error as RFC 9457 `application/problem+json`."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from leadtime.db.failures import explain_failure
from leadtime.errors import Invalid, Location, Problem
from leadtime.logs import REQUEST_ID
from leadtime.names import NAME_PATTERN, NAME_RULE
from leadtime_models.errors import InputError

MEDIA_TYPE = "application/problem+json"
EXPECTED_ERRORS = (
    Problem,
    InputError,
    RequestValidationError,
    HTTPException,
    ClientDisconnect,
)
_ERRORS_IN_DETAIL = 5
_ERRORS_LISTED = 100
_MEANINGS = {
    400: "The request could not be read.",
    401: "The key is missing, unknown or revoked.",
    403: "The key's role does not allow this, or a web page on another site sent the request.",
    404: "There is no such thing.",
    406: "The reply cannot be given in a format that `Accept` allows.",
    409: "This conflicts with something that exists or is in use.",
    413: "The input is past a limit.",
    415: "The body's `Content-Type` is not one that this route reads.",
    422: "The input cannot be used. `detail` names the cause and the mend.",
    429: "The queue is full, or other requests hold the memory. Try again after `Retry-After` seconds.",
    500: "The service has a fault.",
    503: "The database is away. Try again after `Retry-After` seconds.",
    507: "The database's disk is full.",
}


class FieldError(BaseModel):
    loc: list[str | int] = Field(description="The path to the part at fault.")
    msg: str


class ProblemDetails(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError] | None = Field(None, description="Given with status 422.")
    error: str | None = Field(None, description="`detail` again under /v2, where that protocol looks for it.")


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's error replies, for its `responses`. The app adds 401, 403 and 503 to every route."""
    schema = {"$ref": f"#/components/schemas/{ProblemDetails.__name__}"}
    return {
        status: {"description": _MEANINGS[status], "content": {MEDIA_TYPE: {"schema": schema}}}
        for status in statuses
    }


def describe_error(error: Exception) -> tuple[ProblemDetails, dict[str, str]]:
    """What to tell the caller, and the headers that go with it. An unexpected error tells nothing."""
    error = explain_failure(error) or error
    if isinstance(error, RequestValidationError):
        if isinstance(error.body, bytes):  # FastAPI leaves a body of another media type unparsed
            return _details(415, "This route reads JSON. Send it with Content-Type: application/json."), {}
        return _invalid_fields(error.errors()), {}
    if isinstance(error, Invalid | InputError):
        return _details(422, str(error), [_field_error(error.loc, str(error))]), {}
    if isinstance(error, Problem):
        headers = {"Retry-After": str(error.retry_after)} if error.retry_after else {}
        if error.status == 401:
            headers["WWW-Authenticate"] = "Bearer"
        return _details(error.status, error.detail), headers
    if isinstance(error, HTTPException):
        return _details(error.status_code, str(error.detail)), dict(error.headers or {})
    if isinstance(error, ClientDisconnect):
        return _details(400, "The connection closed before the whole body had arrived."), {}
    return _details(500, "The service hit a fault. Its log has the cause, under this request's id."), {}


def problem_response(error: Exception, path: str = "") -> Response:
    """The reply to an error. It is an ASGI app too: `await problem_response(error)(scope, receive, send)`."""
    details, headers = describe_error(error)
    if path.startswith("/v2"):
        details.error = details.detail
    return Response(details.model_dump_json(exclude_none=True), details.status, headers, MEDIA_TYPE)


def handle_problems(app: FastAPI) -> None:
    for kind in EXPECTED_ERRORS:
        app.add_exception_handler(kind, _reply)
    app.add_exception_handler(Exception, _reply_to_fault)
    app.add_exception_handler(SQLAlchemyError, _reply_if_storage_failed)
    app.add_exception_handler(OSError, _reply_if_storage_failed)


async def _reply(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException) and error.status_code in (404, 405):
        detail = (
            f"There is no route {request.method} {request.scope['path']}. The routes are listed at /docs."
        )
        error = HTTPException(error.status_code, detail, error.headers)
    return problem_response(error, request.scope["path"])


async def _reply_to_fault(request: Request, error: Exception) -> Response:
    response = await _reply(request, error)
    # Starlette sends this reply from outside the layer that adds the id to all the others.
    response.headers["X-Request-ID"] = REQUEST_ID.get() or ""
    return response


async def _reply_if_storage_failed(request: Request, error: Exception) -> Response:
    if explain_failure(error) is None:
        raise error
    return problem_response(error, request.scope["path"])


def _invalid_fields(errors: Sequence[Mapping[str, Any]]) -> ProblemDetails:
    fields = [_field_error(error["loc"], _message(error)) for error in errors[:_ERRORS_LISTED]]
    lines = [_with_location(field) for field in fields[:_ERRORS_IN_DETAIL]]
    if len(errors) > len(lines):
        lines.append(f"and {len(errors) - len(lines)} more")
    return _details(422, "; ".join(lines), fields)


def _message(error: Mapping[str, Any]) -> str:
    if error.get("ctx", {}).get("pattern") == NAME_PATTERN:
        return f"A name is {NAME_RULE}"
    if error.get("type") == "json_invalid":
        return f"The body is not JSON: {error['ctx']['error']}"
    if error.get("type") == "extra_forbidden":
        return "Unknown member: check its spelling, or leave it out"
    return str(error["msg"]).removeprefix("Value error, ")


def _with_location(field: FieldError) -> str:
    inside_request_part = len(field.loc) > 1 and field.loc[0] in ("body", "query", "path", "header")
    path = ".".join(map(str, field.loc[1:] if inside_request_part else field.loc))
    return f"{path}: {field.msg}" if path else field.msg


def _field_error(loc: Location, message: str) -> FieldError:
    return FieldError(
        loc=[part if isinstance(part, int) else _utf8(str(part)) for part in loc], msg=_utf8(message)
    )


def _details(status: int, detail: str, errors: list[FieldError] | None = None) -> ProblemDetails:
    return ProblemDetails(title=HTTPStatus(status).phrase, status=status, detail=_utf8(detail), errors=errors)


def _utf8(text: str) -> str:
    """A message may quote the caller's text, and a lone surrogate in that cannot be sent back as it is."""
    return text.encode(errors="backslashreplace").decode()
