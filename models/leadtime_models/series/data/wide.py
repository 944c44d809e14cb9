"""Tables with a column for each date, as spreadsheets and statistics offices keep them."""

from __future__ import annotations

import datetime
import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leadtime_models.data.faults import others
from leadtime_models.data.file_facts import header_times, row_number
from leadtime_models.data.names import find_names
from leadtime_models.data.roles import AnySpec
from leadtime_models.data.rows import to_numbers
from leadtime_models.data.types import column_type
from leadtime_models.errors import InputError, listing
from leadtime_models.series.data.ids import group_rows

Time = datetime.datetime | int


def date_columns(table: pa.Table, times: list[str], values: list[str]) -> dict[str, Time]:
    """The columns whose names are times. A table that has the time's or the values' own column has none."""
    if any(place is not None for place in find_names([*times, *values], table.column_names)):
        return {}
    found: dict[str, Time] = {}
    for name, text in (header_times(table) or {name: name for name in table.column_names}).items():
        if re.fullmatch(r"[12]\d{3}", str(text)):
            found[name] = int(text)
        else:
            with suppress(ValueError):
                found[name] = datetime.datetime.fromisoformat(re.sub(r"^\d{4}-\d\d$", r"\g<0>-01", str(text)))
    if 2 * len(found) < table.num_columns and any(map(pa.types.is_temporal, table.schema.types)):
        return {}  # a long table, whose target is misspelt
    # Beside dates, a column named for a year holds that year's total.
    return {name: time for name, time in found.items() if not isinstance(time, int)} or found


def with_wide_roles(spec: AnySpec, table: pa.Table, dates: dict[str, Time]) -> AnySpec:
    """The roles that a wide table implies. Its other numbers are left out, since they are often totals."""
    rest = [field for field in table.schema if field.name not in dates]
    texts = [field.name for field in rest if column_type(field.type) == "category"]
    series = spec.series
    if series is None and table.num_rows > 1:
        whole = [field.name for field in rest[:1] if pa.types.is_integer(field.type)]
        series = _fewest_that_tell_apart(table, whole + texts)
    members: dict[str, object] = {"time": spec.time or "time", "series": series}
    spec = spec.model_copy(update=members)
    if spec.features is not None:
        return spec
    named = [*spec.series_columns, *spec.static, *spec.categorical, *spec.known_future]
    taken = find_names(list(dict.fromkeys(named)), table.column_names)
    shared = [
        name
        for name in texts
        if table.column_names.index(name) not in taken
        and spec.aggregate is None
        and 1 < len(pc.unique(table[name])) <= table.num_rows // 2
    ]
    features = list(dict.fromkeys([*named, *shared]))
    return spec.model_copy(update={"features": features, "static": [*spec.static, *shared]})


def unpivot(
    table: pa.Table, ids: list[str], time: list[str], values: list[str], may_repeat: bool
) -> pa.Table:
    """A row for each filled cell under a date, or the table itself if it is not wide."""
    dates = date_columns(table, time, values)
    if not dates:
        return table
    if len(values) != 1 or len(time) != 1:
        raise InputError(
            f"The table has a column for each date, so it cannot hold {listing([*values, *time])}. "
            "Give one name for its values and one for its times, or send a row for each series and time.",
            ("target",),
        )
    if not may_repeat:
        _check_one_row_a_series(table, ids)
    places = [place for place, name in enumerate(table.column_names) if name in dates]
    names = [table.column_names[place] for place in places]
    cells = np.column_stack(
        [
            to_numbers(table.column(place), name, table=table)
            for place, name in zip(places, names, strict=True)
        ]
    )
    rows, columns = np.nonzero(~np.isnan(cells))
    rest = table.select(sorted(set(range(table.num_columns)) - set(places))).take(rows)
    times = _time_column([dates[name] for name in names]).take(columns)
    return pa.table([*rest.columns, times, cells[rows, columns]], [*rest.column_names, *time, *values])


def _time_column(times: list[Time]) -> pa.Array:
    column = pa.array(times)
    are_days = all(isinstance(t, datetime.datetime) and t.timetz() == datetime.time() for t in times)
    return column.cast(pa.date32()) if are_days else column


def _fewest_that_tell_apart(table: pa.Table, names: list[str]) -> str | list[str] | None:
    chosen: list[str] = []
    count = 1
    for name in names:
        if (
            count < table.num_rows
            and (more := table.group_by([*chosen, name]).aggregate([]).num_rows) > count
        ):
            chosen, count = [*chosen, name], more
    return chosen[0] if len(chosen) == 1 else chosen or None


def _check_one_row_a_series(table: pa.Table, id_columns: list[str]) -> None:
    ids, series = group_rows(table, id_columns)
    if table.num_rows > len(ids):
        repeated = int((np.bincount(series)[series] > 1).argmax())
        first, second = (row_number(table, row) for row in np.flatnonzero(series == series[repeated])[:2])
        raise InputError(
            f"Rows {first} and {second} both hold {ids.name(series[repeated])}."
            f"{others(table.num_rows - len(ids) - 1)} Name in `series` every column that tells them apart, "
            'or train with `"aggregate": "sum"` to add them up.',
            ("series",),
        )
