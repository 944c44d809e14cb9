"""A file's bytes as text, in steps short enough that other threads get their turn."""

import pyarrow as pa
from bs4.dammit import UnicodeDammit

from leadtime.tables.cells.distinct import cast_or_none

_STEP_BYTES = 256 * 1024


def as_utf8(data: bytes) -> bytes:
    if _is_utf8(data):
        return data
    return (UnicodeDammit(data, user_encodings=["windows-1252", "latin-1"]).unicode_markup or "").encode()


def _is_utf8(data: bytes) -> bool:
    """Arrow checks with no copy, and without the GIL."""
    ends = pa.array([0, len(data)], pa.int64()).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, pa.py_buffer(data)])
    return cast_or_none(whole, pa.large_string()) is not None


def occurrences(data: bytes, part: bytes) -> int:
    steps = ((start, start + _STEP_BYTES + len(part) - 1) for start in range(0, len(data), _STEP_BYTES))
    return sum(data.count(part, start, end) for start, end in steps if data.find(part, start, end) >= 0)
