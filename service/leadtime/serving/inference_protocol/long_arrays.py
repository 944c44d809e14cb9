"""Reads an inference request's long arrays of numbers piece by piece, with no Python object for each
number and no long hold on the GIL, and leaves a short document for the ordinary parser."""

import random
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leadtime.budget import reserve
from leadtime.serving.rows.matrix import LARGEST_EXACT_INTEGER, read_grid
from leadtime.tables.json_pieces import PIECE_BYTES, REFUSALS, as_array

_SHORTEST_BYTES = 2048
_BYTES_A_NUMBER = 16  # in its piece, and in the whole
_DATA_START = re.compile(rb'"data"\s*:\s*\[\s*')
_COMMA = re.compile(rb",")
_COMMA_BETWEEN_ROWS = re.compile(rb",(?=\s*\[)")


def parse_with_arrays(text: bytes, parse: Callable[[bytes], Any]) -> Any:
    """The document, with a float64 array as the `data` of each long input that holds only numbers."""
    kept: list[bytes] = []
    arrays: dict[int, NDArray[np.float64]] = {}
    done = searched = 0
    while found := _DATA_START.search(text, searched):
        start = searched = found.end()
        # If the array holds only numbers, then it ends before the next name or the end of the object.
        quote = _next(text, b'"', start, len(text))
        end = text.rfind(b"]", start, _next(text, b"}", start, quote))
        if end - start >= _SHORTEST_BYTES and (array := _numbers(text, start, end)) is not None:
            marker = random.getrandbits(62)
            arrays[marker] = array
            kept += [text[done : found.start()], b'"data":%d' % marker]
            done = searched = end + 1
    document = parse(b"".join([*kept, text[done:]]))
    inputs = document.get("inputs") if arrays and type(document) is dict else None
    for tensor in inputs if type(inputs) is list else ():
        if type(tensor) is dict and type(data := tensor.get("data")) is int:
            tensor["data"] = arrays.pop(data, data)
    return parse(text) if arrays else document  # an array is left over if it was no input's


def _next(text: bytes, byte: bytes, start: int, end: int) -> int:
    place = text.find(byte, start, end)
    return end if place < 0 else place


def _numbers(text: bytes, start: int, end: int) -> NDArray[np.float64] | None:
    """The elements between `start` and `end`: numbers, or rows of them."""
    reserve(_BYTES_A_NUMBER * text.count(b",", start, end), "The tensor")
    try:
        if text.startswith(b"[", start):
            width = text.count(b",", start, text.index(b"]", start)) + 1
            parts = [
                read_grid(as_array(piece), width) for piece in _pieces(text, start, end, _COMMA_BETWEEN_ROWS)
            ]
        elif text.find(b"[", start, end) >= 0:
            return None
        else:
            parts = [read_grid(as_array(piece, 2)).reshape(-1) for piece in _pieces(text, start, end, _COMMA)]
    except REFUSALS:
        return None
    exact = all(np.abs(part).max() < LARGEST_EXACT_INTEGER for part in parts)
    return np.concatenate(parts) if exact else None


def _pieces(text: bytes, start: int, end: int, comma: re.Pattern[bytes]) -> Iterator[memoryview]:
    view = memoryview(text)
    while found := comma.search(text, start + PIECE_BYTES, end):
        yield view[start : found.start()]
        start = found.end()
    yield view[start:end]
