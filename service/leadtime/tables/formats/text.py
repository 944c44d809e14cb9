"""A file's bytes as text."""

import codecs
import io
import re
from functools import lru_cache
from itertools import filterfalse, islice

import chardet

from leadtime.budget import reserve
from leadtime.errors import Unsupported
from leadtime.tables.options import ReadOptions
from leadtime.tables.scanning import blocks_of_lines
from leadtime_models.errors import InputError

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
_EXCEL = ("cp1252", "cp1250", "cp1251", "cp932", "cp949", "gb18030")  # as it saves CSV around the world
_ACCENTED_WORD = re.compile(rb"[A-Za-z]{0,20}+[\x80-\xff][@-\xff]*+")
_NOT_TEXT = "The file is not text. Save it as CSV or xlsx, or give its encoding, as in encoding=utf-16-le."


def as_utf8(data: bytes, options: ReadOptions) -> tuple[bytes, str]:
    """The text in UTF-8, and the name of the encoding that it came in."""
    encoding = options.query.encoding or _detect(
        _words(data), data.isascii(), options.expected.encodings or _EXCEL
    )
    if encoding is None:
        raise Unsupported(_NOT_TEXT)
    if encoding not in ("utf-8", "utf-8-sig"):
        reserve(len(data), "The file's text")
        text = io.BytesIO()
        text.writelines(part.encode() for part in codecs.iterdecode(blocks_of_lines(data), encoding))
        data = text.getvalue()
    if 20 * data.count(0, 0, 2000) > len(data[:2000]):
        raise Unsupported(_NOT_TEXT)
    return data, encoding


def wrong_encoding(error: UnicodeError) -> InputError:
    near = (
        error.object[max(error.start - 20, 0) : error.end + 20]
        if isinstance(error, UnicodeDecodeError)
        else b""
    )
    return InputError(
        f"The file holds bytes that are not text in its encoding, near {near!r}. Save it as UTF-8, "
        "or give the right encoding, as in encoding=windows-1252.",
        ("query", "encoding"),
    )


def _words(data: bytes) -> bytes:
    """chardet judges prose. Shown a table's digits and signs, it takes £12.50 for the Polish Ł12.50."""
    blocks = islice(filterfalse(bytes.isascii, blocks_of_lines(data)), 2)
    words = dict.fromkeys(word for block in blocks for word in _ACCENTED_WORD.findall(block) if len(word) > 1)
    # A few Western words settle its near ties, as between è and č, for the commoner Windows-1252.
    return b" ".join([*islice(words, 1000), b"que les della und och"]) if words else b""


@lru_cache(maxsize=8)
def _detect(words: bytes, is_ascii: bool, code_pages: tuple[str, ...]) -> str | None:
    return chardet.detect(
        words,
        include_encodings=_UNICODE + code_pages,
        no_match_encoding=code_pages[0],
        empty_input_encoding="utf-8" if is_ascii else code_pages[0],
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
