"""From a table as its format holds it to a typed table, with what the models need to know of its file."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from leadtime.limits import Limits
from leadtime.tables.cells import date_forms, intervals
from leadtime.tables.cells.faults import BadColumn, describe, refusal
from leadtime.tables.cells.placeholders import placeholder_warnings
from leadtime.tables.columns import ColumnReader, TypedColumn
from leadtime.tables.expected import Expected
from leadtime.tables.iso import iso_text
from leadtime.tables.names import holds_dates, name_columns
from leadtime.tables.options import ReadOptions, ReadQuery
from leadtime.tables.raw import RawTable, ReadTable, shown
from leadtime_models.data.file_facts import with_file_facts
from leadtime_models.data.names import name_key
from leadtime_models.errors import InputError
from leadtime_models.notices import Notice

_MOST_WARNINGS = 20
_HEADER = "(the header)"


def type_table(raw: RawTable, options: ReadOptions, limits: Limits) -> ReadTable:
    limits.check_shape(raw.rows, len(raw.names))
    if raw.rows == 0 or not raw.names:
        raise InputError("The table has no rows. Send a header and at least one row of data.")
    raw = name_columns(raw, options, limits)
    reader = ColumnReader(raw, options, limits)
    raw, typed = _readable(raw, reader.read_all(), options.expected)
    conventions = {name_key(name): found.convention for name, found in zip(raw.names, typed, strict=True)}
    raw, zone = _without_skipped_hour(raw, typed)
    header_times = _header_times(raw, options, limits, conventions)
    table = with_file_facts(pa.table(raw.columns, raw.names), raw.numbering(), header_times, zone)
    warnings = [*raw.warnings, *(warning for found in typed for warning in found.warnings)]
    if not options.expected.conventions:  # a version's user has been told
        warnings += placeholder_warnings(table.column_names, table.columns)
    return ReadTable(
        table,
        warnings[:_MOST_WARNINGS],
        {
            "encoding": raw.encoding,
            "delimiter": raw.delimiter,
            "decimal": next(iter(seen)) if len(seen := reader.marks.decimals_seen) == 1 else None,
            "missing": options.missing,
            "options": {
                name: getattr(options.query, name) for name in sorted(options.query.model_fields_set)
            },
            "columns": conventions,
        },
    )


def _readable(
    raw: RawTable, found: list[TypedColumn | BadColumn | InputError], expected: Expected
) -> tuple[RawTable, list[TypedColumn]]:
    """A faulty column that the spec has no use for is left out. Any other fault refuses the table."""
    names, typed, faults, warnings = [], [], [], [*raw.warnings]
    for name, cells, column in zip(raw.names, raw.columns, found, strict=True):
        if isinstance(column, TypedColumn):
            names.append(name)
            typed.append(column)
        elif not expected.uses(name) and not (expected.seeks_time and holds_dates(cells)):
            why = describe([column]) if isinstance(column, BadColumn) else str(column)
            message = f"Column {shown(name)} was left out, since the spec does not use it. {why}"
            warnings.append(Notice(code="column_dropped", message=message))
        elif isinstance(column, BadColumn):
            faults.append(column)
        else:
            raise column
    if faults:
        raise refusal(faults)
    return replace(raw, names=names, columns=[column.values for column in typed], warnings=warnings), typed


def _without_skipped_hour(raw: RawTable, typed: list[TypedColumn]) -> tuple[RawTable, str | None]:
    """Also the zone, where a column of intervals shows one."""
    for name, column in zip(raw.names, typed, strict=True):
        if column.convention.get("interval") and column.values.type == pa.timestamp("us"):
            numbers = [
                cells for cells in raw.columns if pa.types.is_floating(cells.type) or cells.type == "int64"
            ]
            is_empty = np.full(raw.rows, bool(numbers))
            for cells in numbers:
                is_empty &= cells.is_null().to_numpy()
            skipped, zone = intervals.clock_changes(name, column.values, is_empty)
            return raw.without(skipped, "Empty rows for the hour that the clocks skip"), zone
    return raw, None


def _header_times(
    raw: RawTable, options: ReadOptions, limits: Limits, conventions: dict[str, Any]
) -> dict[str, str | int]:
    """The time that each name stands for, in a table with a column a date. Names are read as cells are."""
    names = [] if options.expected.positional else list(filter(date_forms.names_a_time, raw.names))
    if not names:
        return {}
    are_epochs = all(re.fullmatch(date_forms.EPOCH_MILLISECONDS, name) for name in names)
    expected = Expected({_HEADER: "time" if are_epochs else "order"}, options.expected.conventions)
    (found,) = ColumnReader(
        RawTable([_HEADER], [pa.chunked_array([names])], delimiter=","),
        ReadOptions(ReadQuery(date_order=options.query.date_order), expected),
        limits,
    ).read_all()
    if isinstance(found, TypedColumn):
        conventions[_HEADER] = found.convention
        times = iso_text(found.values) if pa.types.is_temporal(found.values.type) else found.values
        return dict(zip(names, times.to_pylist(), strict=True))
    if isinstance(found, BadColumn):
        message = f"The column name {shown(found.spellings[0])} {found.complaint}."
        if options.expected.takes_wide and not any(map(holds_dates, raw.columns)):
            raise InputError(message, found.loc if found.loc[0] == "query" else (found.spellings[0],))
        if len(names) > 1:
            raw.warnings.append(Notice(code="header_not_times", message=message))
    return {}
