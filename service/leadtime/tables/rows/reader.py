"""From a request's body to the rows that a version's model takes."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from leadtime.limits import Limits
from leadtime.tables import reading
from leadtime.tables.cells.numbers import PLAIN_DECIMAL
from leadtime.tables.expected import expected_by_model
from leadtime.tables.json_arrays import LongRows
from leadtime.tables.json_tables import read_json_table
from leadtime.tables.json_text import parse_json
from leadtime.tables.options import ReadOptions, ReadQuery
from leadtime.tables.raw import INDEX
from leadtime.tables.rows.schema import FeatureCells, PredictSchema, Row
from leadtime_models import RawRows, TableModel
from leadtime_models.data.rows import to_numbers
from leadtime_models.data.types import Feature, label
from leadtime_models.notices import Notice

Unwrap = Callable[[Any], Any]  # from a parsed body to the JSON table in it

_ONE_CSV_ROW = re.compile(rf"([^\r\n]+)\r?\n({PLAIN_DECIMAL}(?:,{PLAIN_DECIMAL})*)[\r\n]*".encode())
_SPELT = {str, type(None)}
_LONGEST_ROW_BYTES = 32 * 1024


def _as_it_is(document: Any) -> Any:
    return document


class RowReader:
    """Made once for each loaded version. Safe to use from several threads."""

    def __init__(self, model: TableModel, limits: Limits) -> None:
        self.features = features = model.features
        self.schema = PredictSchema(features, limits)
        self.options = ReadOptions(expected=expected_by_model(model))
        self.only_numbers = all(feature.type == "number" for feature in features)
        self._takes_plain_numbers = (
            self.only_numbers and self.options.expected.conventions.get("decimal") != "comma"
        )
        self._limits = limits
        self._others = [feature for feature in features if feature.type in ("category", "time")]
        numeric = [feature for feature in features if feature.type != "category"]
        self._time_places = [place for place, feature in enumerate(numeric) if feature.type == "time"]
        self._takes_index = Feature(INDEX, "time") in features
        # What the training file's reader took for an empty cell is one here too.
        self._missing_numbers = _numbers_among(self.options.missing)
        self._missing_labels = {
            name: {
                None,
                "",
                *self.options.missing,
                *self.options.expected.convention(name).get("missing", ()),
            }
            for name, _ in self._others
        }

    def is_text(self, body: bytes, media_type: str) -> bool:
        """Whether the body's length tells how long reading it takes."""
        return reading.holds_json(body, media_type) or self._one_csv_row(body, media_type) is not None

    def read_body(
        self, body: bytes, media_type: str, query: ReadQuery | None = None, unwrap: Unwrap = _as_it_is
    ) -> tuple[RawRows | pa.Table, list[Notice]]:
        """JSON or a file, and the warnings from reading it."""
        body = reading.decompressed(body, self._limits)
        options = replace(self.options, query=query) if query and query.model_fields_set else self.options
        if not reading.holds_json(body, media_type):
            if options is self.options and (row := self._one_csv_row(body, media_type)):
                return self.to_rows(self.schema.split(self.schema.validate(row))), []
            read = reading.read_table(body, media_type, options, self._limits)
        elif options is not self.options:
            batches = self._validated(unwrap(parse_json(body, self._limits)))
            table = {"columns": self.schema.names, "data": [list(row) for rows in batches for row in rows]}
            read = read_json_table(table, options, self._limits)
        else:
            return self.to_rows(self._cells(body, unwrap)), []
        return read.table, read.warnings

    def to_rows(self, cells: FeatureCells) -> RawRows:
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

    def _one_csv_row(self, body: bytes, media_type: str) -> dict[str, Any] | None:
        """Just the features, as plain numbers. Arrow takes longer to start than such a prediction takes."""
        if media_type != "text/csv" or not self._takes_plain_numbers or len(body) > _LONGEST_ROW_BYTES:
            return None
        found = _ONE_CSV_ROW.fullmatch(body)
        names, cells = (
            (line.decode(errors="replace").split(",") for line in found.groups()) if found else ([], [])
        )
        is_whole = len(cells) == len(names) and sorted(names) == sorted(self.schema.names)
        return {"columns": names, "data": [list(map(float, cells))]} if is_whole else None

    def _cells(self, body: bytes, unwrap: Unwrap) -> FeatureCells:
        table = unwrap(parse_json(body, self._limits, numbers=self.only_numbers))
        if type(table) is dict and isinstance(matrix := table.get("data"), np.ndarray):
            self.schema.validate(table | {"data": matrix[:1].tolist()})  # every row is like the first
            self._limits.check_shape(len(matrix), len(self.features))
            return FeatureCells(matrix.take(self.schema.places(table.get("columns")), axis=1), [])
        parts = [self.schema.split(rows) for rows in self._validated(table)]
        if len(parts) == 1:
            return parts[0]
        others = [list(chain(*columns)) for columns in zip(*(part.others for part in parts), strict=True)]
        return FeatureCells(np.concatenate([part.numbers for part in parts]), others)

    def _validated(self, table: Any) -> Iterator[list[Row]]:
        """The table's rows, a batch at a time."""
        if type(table) is not dict or not isinstance(long := table.get("data"), LongRows):
            yield self.schema.validate(_with_index_column(table) if self._takes_index else table)
            return
        count, keys = 0, dict[str, None]()
        for rows in long.batches():
            if type(rows[0]) is dict and not set(self.schema.names) <= _keys(rows).keys():
                keys = keys or _keys(chain.from_iterable(long.batches()))  # other records may have the column
                rows[0] = keys | rows[0]
            batch = table | {"data": rows}
            yield self.schema.validate(
                _with_index_column(batch, count) if self._takes_index else batch, count
            )
            count += len(rows)


def _keys(records: Iterable[Any]) -> dict[str, None]:
    return dict.fromkeys(chain.from_iterable(record for record in records if type(record) is dict))


def _labels(column: Sequence[Any], missing: set[str | None]) -> list[str | None]:
    spelt = list(column)
    if not set(map(type, spelt)) <= _SPELT:
        spelt = [cell if type(cell) in _SPELT else label(cell) for cell in spelt]
    return spelt if missing.isdisjoint(spelt) else [None if cell in missing else cell for cell in spelt]


def _numbers_among(spellings: Sequence[str]) -> list[float]:
    numbers = []
    for spelling in spellings:
        with suppress(ValueError):
            number = float(spelling.replace(",", "."))
            numbers += [number, *pa.array([number], pa.float32()).to_pylist()]  # as an FP32 tensor holds it
    return numbers


def _with_index_column(table: Any, first_row: int | None = None) -> Any:
    """For a version that was trained on a pandas index of dates, as a feature. `first_row` is given where
    the table holds one batch of its rows."""
    if type(table) is not dict:
        return table
    index, columns, rows = table.get("index"), table.get("columns"), table.get("data")
    if not (isinstance(index, list) and isinstance(columns, list) and isinstance(rows, list)):
        return table
    index = index if first_row is None else index[first_row : first_row + len(rows)]
    if len(index) != len(rows) or INDEX in columns:
        return table
    dated = [[time, *row] if type(row) is list else row for time, row in zip(index, rows, strict=True)]
    return table | {"columns": [INDEX, *columns], "data": dated}
