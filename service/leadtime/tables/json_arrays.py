"""Takes the long arrays out of a JSON text, so that they can be parsed a piece at a time.

A parser holds the GIL until it is done, so one call on a large body would stop every other request.
The cuts are guesses, which parsing then proves: a piece that starts between two rows is valid JSON
only if it also ends between two rows.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import orjson
import simdjson
from numpy.typing import NDArray

PIECE_BYTES = 512 * 1024
SHORTEST_NUMBERS_BYTES = 2048

_START = re.compile(rb'"(?:data|dataframe_records|instances|inputs)"\s*:\s*\[\s*')
_BETWEEN = {b"[": re.compile(rb",(?=\s*\[)"), b"{": re.compile(rb",(?=\s*\{)")}
_COMMA = re.compile(rb",")
_REFUSALS = (ValueError, TypeError, RuntimeError)  # how simdjson says no
_MOST_ARRAYS = 10_000  # an inference request has one for each column
_MOST_TABLES = 4
_LONGEST_PIECE_BYTES = 2 * 2**20
_LARGEST_EXACT_INTEGER = 2**53


@dataclass
class LongRows:
    """A table's rows, which wait as text but for the last few."""

    pieces: list[memoryview]
    last: list[Any] = field(default_factory=list)

    def batches(self) -> Iterator[list[Any]]:
        return chain((orjson.loads(_as_array(piece)) for piece in self.pieces), [self.last])


LongArray = LongRows | NDArray[np.float64]


def set_aside(text: bytes, rows: bool, numbers: bool) -> tuple[bytes, dict[int, LongArray]]:
    """The text with a random marker in place of the leading elements of each long array, and those elements.

    With `numbers`, an array of nothing but numbers, flat or in rows, is read whole as float64.
    With `rows`, any other array of lists or objects is cut into pieces.
    """
    kept: list[bytes] = []
    aside: dict[int, LongArray] = {}
    done = searched = 0
    for tried in range(_MOST_ARRAYS):
        if not (found := _START.search(text, searched)):
            break
        start = searched = found.end()
        taken = _numbers(text, start) if numbers else None
        if taken := taken or (_rows(text, start) if rows and tried < _MOST_TABLES else None):
            marker = random.getrandbits(62)
            kept += [text[done:start], b"%d" % marker]
            aside[marker], searched = taken
            done = searched
    return b"".join([*kept, text[done:]]), aside


def put_back(document: Any, aside: dict[int, LongArray]) -> bool:
    """Gives each table or tensor its array. False if some array was not theirs."""
    members = list(document.values()) if type(document) is dict else []
    tensors = document.get("inputs") if members else None
    for holder in [document, *members, *(tensors if type(tensors) is list else ())]:
        for name, value in holder.items() if type(holder) is dict else ():
            if type(value) is list and value and type(value[0]) is int and value[0] in aside:
                holder[name] = array = aside.pop(value[0])
                if isinstance(array, LongRows):
                    array.last = value[1:]
    return not aside


def is_valid(text: bytes) -> bool:
    try:
        simdjson.Parser().parse(text)
    except _REFUSALS:
        return False
    return True


def _rows(text: bytes, start: int) -> tuple[LongArray, int] | None:
    """The whole pieces from `start` on, and where they end."""
    view, pieces, end = memoryview(text), [], start
    between = _BETWEEN.get(text[start : start + 1])
    while between and (cut := between.search(text, start + PIECE_BYTES, start + _LONGEST_PIECE_BYTES)):
        if not is_valid(_as_array(view[start : cut.start()])):
            break
        pieces.append(view[start : cut.start()])
        end, start = cut.span()
    return (LongRows(pieces), end) if pieces else None


def _numbers(text: bytes, start: int) -> tuple[LongArray, int] | None:
    """The one fast path: no Python object is made for any number."""
    # If the array holds only numbers, then it ends before the next name or the end of the object.
    end = text.rfind(b"]", start, _next(text, b"}", start, _next(text, b'"', start, len(text))))
    if end - start < SHORTEST_NUMBERS_BYTES:
        return None
    in_rows = text.startswith(b"[", start)
    view, between, parts = memoryview(text), _BETWEEN[b"["] if in_rows else _COMMA, []
    try:
        while start <= end:
            cut = between.search(text, start + PIECE_BYTES, end)
            piece = _as_array(view[start : cut.start() if cut else end])
            parts.append(_matrix(piece) if in_rows else _matrix(_as_array(piece))[0])
            start = cut.end() if cut else end + 1
        return np.concatenate(parts), end
    except _REFUSALS:
        return None


def _matrix(rows: bytes) -> NDArray[np.float64]:
    parsed: Any = simdjson.Parser().parse(rows)
    widths = set(map(len, parsed))
    lists = np.count_nonzero(np.frombuffer(rows, np.uint8) == ord("["))
    if len(widths) != 1 or lists != len(parsed) + 1:  # `as_buffer` flattens whatever nesting it finds
        raise ValueError("the rows are ragged or nested")
    matrix = np.frombuffer(parsed.as_buffer(of_type="d"), np.float64).reshape(len(parsed), -1)
    if np.abs(matrix).max() >= _LARGEST_EXACT_INTEGER:
        raise ValueError("an id would lose digits")
    return matrix


def _next(text: bytes, byte: bytes, start: int, end: int) -> int:
    place = text.find(byte, start, end)
    return end if place < 0 else place


def _as_array(elements: bytes | memoryview) -> bytes:
    return b"".join([b"[", elements, b"]"])
