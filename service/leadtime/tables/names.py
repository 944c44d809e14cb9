"""Gives every column one name of its own."""

from collections import Counter
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from leadtime.limits import Limits
from leadtime.tables.cells import date_forms, native
from leadtime.tables.cells.dates import best_form
from leadtime.tables.cells.distinct import Cells, every, matches
from leadtime.tables.expected import name_key
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import RawTable, shown
from leadtime_models.errors import InputError, listing
from leadtime_models.notices import Notice

INDEX = "index"


def name_columns(raw: RawTable, options: ReadOptions, limits: Limits) -> RawTable:
    """An unnamed first column is a pandas index: `index` if it holds dates, and dropped if it counts rows."""
    limits.check_size("max_cell_length", max(map(len, raw.names)), "The length of a column's name")
    names, columns, warnings = (
        [name.replace("\0", "") for name in raw.names],
        list(raw.columns),
        [*raw.warnings],
    )
    if names[0] in ("", "Unnamed: 0") and len(names) > 1:
        if holds_dates(columns[0]):
            names[0] = INDEX if INDEX not in names else names[0]
        elif _counts_rows(columns[0]):
            del names[0], columns[0]
            message = "The first column has no name and only numbers the rows, so it was left out."
            warnings.append(Notice(code="index_dropped", message=message))
    names = [name or f"column_{place}" for place, name in enumerate(names, 1)]
    _refuse_repeats(names, options)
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
        return best_form(Cells.of(simple).trimmed().sample(), date_forms.FORMS) is not None
    return bool(pa.types.is_date(simple.type) or pa.types.is_timestamp(simple.type))


def _counts_rows(column: pa.ChunkedArray) -> bool:
    if column.null_count or not (native.is_text(column.type) or pa.types.is_integer(column.type)):
        return False
    text = column.cast(pa.string())
    if not every(matches(text, r"0|[1-9]\d{0,8}")) or pc.count_distinct(text).as_py() < len(text):
        return False
    return not every(matches(text, date_forms.BARE_YEAR)) and not every(
        matches(text, date_forms.COMPACT_DATE)
    )


def _refuse_repeats(names: list[str], options: ReadOptions) -> None:
    for name, times in Counter(names).items():
        if times > 1 and (options.role(name) or not options.expected.ignore_others):
            raise InputError(
                f"{times} columns are named {shown(name)}. Give each a name of its own.", (name,)
            )
