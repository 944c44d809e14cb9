"""Gives each column of a table its type, the same whatever the format was."""

import math
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from leadtime.budget import reserve
from leadtime.errors import TooLarge
from leadtime.limits import Limits
from leadtime.tables.cells import native, times
from leadtime.tables.cells.distinct import Cells, count, some
from leadtime.tables.cells.faults import MOST_SPELLINGS, Ambiguous, BadCells, BadColumn
from leadtime.tables.cells.marks import Marks
from leadtime.tables.cells.numbers import plain_integers
from leadtime.tables.cells.text_column import TextColumn
from leadtime.tables.cells.words import NOT_BOOLEAN
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import UNSAVED_FORMULA, UNSAVED_FORMULA_MEND, RawTable, shown
from leadtime_models.data.types import column_type, labels
from leadtime_models.errors import InputError
from leadtime_models.notices import Notice

_FLOATS = (pa.float64(), pa.float32())
_LONG_CELL = 256
_SPELLING_BYTES = 120  # while a spelling is taken apart


@dataclass
class TypedColumn:
    values: pa.ChunkedArray
    convention: dict[str, Any] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)


class ColumnReader:
    def __init__(self, raw: RawTable, options: ReadOptions, limits: Limits) -> None:
        self.raw, self.options, self.limits = raw, options, limits
        self.missing = options.missing
        self.for_table_model = bool(options.expected.positional) and not self.missing
        self.marks = Marks(
            options, raw.delimiter, raw.pointed, {"point"} if raw.shows_decimal_point else set()
        )
        self._long_text_bytes = self._most_spellings = 0

    def read_all(self) -> list[TypedColumn | BadColumn | InputError]:
        """Each column, or why it cannot be read."""
        first_pass = [self._attempt(place) for place in range(len(self.raw.names))]
        self.marks.all_columns_seen = True
        return [
            found or self._attempt(place) or TypedColumn(self.raw.columns[place])
            for place, found in enumerate(first_pass)
        ]

    def _attempt(self, place: int) -> TypedColumn | BadColumn | InputError | None:
        try:
            return self._read(self.raw.names[place], self.raw.columns[place])
        except (BadColumn, InputError) as fault:
            return fault.with_traceback(None)

    def _read(self, name: str, column: pa.ChunkedArray) -> TypedColumn | None:
        """None for a column that nothing will use, or that must wait for the others to settle its format."""
        role = self.options.role(name)
        if self.options.expected.ignore_others and role is None:
            return None
        is_feature = self.for_table_model and role == "number" and column.type in _FLOATS
        if is_feature and (self.raw.first_row == 1 or math.isfinite(pc.sum(column).as_py() or 0)):
            return TypedColumn(column)  # the model checks for NaN and infinity as it encodes
        simple = native.simplified(column)
        if simple is None:
            raise InputError(
                f"Column {shown(name)} has the type {shown(str(column.type))}, which is not a number, "
                "a boolean, text or a time in a known zone. Convert it, or leave it out.",
                (name,),
            )
        if role is None and pa.types.is_dictionary(column.type) and column_type(simple.type) == "number":
            return TypedColumn(_as_categories(simple), {"type": "category"})
        typed = self._from_text(name, simple) if native.is_text(simple.type) else TypedColumn(simple)
        if typed is None:
            return None
        try:
            typed.values = self._finish(name, typed.values)
        except BadCells as fault:
            raise self._bad_column(name, fault, fault.mask, simple) from None
        typed.convention["type"] = column_type(typed.values.type)
        if pa.types.is_timestamp(typed.values.type):
            typed.convention["clock"] = True
        if pa.types.is_time(typed.values.type):
            typed.convention["time_of_day"] = True
        return typed

    def _from_text(self, name: str, column: pa.ChunkedArray) -> TypedColumn | None:
        role, in_file = self.options.role(name), self.raw.delimiter is not None or name in self.raw.mixed
        if in_file and role in (None, "number", "order") and pa.types.is_string(column.type):
            integers = plain_integers(column)  # too many different ones for a dictionary to pay
            if integers is not None:
                return TypedColumn(integers)
        cells = Cells.of(column)
        self._check_size(name, cells)
        text = TextColumn(name, cells, role, self.options, self.marks, quoted_on_purpose=not in_file)
        try:
            if self.raw.serial_epoch and some(unsaved := pc.equal(cells.values, UNSAVED_FORMULA)):
                raise BadCells(unsaved, f"is {UNSAVED_FORMULA_MEND}", may_be_labels=False)
            return TypedColumn(text.read(), text.convention, text.warnings)
        except BadCells as fault:
            if isinstance(fault, Ambiguous) and not self.marks.all_columns_seen:
                return None
            raise self._bad_column(name, fault, cells.spread(fault.mask), column) from None

    def _finish(self, name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
        role, kind = self.options.role(name), column_type(column.type)
        if kind == "number":
            column = native.clean_numbers(column, self.missing)
            if role in ("time", "order") or (role is None and pa.types.is_integer(column.type)):
                column = times.from_numbers(name, column, role, self.raw.serial_epoch) or column
        if column_type(column.type) == "time":
            column = times.without_drift(column, in_workbook=self.raw.serial_epoch is not None)
            column = times.cleaned(column, self.options.expected.convention(name).get("clock", False))
        if role == "category" and kind != "category":
            return _as_categories(column)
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

    def _check_size(self, name: str, cells: Cells) -> None:
        """A long text is held once, but a model writes it out for each row."""
        more = max(len(cells.values) - self._most_spellings, 0)  # columns take turns at this memory
        reserve(_SPELLING_BYTES * more, f"Column {shown(name)}")
        self._most_spellings += more
        lengths = pc.utf8_length(cells.values)
        longest = pc.max(lengths).as_py() or 0
        if longest > _LONG_CELL:
            written_out = pc.sum(cells.spread(pc.binary_length(cells.values))).as_py()
            self._long_text_bytes += written_out
            self.limits.check_size(
                "max_body_bytes", self._long_text_bytes, "The decompressed size of the text"
            )
            reserve(written_out, f"Column {shown(name)}")
        if longest > self.limits.max_cell_length:
            row, cell = cells.first(pc.greater(lengths, self.limits.max_cell_length))
            subject = f"The length of the cell in column {shown(name)}, row {self.raw.row_number(row)},"
            raise TooLarge(self.limits.excess("max_cell_length", len(cell), subject) or subject)

    def _bad_column(self, name: str, fault: BadCells, rows: pa.Array, column: pa.ChunkedArray) -> BadColumn:
        index = pc.index(rows, True).as_py()
        cells = pc.unique(column.filter(rows))[: MOST_SPELLINGS + 1]
        if pa.types.is_timestamp(cells.type):  # Arrow would look for the zone in the system's files
            cells = cells.cast(pa.timestamp("us"))
        return BadColumn(
            name,
            fault.complaint,
            ("query", fault.option) if isinstance(fault, Ambiguous) else (name, index),
            self.raw.row_number(index),
            count(rows),
            cells.cast(pa.string()).fill_null("").to_pylist(),
            fault.may_be_labels and self.options.role(name) is None,
        )


def _as_categories(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return Cells.of(pa.chunked_array([labels(column)])).as_categories()
