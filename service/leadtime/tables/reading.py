"""Bytes to a typed table. Every route that takes a file comes through here."""

import gzip
import io
import re
import zlib

import pyarrow as pa

from leadtime.budget import reserve
from leadtime.errors import Unsupported
from leadtime.limits import Limits
from leadtime.tables.formats import FORMATS
from leadtime.tables.formats.delimited import CSV
from leadtime.tables.formats.format import TableFormat
from leadtime.tables.json_tables import read_json_table
from leadtime.tables.json_text import parse_json
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import ReadTable, shown
from leadtime.tables.typed import type_table
from leadtime_models.errors import InputError

JSON = "application/json"
UNKNOWN = "application/octet-stream"
# These say nothing of what is inside. Windows labels a CSV file as Excel's.
_UNTELLING = ("", UNKNOWN, "application/gzip", "application/x-gzip", "application/vnd.ms-excel")
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
# Below a comment or a code fence it is refused as JSON, rather than read as a column of text.
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*+((//|```).*+\s*+)?(\{\s*"|\[\s*[\[{])')
_BLOCK = 2**20
_LARGE_BYTES = 128 * 2**20


def read_table(data: bytes, media_type: str, options: ReadOptions, limits: Limits) -> ReadTable:
    check_media_type(media_type)
    data = decompressed(data, limits)
    if holds_json(data, media_type):
        return read_json_table(parse_json(data, limits), options, limits)
    found = _format_of(data, media_type)
    options.refuse_file_options(found.name, found.options)
    raw = found.read(data, options, limits)
    if len(data) > _LARGE_BYTES:
        pa.default_memory_pool().release_unused()  # what the parser's threads freed is of no use to this one
    return type_table(raw, options, limits)


def is_json(media_type: str) -> bool:
    return media_type == JSON or media_type.endswith("+json")


def holds_json(data: bytes, media_type: str) -> bool:
    return is_json(media_type) or (media_type in _UNTELLING and bool(_JSON_START.match(data)))


def check_media_type(media_type: str) -> None:
    if is_json(media_type) or media_type in _UNTELLING or any(media_type in f.media_types for f in FORMATS):
        return
    known = ", ".join([JSON, *(found.media_types[0] for found in FORMATS)])
    raise Unsupported(
        f"A table cannot be read from Content-Type {shown(media_type)}. "
        f"Send one of {known}, or the file as a multipart field (curl -F file=@sales.csv)."
    )


def decompressed(data: bytes, limits: Limits) -> bytes:
    """Unpacks gzip, once a first pass that keeps nothing has shown that the result is within the limit."""
    if not is_compressed(data):
        return data
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            size = int.from_bytes(data[-4:], "little")  # as the file states it, which refuses most at once
            if size <= 1100 * len(data):  # a file cut short states nonsense, past what deflate can reach
                limits.check_size("max_body_bytes", size, "The decompressed size in bytes")
            while file.read(_BLOCK):
                limits.check_size("max_body_bytes", file.tell(), "The decompressed size in bytes")
            size = file.tell()
            reserve(size, "The decompressed file")
            file.seek(0)
            return file.read(size)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"The gzip file is damaged or cut short ({error}). Send it again.") from None


def is_compressed(data: bytes) -> bool:
    return data.startswith(b"\x1f\x8b")


def _format_of(data: bytes, media_type: str) -> TableFormat:
    """What the file starts with counts for more than its label."""
    if data.startswith(_OLD_EXCEL):
        raise Unsupported("The file is an old or password-protected Excel workbook. Save it as xlsx or CSV.")
    signed = (found for found in FORMATS if data.startswith(found.signatures))
    labelled = (found for found in FORMATS if media_type in found.media_types)
    return next(signed, None) or next(labelled, CSV)
