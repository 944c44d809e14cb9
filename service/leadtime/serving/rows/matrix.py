"""Reads a run of JSON rows straight into a matrix, with no Python object for each number.

simdjson can do that only for numbers, so each string, null and boolean is first swapped for a number
too large for any real cell. This is a short cut and no judge: it gives None for anything that it is
not sure of, and the version's schema then decides.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
import simdjson
from numpy.typing import NDArray

from leadtime.serving.rows.schema import Cells, PredictSchema
from leadtime.tables.json_pieces import REFUSALS

LARGEST_EXACT_INTEGER = 2**53

_SMALLEST_STAND_IN = 1e300
_TEXT, _NULL, _TRUE, _FALSE = 1e301, 2e301, 3e301, 4e301
_WORDS = ((b"null", b" 2e301 "), (b"true", b" 3e301 "), (b"false", b" 4e301 "))  # spaces keep `-null` invalid


def read_matrix(rows: bytes, width: int, places: Sequence[int], schema: PredictSchema) -> Cells | None:
    """`rows` is a JSON array of rows of `width` cells, and `places` says where each feature is in a row."""
    try:
        numeric, texts, stand_ins = _only_numbers(rows)
        grid = read_grid(numeric, width)
    except REFUSALS:
        return None
    swapped = grid >= _SMALLEST_STAND_IN
    if (
        np.count_nonzero(swapped) != stand_ins
        or max(map(len, texts), default=0) > schema.limits.max_cell_length
    ):
        return None
    kinds = [(place, feature.type) for place, feature in zip(places, schema.features, strict=True)]
    numbers = _numbers(grid, [kind for kind in kinds if kind[1] in ("number", "boolean")], stand_ins > 0)
    text_cells = np.flatnonzero(grid == _TEXT) if texts else np.empty(0, np.intp)
    others = [_ids(grid, place, texts, text_cells) for place, kind in kinds if kind in ("category", "time")]
    if numbers is None or None in others:
        return None
    return Cells(numbers, [column for column in others if column is not None])


def _only_numbers(rows: bytes) -> tuple[bytes, list[str], int]:
    """The rows with stand-ins, the strings that were taken out, and the count of stand-ins."""
    texts: list[str] = []
    if b'"' in rows:
        parts = rows.split(b'"')
        if len(parts) % 2 == 0 or (b"\\" in rows and any(part.endswith(b"\\") for part in parts)):
            raise ValueError("a quote may be escaped")
        texts = orjson.loads(b'["%b"]' % b'","'.join(parts[1::2]))
        rows = b" 1e301 ".join(parts[::2])
    stand_ins = len(texts)
    for word, number in _WORDS:
        if word[:1] in rows:  # looking for one byte is far quicker than looking for a word
            parts = rows.split(word)
            rows, stand_ins = number.join(parts), stand_ins + len(parts) - 1
    return rows, texts, stand_ins


def read_grid(numeric: bytes, width: int | None = None) -> NDArray[np.float64]:
    """Rows of `width` numbers, or as many as the first has. Anything else raises one of REFUSALS."""
    # `as_buffer` flattens whatever nesting it finds, so the shape is checked here.
    parsed: Any = simdjson.Parser().parse(numeric)
    lists = np.count_nonzero(np.frombuffer(numeric, np.uint8) == ord("["))
    width = width or len(parsed[0])
    if not width or set(map(len, parsed)) != {width} or lists != len(parsed) + 1:
        raise ValueError("the rows are ragged or nested")
    return np.frombuffer(parsed.as_buffer(of_type="d"), np.float64).reshape(-1, width)


def _numbers(
    grid: NDArray[np.float64], kinds: Sequence[tuple[int, str]], has_stand_ins: bool
) -> NDArray[np.float64] | None:
    places = [place for place, _ in kinds]
    as_it_is = not has_stand_ins and places == list(range(grid.shape[1]))
    numbers = grid if as_it_is and grid.flags.writeable else grid.take(np.array(places, np.intp), axis=1)
    for column in (numbers[:, index] for index, (_, kind) in enumerate(kinds) if kind == "boolean"):
        column[column == _TRUE], column[column == _FALSE] = 1, 0
        if not ((column == 0) | (column == 1) | (column == _NULL)).all():
            return None
    if has_stand_ins:
        numbers[numbers == _NULL] = np.nan
        if (numbers >= _SMALLEST_STAND_IN).any():
            return None
    return numbers


def _ids(
    grid: NDArray[np.float64], place: int, texts: list[str], text_cells: NDArray[np.intp]
) -> list[Any] | None:
    """A column of strings, whole numbers and nulls."""
    column = grid[:, place]
    is_text = column == _TEXT
    is_whole = (np.abs(column) < LARGEST_EXACT_INTEGER) & (column == np.floor(column))
    if not (is_text | is_whole | (column == _NULL)).all():
        return None
    values = np.full(len(column), None, object)
    values[is_whole] = column[is_whole].astype(np.int64)
    values[is_text] = [texts[index] for index in np.flatnonzero(text_cells % grid.shape[1] == place).tolist()]
    cells: list[Any] = values.tolist()
    return cells
