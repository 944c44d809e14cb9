"""Rewrites JSON records as lists of cells, so that the matrix reader can take them too."""

from typing import Any

import numpy as np
import simdjson
from numpy.typing import NDArray

from leadtime.tables.json_pieces import REFUSALS


def as_lists(records: bytes) -> tuple[bytes, list[str]] | None:
    """The array with its keys blanked out and brackets for braces, and those keys. None unless every
    record has the same keys in the same order, as programs write them."""
    if b"\\" in records and b'\\"' in records:
        return None
    try:
        parsed: Any = simdjson.Parser().parse(records)
        names = list(parsed[0].keys())
        text = np.frombuffer(records, np.uint8).copy()
        opening, closing = np.flatnonzero(text == ord('"')).reshape(-1, 2).T
        is_key = text.take(closing + 1) == ord(":")
        starts = opening[is_key].reshape(len(parsed), len(names))
    except REFUSALS:
        return None
    if not names or len(set(names)) < len(names):
        return None
    lengths = closing[is_key][: len(names)] + 2 - starts[0]  # with the quotes and the colon
    if not all(_blank(text, starts[:, lengths == length], length) for length in set(lengths.tolist())):
        return None
    for brace, bracket in (b"{[", b"}]"):
        found = np.flatnonzero(text == brace)
        if len(found) != len(starts):  # some cell is an object, or text with a brace in it
            return None
        text[found] = bracket
    return text.tobytes(), names


def _blank(text: NDArray[np.uint8], starts: NDArray[np.intp], length: int) -> bool:
    """Overwrites the keys at [records, keys], if each is the same as the first record's."""
    if starts.max() + length > len(text) or starts.size * length > len(text):
        return False
    # Item k of this view is the `length` bytes from k on, so that a whole key moves at once.
    spans: NDArray[np.void] = np.ndarray(len(text) - length + 1, f"V{length}", text, strides=(1,))
    keys = spans[starts]
    spans[starts] = np.void(b" " * length)
    return bool(keys.tobytes() == keys[0].tobytes() * len(keys))
