"""From a request's body to the rows that a version's model takes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from numpy.typing import NDArray

from leadtime.limits import Limits
from leadtime.serving.rows.matrix import Cells, read_matrix
from leadtime.serving.rows.pieces import PIECE_BYTES, Pieces, cut
from leadtime.serving.rows.schema import PredictSchema, Row, picker
from leadtime.tables import reading
from leadtime.tables.expected import expected_by_model
from leadtime.tables.json_tables import parse_json, read_json_table
from leadtime.tables.names import INDEX
from leadtime.tables.options import ReadOptions, ReadQuery
from leadtime_models import RawRows, TableModel
from leadtime_models.columns.rows import to_numbers
from leadtime_models.columns.types import Feature, label
from leadtime_models.errors import InputError
from leadtime_models.notices import Notice

Unwrap = Callable[[Any], Any]  # from a parsed body to the JSON table in it

_WORTH_CUTTING_BYTES = 8 * 1024


def _as_it_is(document: Any) -> Any:
    return document


class RowReader:
    """Made once for each loaded version. Safe to use from several threads."""

    def __init__(self, model: TableModel, limits: Limits) -> None:
        self.features = features = model.features
        self.schema = PredictSchema(features, limits.max_cell_length)
        self.options = ReadOptions(expected=expected_by_model(model))
        self.only_numbers = all(feature.type == "number" for feature in features)
        self._limits = limits
        self._others = [feature for feature in features if feature.type in ("category", "time")]
        self._other_places = [features.index(feature) for feature in self._others]
        self._pick_numbers = picker([p for p, f in enumerate(features) if f.type in ("number", "boolean")])
        numeric = [feature for feature in features if feature.type != "category"]
        self._time_places = [place for place, feature in enumerate(numeric) if feature.type == "time"]
        self._takes_index = Feature(INDEX, "time") in features
        # What the training file's reader took for an empty cell is one here too.
        self._missing_numbers = _numbers_among(self.options.missing)
        self._missing_labels = {
            name: {None, "", *self.options.missing, *self.options.expected.habit(name).get("missing", ())}
            for name, _ in self._others
        }

    def read_body(
        self, body: bytes, media_type: str, query: ReadQuery | None = None, unwrap: Unwrap = _as_it_is
    ) -> tuple[RawRows | pa.Table, list[Notice]]:
        """JSON or a file, and the warnings from reading it."""
        body = reading.decompressed(body, self._limits)
        options = replace(self.options, query=query) if query and query.model_fields_set else self.options
        if not reading.holds_json(body, media_type):
            read = reading.read_table(body, media_type, options, self._limits)
        elif options is not self.options:
            table = {"columns": self.schema.names, "data": list(map(list, self._validated(body, unwrap)))}
            read = read_json_table(table, options, self._limits)
        else:
            cells = self.read_in_pieces(body, unwrap) if len(body) > _WORTH_CUTTING_BYTES else None
            return self.to_rows(cells or self.read_whole(body, unwrap)), []
        return read.table, read.warnings

    def read_whole(self, body: bytes, unwrap: Unwrap = _as_it_is) -> Cells:
        return self._split(self._validated(body, unwrap))

    def read_in_pieces(
        self, body: bytes, unwrap: Unwrap = _as_it_is, size: int = PIECE_BYTES
    ) -> Cells | None:
        """None if the body cannot be read this way, which says nothing of whether it is valid."""
        self._limits.check_size("max_json_bytes", len(body), "The JSON's size in bytes")
        pieces = None if self._takes_index else cut(body, size)
        table = self._envelope(pieces, unwrap) if pieces else None
        if pieces is None or table is None:
            return None
        last_row, parts, count = table["data"][1:], [], 0
        for piece in pieces.rows:
            part = self._read_piece(b"[%b]" % piece, table, count)
            if part is None:
                return None
            parts.append(part)
            count += len(part.numbers)
            self._limits.check_shape(count + len(last_row), len(self.features))
        last = self._validate_piece(last_row, table, count)
        return _joined([*parts, last]) if last else None

    def to_rows(self, cells: Cells) -> RawRows:
        numbers, categories, times = cells.numbers, [], []
        if self._missing_numbers:
            numbers = np.where(np.isin(numbers, self._missing_numbers), np.nan, numbers)
        for (name, kind), column in zip(self._others, cells.others, strict=True):
            if kind == "time":
                times.append(self.typed_numbers(Feature(name, kind), column))
            else:
                categories.append(_labels(column, self._missing_labels[name]))
        for place, seconds in zip(self._time_places, times, strict=True):
            numbers = np.insert(numbers, place, seconds, axis=1)
        return RawRows(numbers, categories)

    def typed_numbers(self, feature: Feature, column: Sequence[Any]) -> NDArray[np.float64]:
        """A column of text or times, read as that column of the training file was."""
        table = {"columns": [feature.name], "data": [[cell] for cell in column]}
        typed = read_json_table(table, self.options, self._limits).table
        return np.asarray(to_numbers(typed.column(0), *feature), np.float64)

    def _validated(self, body: bytes, unwrap: Unwrap) -> list[Row]:
        table = unwrap(parse_json(body, self._limits))
        if type(table) is dict and type(rows := table.get("data")) is list:
            self._limits.check_shape(len(rows), len(self.features))
            if self._takes_index:
                table = _with_index_column(table)
        return self.schema.validate(table)

    def _split(self, rows: list[Row]) -> Cells:
        numbers = list(map(self._pick_numbers, rows)) if self._others else rows
        return Cells(np.array(numbers, np.float64), [[row[p] for row in rows] for p in self._other_places])

    def _envelope(self, pieces: Pieces, unwrap: Unwrap) -> dict[str, Any] | None:
        with suppress(InputError):
            table = unwrap(parse_json(pieces.envelope, self._limits))
            rows = table.get("data") if type(table) is dict else None
            if type(rows) is list and len(rows) > 1 and rows[0] == pieces.marker:
                return dict(table)
        return None

    def _read_piece(self, piece: bytes, table: dict[str, Any], first_row: int) -> Cells | None:
        columns = table.get("columns")
        if type(table["data"][1]) is list and (columns is None or type(columns) is list):
            places = self.schema.places(columns)
            width = len(columns or places)
            if cells := read_matrix(piece, width, places, self.features, self.schema.longest_text):
                return cells
        try:
            return self._validate_piece(orjson.loads(piece), table, first_row)
        except orjson.JSONDecodeError:
            return None

    def _validate_piece(self, rows: list[Any], table: dict[str, Any], first_row: int) -> Cells | None:
        # A column that these records lack or spell loosely may be in others, so only the whole can tell.
        if type(rows[0]) is dict and not self._has_every_name(rows):
            return None
        return self._split(self.schema.validate(table | {"data": rows}, first_row))

    def _has_every_name(self, records: list[Any]) -> bool:
        absent = set(self.schema.names)
        for record in records:
            absent.difference_update(record if type(record) is dict else ())
            if not absent:
                return True
        return False


def _joined(parts: list[Cells]) -> Cells:
    columns = zip(*(part.others for part in parts), strict=True)
    return Cells(np.concatenate([part.numbers for part in parts]), [list(chain(*each)) for each in columns])


def _labels(column: Sequence[Any], missing: set[str | None]) -> list[str | None]:
    spelt = [cell if type(cell) is str or cell is None else label(cell) for cell in column]
    return spelt if missing.isdisjoint(spelt) else [None if cell in missing else cell for cell in spelt]


def _numbers_among(spellings: Sequence[str]) -> list[float]:
    numbers = []
    for spelling in spellings:
        with suppress(ValueError):
            numbers.append(float(spelling.replace(",", ".")))
    return numbers


def _with_index_column(table: dict[str, Any]) -> dict[str, Any]:
    """For a version that was trained on a pandas index of dates, as a feature."""
    index, columns, rows = table.get("index"), table.get("columns"), table["data"]
    if type(index) is not list or len(index) != len(rows) or type(columns) is not list or INDEX in columns:
        return table
    dated = [[time, *row] if type(row) is list else row for time, row in zip(index, rows, strict=True)]
    return table | {"columns": [INDEX, *columns], "data": dated}
