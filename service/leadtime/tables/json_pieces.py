"""Cuts the rows of a large JSON body into pieces, without parsing it.

A parser holds the GIL until it is done, so one call on a large body would stop every other request.
The cuts are guesses, which parsing then proves: a piece that starts between two rows is valid JSON
only if it also ends between two rows.
"""

import random
import re
from itertools import pairwise
from typing import NamedTuple

import simdjson

PIECE_BYTES = 512 * 1024
REFUSALS = (ValueError, TypeError, RuntimeError)  # how simdjson and orjson say no

_ROWS_START = re.compile(rb'"(?:data|dataframe_records|instances|inputs)"\s*:\s*\[\s*(?=[\[{])')
_BETWEEN_ROWS = {b"[": re.compile(rb"\]\s*,\s*(?=\[)"), b"{": re.compile(rb"\}\s*,\s*(?=\{)")}
_CLOSING = {b"[": b"]", b"{": b"}"}
_ENDS_TRIED = 8  # after the rows come at most the ends of a few other members
_STARTS_TRIED = 4  # a body holds two tables at most


class Pieces(NamedTuple):
    """`envelope` is the body with `marker` in place of all its rows but the last. If the marker comes
    first in the parsed envelope's rows, then it was the right array that was cut."""

    envelope: bytes
    marker: int
    rows: list[memoryview]  # each a run of rows with commas between them


def cut(body: bytes, piece_bytes: int = PIECE_BYTES) -> Pieces | None:
    """None where the body does not seem to hold several rows."""
    first = _ROWS_START.search(body)
    if first is None:
        return None
    opening = body[first.end() : first.end() + 1]
    last = _last_cut(body, first.end(), opening)
    if last is None:
        return None
    cuts = [first]
    while found := _BETWEEN_ROWS[opening].search(body, cuts[-1].end() + piece_bytes, last.start()):
        cuts.append(found)
    marker, view = random.getrandbits(62), memoryview(body)
    envelope = b"".join([view[: first.end()], b"%d," % marker, view[last.end() :]])
    rows = [view[before.end() : after.start() + 1] for before, after in pairwise([*cuts, last])]
    return Pieces(envelope, marker, rows)


def set_aside_rows(body: bytes, piece_bytes: int) -> tuple[bytes, dict[int, list[memoryview]]]:
    """As `cut`, for a body of several tables: the envelope, and the rows that each marker stands for.

    Only parsing tells where a table ends, so these pieces are proved as they are cut.
    """
    view, kept, done, searched = memoryview(body), [], 0, 0
    aside: dict[int, list[memoryview]] = {}
    for _ in range(_STARTS_TRIED):
        if not (first := _ROWS_START.search(body, searched)):
            break
        searched, rows = first.end(), []
        between = _BETWEEN_ROWS[body[searched : searched + 1]]
        while (found := between.search(body, searched + piece_bytes)) and is_run_of_rows(
            piece := view[searched : found.start() + 1]
        ):
            rows.append(piece)
            searched = found.end()
        if rows:
            marker = random.getrandbits(62)
            kept += [body[done : first.end()], b"%d," % marker]
            aside[marker], done = rows, searched
    return b"".join([*kept, body[done:]]), aside


def is_run_of_rows(piece: memoryview) -> bool:
    try:
        simdjson.Parser().parse(as_array(piece))
    except REFUSALS:
        return False
    return True


def as_array(elements: bytes | memoryview, depth: int = 1) -> bytes:
    return b"".join([b"[" * depth, elements, b"]" * depth])


def _last_cut(body: bytes, start: int, opening: bytes) -> re.Match[bytes] | None:
    end = len(body)
    for _ in range(_ENDS_TRIED):
        end = body.rfind(_CLOSING[opening], start, end)
        if end < 0:
            break
        if found := _BETWEEN_ROWS[opening].match(body, end):
            return found
    return None
