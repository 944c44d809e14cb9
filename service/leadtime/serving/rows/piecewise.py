"""Reads a large JSON table a piece at a time: by the matrix reader where it can, else by the schema."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import orjson

from leadtime.errors import TooLarge
from leadtime.serving.rows.matrix import read_matrix
from leadtime.serving.rows.records import as_lists
from leadtime.serving.rows.schema import Cells, PredictSchema
from leadtime.tables.json_pieces import PIECE_BYTES, Pieces, as_array, cut, is_run_of_rows
from leadtime_models.errors import InputError

JsonTable = dict[str, Any]


class _NeedsTheWhole(Exception):
    """Says nothing of whether the body is valid."""


def read_in_pieces(
    body: bytes, schema: PredictSchema, parse: Callable[[bytes], Any], piece_bytes: int = PIECE_BYTES
) -> Cells | None:
    """`parse` gives the JSON table in a body. None means that the body must be read whole."""
    schema.limits.check_size("max_json_bytes", len(body), "The JSON's size in bytes")
    pieces = cut(body, piece_bytes)
    table = _envelope(pieces, parse) if pieces else None
    if pieces is None or table is None:
        return None
    try:
        parts = list(_parts(pieces, table, schema))
    except _NeedsTheWhole:
        return None
    except (InputError, TooLarge):
        if all(map(is_run_of_rows, pieces.rows)):  # or else the fault may lie in how the body was cut
            raise
        return None
    others = [list(chain(*columns)) for columns in zip(*(part.others for part in parts), strict=True)]
    return Cells(np.concatenate([part.numbers for part in parts]), others)


def _envelope(pieces: Pieces, parse: Callable[[bytes], Any]) -> JsonTable | None:
    """The table with only its last rows, if it was the table's rows that were cut."""
    with suppress(InputError):
        table = parse(pieces.envelope)
        rows = table.get("data") if type(table) is dict else None
        if type(rows) is list and len(rows) > 1 and rows[0] == pieces.marker:
            return {**table, "data": rows[1:]}
    return None


def _parts(pieces: Pieces, table: JsonTable, schema: PredictSchema) -> Iterator[Cells]:
    count = 0
    for piece in pieces.rows:
        part = _read_piece(as_array(piece), table, schema, count)
        count += len(part.numbers)
        schema.limits.check_shape(count, len(schema.features))
        yield part
    yield _validated(table["data"], table, schema, count)


def _read_piece(piece: bytes, table: JsonTable, schema: PredictSchema, first_row: int) -> Cells:
    if cells := _by_matrix(piece, table.get("columns"), schema):
        return cells
    try:
        rows = orjson.loads(piece)
    except orjson.JSONDecodeError:
        raise _NeedsTheWhole from None
    return _validated(rows, table, schema, first_row)


def _by_matrix(piece: bytes, columns: Any, schema: PredictSchema) -> Cells | None:
    if piece.startswith(b"[{"):
        rewritten = as_lists(piece) if columns is None else None
        if rewritten is None or not set(schema.names) <= set(rewritten[1]):
            return None
        piece, columns = rewritten
    elif columns is not None and type(columns) is not list:
        return None
    places = schema.places(columns)
    return read_matrix(piece, len(columns or places), places, schema)


def _validated(rows: list[Any], table: JsonTable, schema: PredictSchema, first_row: int) -> Cells:
    if type(rows[0]) is dict and not _has_every_name(rows, schema.names):
        raise _NeedsTheWhole  # a column that these records lack, or spell loosely, may be in others
    return schema.split(schema.validate(table | {"data": rows}, first_row))


def _has_every_name(records: list[Any], names: Sequence[str]) -> bool:
    absent = set(names)
    for record in records:
        absent.difference_update(record if type(record) is dict else ())
        if not absent:
            return True
    return False
