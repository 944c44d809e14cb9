"""From a request's body to the rows that a version's model takes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from leadtime.limits import Limits
from leadtime.serving.rows.piecewise import read_in_pieces
from leadtime.serving.rows.plain_csv import plain_header, read_plain_csv
from leadtime.serving.rows.schema import Cells, PredictSchema
from leadtime.tables import reading
from leadtime.tables.expected import expected_by_model
from leadtime.tables.json_tables import read_json_table
from leadtime.tables.json_text import parse_json
from leadtime.tables.names import INDEX
from leadtime.tables.options import ReadOptions, ReadQuery
from leadtime_models import RawRows, TableModel
from leadtime_models.data.rows import to_numbers
from leadtime_models.data.types import Feature, label
from leadtime_models.notices import Notice

Unwrap = Callable[[Any], Any]  # from a parsed body to the JSON table in it

_WORTH_CUTTING_BYTES = 8 * 1024
_CSV = "text/csv"


def _as_it_is(document: Any) -> Any:
    return document


class RowReader:
    """Made once for each loaded version. Safe to use from several threads."""

    def __init__(self, model: TableModel, limits: Limits) -> None:
        self.features = features = model.features
        self.schema = PredictSchema(features, limits)
        self.options = ReadOptions(expected=expected_by_model(model))
        self.only_numbers = all(feature.type == "number" for feature in features)
        self._limits = limits
        self._others = [feature for feature in features if feature.type in ("category", "time")]
        numeric = [feature for feature in features if feature.type != "category"]
        self._time_places = [place for place, feature in enumerate(numeric) if feature.type == "time"]
        self._takes_index = Feature(INDEX, "time") in features
        # What the training file's reader took for an empty cell is one here too.
        self._missing_numbers = _numbers_among(self.options.missing)
        self._missing_labels = {
            name: {None, "", *self.options.missing, *self.options.expected.habit(name).get("missing", ())}
            for name, _ in self._others
        }

    def is_text(self, body: bytes, media_type: str) -> bool:
        """Whether the body is surely JSON or CSV, so that its length tells how long reading it takes."""
        if reading.holds_json(body, media_type):
            return True
        return media_type == _CSV and plain_header(body, self.schema) is not None

    def read_body(
        self, body: bytes, media_type: str, query: ReadQuery | None = None, unwrap: Unwrap = _as_it_is
    ) -> tuple[RawRows | pa.Table, list[Notice]]:
        """JSON or a file, and the warnings from reading it."""
        body = reading.decompressed(body, self._limits)
        options = replace(self.options, query=query) if query and query.model_fields_set else self.options
        if not reading.holds_json(body, media_type):
            plain = options is self.options and self._takes_plain_csv(media_type)
            if plain and (cells := read_plain_csv(body, self.schema)):
                return self.to_rows(cells), []
            read = reading.read_table(body, media_type, options, self._limits)
        elif options is not self.options:
            rows = self.schema.validate(self._table_in(body, unwrap))
            table = {"columns": self.schema.names, "data": list(map(list, rows))}
            read = read_json_table(table, options, self._limits)
        else:
            return self.to_rows(self._cells(body, unwrap)), []
        return read.table, read.warnings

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

    def _takes_plain_csv(self, media_type: str) -> bool:
        has_points = self.options.expected.habits.get("decimal") != "comma"
        return media_type == _CSV and self.only_numbers and has_points

    def _cells(self, body: bytes, unwrap: Unwrap) -> Cells:
        if len(body) > _WORTH_CUTTING_BYTES and not self._takes_index:
            parse = partial(self._table_in, unwrap=unwrap)
            if cells := read_in_pieces(body, self.schema, parse):
                return cells
        return self.schema.split(self.schema.validate(self._table_in(body, unwrap)))

    def _table_in(self, body: bytes, unwrap: Unwrap) -> Any:
        table = unwrap(parse_json(body, self._limits))
        return _with_index_column(table) if self._takes_index and type(table) is dict else table


def _labels(column: Sequence[Any], missing: set[str | None]) -> list[str | None]:
    spelt = [cell if type(cell) is str or cell is None else label(cell) for cell in column]
    return spelt if missing.isdisjoint(spelt) else [None if cell in missing else cell for cell in spelt]


def _numbers_among(spellings: Sequence[str]) -> list[float]:
    numbers = []
    for spelling in spellings:
        with suppress(ValueError):
            number = float(spelling.replace(",", "."))
            numbers += [number, *pa.array([number], pa.float32()).to_pylist()]  # as an FP32 tensor holds it
    return numbers


def _with_index_column(table: dict[str, Any]) -> dict[str, Any]:
    """For a version that was trained on a pandas index of dates, as a feature."""
    index, columns, rows = table.get("index"), table.get("columns"), table.get("data")
    if not (isinstance(index, list) and isinstance(columns, list) and isinstance(rows, list)):
        return table
    if len(index) != len(rows) or INDEX in columns:
        return table
    dated = [[time, *row] if type(row) is list else row for time, row in zip(index, rows, strict=True)]
    return table | {"columns": [INDEX, *columns], "data": dated}
