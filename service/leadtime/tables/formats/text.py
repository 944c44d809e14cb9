"""A file's bytes as text, in steps short enough that other threads get their turn."""

from bs4.dammit import UnicodeDammit

NOT_TEXT = (
    "The file is not text in UTF-8, UTF-16 or Windows-1252 throughout. Save it as CSV UTF-8 or as xlsx."
)
_TELLING_BYTES = 32 * 2**20
_STEP_BYTES = 8 * 2**20


def as_utf8(data: bytes) -> bytes:
    end = data.find(b"\n", _TELLING_BYTES)
    start = data if end < 0 else data[: end + end % 2]  # whole characters, of two bytes too
    encoding = UnicodeDammit(start, user_encodings=["utf-8", "windows-1252", "latin-1"]).original_encoding
    return data if encoding == "utf-8" else data.decode(encoding or "utf-8", "replace").encode()


def occurrences(data: bytes, part: bytes) -> int:
    steps = ((start, start + _STEP_BYTES + len(part) - 1) for start in range(0, len(data), _STEP_BYTES))
    return sum(data.count(part, start, end) for start, end in steps if data.find(part, start, end) >= 0)
