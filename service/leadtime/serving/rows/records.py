"""Rewrites JSON records as lists of cells, so that the matrix reader can take them too."""

import numpy as np
import orjson
from numpy.typing import NDArray

from leadtime.tables.json_pieces import REFUSALS


def as_lists(records: bytes) -> tuple[bytes, list[str]] | None:
    """The array with its keys blanked out and brackets for braces, and those keys. None unless every
    record has the same keys in the same order, as programs write them.

    Only the first record is parsed. In the others each key follows its own brace or comma, so they are
    valid if the result is a matrix with a cell for each key.
    """
    if b"\\" in records and b'\\"' in records:
        return None
    text = np.frombuffer(records, np.uint8).copy()
    ends = np.flatnonzero(text == ord("}"))
    try:
        names = list(orjson.loads(records[records.index(b"{") : records.index(b"}") + 1]))
        opening, closing = np.flatnonzero(text == ord('"')).reshape(-1, 2).T
        is_key = text.take(closing + 1, mode="clip") == ord(":")
        colons = closing[is_key].reshape(len(ends), len(names)) + 1
    except REFUSALS:
        return None
    if not names:
        return None
    # A key's span runs from the brace or comma before it to its colon.
    marks = [records.rfind(b"," if k else b"{", 0, at) for k, at in enumerate(opening[is_key][: len(names)])]
    lengths = colons[0] + 1 - marks
    starts = colons + 1 - lengths
    overlap = (starts[:, 1:] <= colons[:, :-1]).any()
    if overlap or (ends < colons[:, -1]).any() or (ends[:-1] > starts[1:, 0]).any():
        return None
    if not all(_blank(text, starts[:, lengths == length], length) for length in set(lengths.tolist())):
        return None
    text[starts[:, 0]], text[ends] = b"[]"
    return text.tobytes(), names


def _blank(text: NDArray[np.uint8], starts: NDArray[np.intp], length: int) -> bool:
    """Leaves only a comma of the spans at [records, keys], if each is the same as the first record's."""
    if starts.min() < 0 or starts.size * length > len(text):
        return False
    # Item k of this view is the `length` bytes from k on, so that a whole span moves at once.
    spans: NDArray[np.void] = np.ndarray(len(text) - length + 1, f"V{length}", text, strides=(1,))
    keys = spans[starts]
    spans[starts] = np.void(b",".ljust(length))
    return bool(keys.tobytes() == keys[0].tobytes() * len(keys))
