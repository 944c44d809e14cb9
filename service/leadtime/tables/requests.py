"""Tables out of HTTP requests. Anything that may take long runs off the event loop."""

import io
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from leadtime.budget import in_thread
from leadtime.errors import DiskFull, Unsupported
from leadtime.limits import Limits
from leadtime.tables import reading
from leadtime.tables.expected import Expected
from leadtime.tables.http_headers import header
from leadtime.tables.json_tables import read_json_table
from leadtime.tables.json_text import parse_json
from leadtime.tables.options import ReadOptions, ReadQuery
from leadtime.tables.raw import DatasetRef, ReadTable, shown
from leadtime_models.errors import InputError, listing

Body = TypeVar("Body", bound=BaseModel)
MULTIPART = "multipart/form-data"
_QUICK_JSON_BYTES = 16 * 2**10  # read in less time than a hop to a thread and back costs under load
_MOST_FIELDS = 16


async def table_from_request(request: Request, expected: Expected | None = None) -> ReadTable:
    """The table that is the whole body: JSON, a raw file, or the multipart field `file`."""
    options, limits = ReadOptions(read_query(request), expected or Expected()), limits_of(request)
    media_type = media_type_of(request)
    if media_type == MULTIPART:
        async with _form(request, ["file"], limits) as fields:
            if "file" not in fields:
                raise InputError("Send the table as the multipart field file: -F file=@sales.csv.", ("file",))
            data, media_type = await _field_bytes(fields["file"]), reading.UNKNOWN
    else:
        reading.check_media_type(media_type)
        data = await read_body(request)
    if reading.is_json(media_type) and _is_quick(data):
        return reading.read_table(data, media_type, options, limits)
    return await in_thread(reading.read_table, data, media_type, options, limits)


async def body_with_tables(
    request: Request,
    schema: type[Body],
    names: Sequence[str] = ("table",),
    expect: Callable[[Body], Expected] | None = None,
) -> tuple[Body, dict[str, ReadTable | DatasetRef]]:
    """The body's other members as `schema`, and those of the tables in `names` that it holds."""
    query, limits = read_query(request), limits_of(request)
    media_type = media_type_of(request)
    files: dict[str, bytes] = {}
    if media_type == MULTIPART:
        async with _form(request, ["spec", *names], limits) as fields:
            files = {name: await _field_bytes(field) for name, field in fields.items()}
        data = files.pop("spec", b"")
    else:
        data = await read_body(request)
        if data and media_type and not reading.is_json(media_type):
            raise Unsupported(
                f"Content-Type {shown(media_type)} cannot hold this request. Send application/json, or "
                "multipart with each table as a file and the rest in spec: "
                f"-F {names[0]}=@sales.csv -F 'spec={{...}}'."
            )

    def read() -> tuple[Body, dict[str, ReadTable | DatasetRef]]:
        members = (
            parse_json(reading.decompressed(data, limits), limits) if data and not data.isspace() else {}
        )
        if not isinstance(members, dict):
            raise InputError("The body must be a JSON object.", ("body",))
        given = {name: value for name in names if (value := members.pop(name, None)) is not None}
        if twice := sorted(given.keys() & files.keys()):
            raise InputError(f"{twice[0]} is given both as a file and in spec. Keep one.", ("body", twice[0]))
        body = _validated(schema, members, "body")
        given |= files
        if query.model_fields_set and any(map(_is_reference, given.values())) and len(given) == 1:
            message = "A dataset was read when it was uploaded, so options for reading belong on that upload."
            raise InputError(message, ("query", min(query.model_fields_set)))
        options = ReadOptions(query, expect(body) if given and expect else Expected(), shared=len(given) > 1)
        return body, {name: _table(name, value, options, limits) for name, value in given.items()}

    return read() if not files and _is_quick(data) else await in_thread(read)


def read_query(request: Request) -> ReadQuery:
    if not request.scope["query_string"]:
        return ReadQuery()
    given = request.query_params
    repeatable = ("missing", "type")
    names = (name for name in ReadQuery.model_fields if name in given)
    return _validated(
        ReadQuery, {n: given.getlist(n) if n in repeatable else given[n] for n in names}, "query"
    )


def media_type_of(request: Request) -> str:
    return header(request, b"content-type").partition(";")[0].strip().lower()


def _table(name: str, value: Any, options: ReadOptions, limits: Limits) -> ReadTable | DatasetRef:
    if _is_reference(value):
        return _validated(DatasetRef, value, "body", name)
    try:
        if isinstance(value, bytes):
            return reading.read_table(value, reading.UNKNOWN, options, limits)
        return read_json_table(value, options, limits)
    except InputError as error:
        loc = error.loc if error.loc[:1] == ("query",) else ("body", name, *error.loc)
        raise InputError(f"In {name}: {error}" if name != "table" else str(error), loc) from None


def _is_reference(value: Any) -> bool:
    return isinstance(value, dict) and "dataset" in value


def _validated(schema: type[Body], members: Any, *loc: str) -> Body:
    try:
        return schema.model_validate(members)
    except ValidationError as invalid:
        errors = invalid.errors(include_url=False, include_input=False)
        raise RequestValidationError([{**error, "loc": (*loc, *error["loc"])} for error in errors]) from None


def limits_of(request: Request) -> Limits:
    limits: Limits = request.scope["app"].state.settings.limits
    return limits


def _is_quick(data: bytes) -> bool:
    return len(data) <= _QUICK_JSON_BYTES and not reading.is_compressed(data)


async def read_body(request: Request) -> bytes:
    """Unlike `request.body()`, this never holds the bytes twice, nor keeps them once the table is read."""
    if (coding := header(request, b"content-encoding").lower()) not in ("", "identity", "gzip", "x-gzip"):
        raise Unsupported(f"Content-Encoding {shown(coding)} is not read. Send gzip, or no encoding.")
    body = io.BytesIO()
    while (message := await request.receive())["type"] == "http.request":
        body.write(message.get("body", b""))
        if not message.get("more_body"):
            return body.getvalue()
    raise ClientDisconnect


@asynccontextmanager
async def _form(request: Request, allowed: list[str], limits: Limits) -> AsyncIterator[FormData]:
    try:
        fields = await request.form(
            max_files=_MOST_FIELDS, max_fields=_MOST_FIELDS, max_part_size=limits.max_json_bytes
        )
    except (HTTPException, ValueError) as error:
        if isinstance(error, HTTPException) and error.status_code != 400:
            raise
        raise InputError(
            f"The multipart body cannot be read: {getattr(error, 'detail', error)}", ("body",)
        ) from None
    except OSError:
        raise DiskFull("There is no room for the upload in the server's temporary folder.") from None
    try:
        if unknown := [name for name in fields if name not in allowed]:
            raise InputError(
                f"Unknown field {listing(unknown)}. The fields are {listing(allowed)}.", ("body", unknown[0])
            )
        if len(fields.multi_items()) > len(fields):
            raise InputError("A field is given more than once. Send one file a table.", ("body",))
        yield fields
    finally:
        await fields.close()


async def _field_bytes(field: UploadFile | str) -> bytes:
    return field.encode() if isinstance(field, str) else await field.read()
