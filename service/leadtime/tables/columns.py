"""From a table as its format holds it to a typed table, the same whatever the format was."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from leadtime.errors import TooLarge
from leadtime.limits import Limits
from leadtime.tables.cells import native
from leadtime.tables.cells.distinct import Cells, some
from leadtime.tables.cells.faults import Ambiguous, BadCells
from leadtime.tables.cells.marks import Marks
from leadtime.tables.cells.numbers import plain_integers
from leadtime.tables.cells.text_column import TextColumn
from leadtime.tables.cells.words import NOT_BOOLEAN
from leadtime.tables.expected import name_key
from leadtime.tables.names import name_columns
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import RawTable, ReadTable, shown
from leadtime_models.data.types import column_type, labels
from leadtime_models.errors import InputError
from leadtime_models.notices import Notice

_MOST_WARNINGS = 20


@dataclass
class _Typed:
    column: pa.ChunkedArray
    habit: dict[str, Any] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)


def type_table(raw: RawTable, options: ReadOptions, limits: Limits) -> ReadTable:
    limits.check_shape(raw.rows, len(raw.names))
    if raw.rows == 0 or not raw.names:
        raise InputError("The table has no rows. Send a header and at least one row of data.")
    raw = name_columns(raw, options, limits)
    reader = _ColumnReader(raw, options, limits)
    first_pass = [reader.read(place) for place in range(len(raw.names))]
    reader.marks.all_columns_seen = True
    typed = [
        found or reader.read(place) or _Typed(raw.columns[place]) for place, found in enumerate(first_pass)
    ]
    habits = {
        "delimiter": raw.delimiter,
        "decimal": next(iter(seen)) if len(seen := reader.marks.decimals_seen) == 1 else None,
        "missing": options.missing,
        "columns": {name_key(name): found.habit for name, found in zip(raw.names, typed, strict=True)},
    }
    warnings = [*raw.warnings, *(warning for found in typed for warning in found.warnings)]
    return ReadTable(
        pa.table([found.column for found in typed], raw.names), warnings[:_MOST_WARNINGS], habits
    )


class _ColumnReader:
    def __init__(self, raw: RawTable, options: ReadOptions, limits: Limits) -> None:
        self.raw, self.options, self.limits = raw, options, limits
        self.missing = options.missing
        self.for_table_model = bool(options.expected.positional) and not self.missing
        self.number_types = (pa.float64(), pa.float32())
        self.marks = Marks(
            options, raw.delimiter, raw.pointed, {"point"} if raw.shows_decimal_point else set()
        )

    def read(self, place: int) -> _Typed | None:
        """None for a column that nothing will use, or that must wait for the others to settle its format."""
        name, column = self.raw.names[place], self.raw.columns[place]
        if self.options.expected.ignore_others and self.options.role(name) is None:
            return None
        if self.for_table_model and column.type in self.number_types and self.options.role(name) == "number":
            return _Typed(column)  # the model checks for NaN and infinity as it encodes
        simple = native.simplified(column)
        if simple is None:
            raise InputError(
                f"Column {shown(name)} has the type {shown(str(column.type))}, which is not a number, "
                "a boolean, text or a time in a known zone. Convert it, or leave it out.",
                (name,),
            )
        typed = self._from_text(name, simple) if native.is_text(simple.type) else _Typed(simple)
        if typed is None:
            return None
        try:
            typed.column = self._finish(name, typed.column)
        except BadCells as fault:
            row = pc.index(fault.mask, True).as_py()
            raise self._refusal(name, row, simple.slice(row, 1).cast(pa.string())[0].as_py(), fault) from None
        typed.habit["type"] = column_type(typed.column.type)
        if pa.types.is_timestamp(typed.column.type):
            typed.habit["clock"] = True
        if pa.types.is_time(typed.column.type):
            typed.habit["time_of_day"] = True
        return typed

    def _from_text(self, name: str, column: pa.ChunkedArray) -> _Typed | None:
        role, in_file = self.options.role(name), self.raw.delimiter is not None or name in self.raw.mixed
        if in_file and role in (None, "number", "order") and pa.types.is_string(column.type):
            integers = plain_integers(column)  # too many different ones for a dictionary to pay
            if integers is not None:
                return _Typed(integers)
        cells = Cells.of(column)
        self._check_lengths(name, cells)
        trained = self.options.expected.habit(name)
        text = TextColumn(name, cells, role, self.missing, trained, self.marks, quoted_on_purpose=not in_file)
        try:
            return _Typed(text.read(), text.habit, text.warnings)
        except BadCells as fault:
            if isinstance(fault, Ambiguous) and not self.marks.all_columns_seen:
                return None
            raise self._refusal(name, *cells.first(fault.mask), fault) from None

    def _finish(self, name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
        role, kind = self.options.role(name), column_type(column.type)
        if kind == "number":
            column = native.clean_numbers(column, self.missing)
            if role in ("time", "order") or (role is None and pa.types.is_integer(column.type)):
                column = native.numbers_as_times(name, column, role) or column
        if column_type(column.type) == "time":
            column = native.clean_times(
                column, keep_clock=self.options.expected.habit(name).get("clock", False)
            )
        if role == "category" and kind != "category":
            return Cells.of(pa.chunked_array([labels(column)])).as_categories()
        if (role, kind) in (("number", "time"), ("time", "boolean")):
            raise BadCells(column.is_valid(), f"is not a {role}. Correct the column")
        if role == "boolean" and kind == "number":
            neither = pc.and_(pc.not_equal(column, 0), pc.not_equal(column, 1))
            if some(neither):
                raise BadCells(neither, NOT_BOOLEAN)
        if role == "number" and kind == "boolean":
            return column.cast(pa.int64())
        if role is None and column.null_count == len(column):
            return pa.chunked_array([pa.nulls(len(column), pa.float64())])
        return column

    def _check_lengths(self, name: str, cells: Cells) -> None:
        lengths = pc.utf8_length(cells.values)
        if 4 * (pc.max(lengths).as_py() or 0) * self.raw.rows > self.limits.max_body_bytes:
            written_out = pc.sum(cells.spread(pc.binary_length(cells.values))).as_py()
            self.limits.check_size(
                "max_body_bytes", written_out, f"The decompressed size of column {shown(name)}"
            )
        too_long = pc.greater(lengths, self.limits.max_cell_length)
        if some(too_long):
            row, cell = cells.first(too_long)
            subject = f"The length of the cell in column {shown(name)}, {self.raw.locate(row)},"
            raise TooLarge(self.limits.excess("max_cell_length", len(cell), subject) or subject)

    def _refusal(self, name: str, row: int, cell: str | None, fault: BadCells) -> InputError:
        message = f"Column {shown(name)}, {self.raw.locate(row)}, holds {shown(cell or '')}, "
        message += f"which {fault.complaint}."
        if isinstance(fault, Ambiguous):
            return InputError(message, ("query", fault.option))
        if self.options.role(name) is None:
            message += f" If the column holds labels, add type={name[:60]}:category."
        return InputError(message, (name, row))
