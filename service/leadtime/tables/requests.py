"""Tables out of HTTP requests. Anything that may take long runs off the event loop."""

import io
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from leadtime.budget import in_thread
from leadtime.errors import DiskFull, Forbidden, Unsupported
from leadtime.limits import Limits
from leadtime.settings import Settings
from leadtime.tables import reading
from leadtime.tables.expected import Expected
from leadtime.tables.http_headers import header
from leadtime.tables.json_tables import read_json_table
from leadtime.tables.json_text import parse_json
from leadtime.tables.options import ReadOptions, ReadQuery
from leadtime.tables.raw import DatasetRef, ReadTable, shown
from leadtime.tables.sources.query import SourceQuery, read_source
from leadtime_models.errors import InputError, listing

Body = TypeVar("Body", bound=BaseModel)
MULTIPART = "multipart/form-data"
_QUICK_JSON_BYTES = 16 * 2**10  # read in less time than a hop to a thread and back costs under load
_MOST_FIELDS = 16
_NAMES_A_TABLE = re.compile(rb'\s*\{\s*"(dataset|source|query)"')


async def table_from_request(request: Request, expected: Expected | None = None) -> ReadTable:
    """The table that is the whole body: JSON, a file, the multipart field `file`, a dataset or a query."""
    options, limits = ReadOptions(read_query(request), expected or Expected()), limits_of(request)
    media_type = media_type_of(request)
    if media_type == MULTIPART:
        async with _form(request, ["file", "table"], limits) as fields:  # the second is as in training
            if len(fields) != 1:
                raise InputError("Send the table as the multipart field file: -F file=@sales.csv.", ("file",))
            data, media_type = await _field_bytes(*fields.values()), reading.UNKNOWN
    else:
        reading.check_media_type(media_type)
        data = await read_body(request)
    if names_a_table(data, media_type):
        return await table_named(request, data, options)
    if reading.is_json(media_type) and _is_quick(data):
        return reading.read_table(data, media_type, options, limits)
    return await in_thread(reading.read_table, data, media_type, options, limits)


def names_a_table(data: bytes, media_type: str) -> bool:
    """Whether a body is a dataset's id or a query, in place of rows."""
    return _NAMES_A_TABLE.match(data) is not None and reading.holds_json(data, media_type)


async def table_named(request: Request, data: bytes, options: ReadOptions) -> ReadTable:
    _need_admin(request)
    state = request.scope["app"].state

    def read() -> ReadTable:
        value = parse_json(data, state.settings.limits)
        if _is_reference(value):
            _refuse_options(options.query)
            loaded: ReadTable = state.load_dataset(validated(DatasetRef, value, "body"))
            return loaded
        return read_source(validated(SourceQuery, value, "body"), options, state.settings)

    return await in_thread(read)


async def body_with_tables(
    request: Request,
    schema: type[Body],
    names: Sequence[str] = ("table",),
    expect: Callable[[Body], Expected | Awaitable[Expected]] | None = None,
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

    def parse() -> tuple[Body, dict[str, Any]]:
        members = (
            parse_json(reading.decompressed(data, limits), limits) if data and not data.isspace() else {}
        )
        if not isinstance(members, dict):
            raise InputError("The body must be a JSON object.", ("body",))
        given = {name: value for name in names if (value := members.pop(name, None)) is not None}
        if twice := sorted(given.keys() & files.keys()):
            raise InputError(f"{twice[0]} is given both as a file and in spec. Keep one.", ("body", twice[0]))
        return validated(schema, members, "body"), given | files

    is_quick = not files and _is_quick(data)
    body, given = parse() if is_quick else await in_thread(parse)
    if not given:
        return body, {}
    if any(is_source(value) or _is_reference(value) for value in given.values()):
        _need_admin(request)
        is_quick = False
    if len(given) == 1 and any(map(_is_reference, given.values())):
        _refuse_options(query)
    expected = expect(body) if expect else Expected()
    options = ReadOptions(
        query, expected if isinstance(expected, Expected) else await expected, len(given) > 1
    )
    settings = request.scope["app"].state.settings

    def read() -> dict[str, ReadTable | DatasetRef]:
        return {name: table_member(name, given.pop(name), options, settings) for name in list(given)}

    return body, read() if is_quick else await in_thread(read)


def _need_admin(request: Request) -> None:
    if not request.scope.get("is_admin", True):
        raise Forbidden("A `predict` key may not use datasets or sources. Send the table itself.")


def _refuse_options(query: ReadQuery) -> None:
    if query.model_fields_set:
        message = "A dataset was read when it was uploaded, so options for reading belong on that upload."
        raise InputError(message, ("query", min(query.model_fields_set)))


def read_query(request: Request) -> ReadQuery:
    if not request.scope["query_string"]:
        return ReadQuery()
    given = request.query_params
    repeatable = ("missing", "type")
    names = (name for name in ReadQuery.model_fields if name in given)
    return validated(
        ReadQuery, {n: given.getlist(n) if n in repeatable else given[n] for n in names}, "query"
    )


def media_type_of(request: Request) -> str:
    return header(request, b"content-type").partition(";")[0].strip().lower()


def table_member(name: str, value: Any, options: ReadOptions, settings: Settings) -> ReadTable | DatasetRef:
    """A member of a body that is a table, in any of its forms."""
    limits = settings.limits
    if _is_reference(value):
        return validated(DatasetRef, value, "body", name)
    try:
        if isinstance(value, bytes):
            return reading.read_table(value, reading.UNKNOWN, options, limits)
        if is_source(value):
            return read_source(validated(SourceQuery, value, "body", name), options, settings)
        return read_json_table(value, options, limits)
    except InputError as error:
        loc = error.loc if error.loc[:1] == ("query",) and error.loc[1:] else ("body", name, *error.loc)
        raise InputError(f"In {name}: {error}" if name != "table" else str(error), loc) from None


def is_source(value: Any) -> bool:
    return isinstance(value, dict) and "source" in value


def _is_reference(value: Any) -> bool:
    return isinstance(value, dict) and "dataset" in value


def validated(schema: type[Body], members: Any, *loc: str) -> Body:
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
