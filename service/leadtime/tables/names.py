"""Gives every column one name of its own."""

from collections import Counter
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from leadtime.limits import Limits
from leadtime.tables.cells import date_forms, native, times
from leadtime.tables.cells.distinct import PADDING, Cells, every, matches
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import INDEX, UNSAVED_FORMULA, UNSAVED_FORMULA_MEND, RawTable, shown
from leadtime_models.data.names import name_key
from leadtime_models.errors import InputError, listing
from leadtime_models.notices import Notice

_COMPACT_DATES = [date_forms.COMPACT_MONTH, date_forms.COMPACT_DATE, date_forms.COMPACT_TIME]


def name_columns(raw: RawTable, options: ReadOptions, limits: Limits) -> RawTable:
    """An unnamed first column is a pandas index: `index` if it holds dates, and dropped if it counts rows."""
    limits.check_size("max_cell_length", max(map(len, raw.names)), "The length of a column's name")
    names, columns, warnings = (
        [name.replace("\0", "") for name in raw.names],
        list(raw.columns),
        [*raw.warnings],
    )
    if names[0] in ("", "Unnamed: 0") and len(names) > 1:
        # A version of the first release knows a column of 20240131 by its place.
        if not options.role("column_1") and (dates := compact_dates(columns[0])):
            columns[0] = dates
        if holds_dates(columns[0]):
            names[0] = INDEX if INDEX not in names else names[0]
        elif _counts_rows(columns[0]):
            del names[0], columns[0]
            message = "The first column has no name and only numbers the rows, so it was left out."
            warnings.append(Notice(code="index_dropped", message=message))
    names = [name or f"column_{place}" for place, name in enumerate(names, 1)]
    if raw.serial_epoch and UNSAVED_FORMULA in names:
        raise InputError(f"A column's name is {UNSAVED_FORMULA_MEND}.")
    repeated = _repeats(names, options)
    if repeated and not options.expected.ignore_others:
        names = [f"{name}_{place}" if name in repeated else name for place, name in enumerate(names, 1)]
    unknown = options.query.declared_types().keys() - set(map(name_key, names))
    if unknown and not options.shared:
        message = (
            f"The option type names {listing(sorted(unknown))}, but the table has only {listing(names, 12)}."
        )
        raise InputError(message, ("query", "type"))
    return replace(raw, names=names, columns=columns, warnings=warnings)


def holds_dates(column: pa.ChunkedArray) -> bool:
    simple = native.simplified(column.slice(0, 100))
    if simple is None or len(simple) == 0:
        return False
    if native.is_text(simple.type):
        return any(map(date_forms.form_of, Cells.of(simple).trimmed().sample()))
    return bool(pa.types.is_date(simple.type) or pa.types.is_timestamp(simple.type))


def compact_dates(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The dates, where every cell is one such as 192607 or 20240131."""
    if not _holds_digits(column):
        return None
    text = pc.utf8_trim(column.cast(pa.string()), PADDING)
    if text.null_count or not any(every(matches(text, form)) for form in _COMPACT_DATES):
        return None
    return times.from_numbers(INDEX, text.cast(pa.int64()), "order", None)


def _counts_rows(column: pa.ChunkedArray) -> bool:
    if column.null_count or not _holds_digits(column):
        return False
    text = column.cast(pa.string())
    if not every(matches(text, r"0|[1-9]\d{0,8}")) or pc.count_distinct(text).as_py() < len(text):
        return False
    return not every(matches(text, date_forms.BARE_YEAR)) and not every(
        matches(text, date_forms.COMPACT_DATE)
    )


def _holds_digits(column: pa.ChunkedArray) -> bool:
    """Whether every cell is short, so that writing the column out as text is cheap."""
    if not native.is_text(column.type):
        return bool(pa.types.is_integer(column.type))
    return every(matches(Cells.of(column).values, r"\s{0,9}\d{1,14}\s{0,9}"))


def _repeats(names: list[str], options: ReadOptions) -> set[str]:
    """The names that several columns have. That is a fault only where the name will be used."""
    repeated = {name: count for name, count in Counter(names).items() if count > 1}
    if used := [name for name in repeated if options.role(name) or options.expected.uses(name)]:
        others = f" The same goes for {listing(used[1:])}." if len(used) > 1 else ""
        message = (
            f"{repeated[used[0]]} columns are named {shown(used[0])}. Give each a name of its own.{others}"
        )
        raise InputError(message, (used[0],))
    return set(repeated)
