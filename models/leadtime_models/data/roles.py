"""Which column plays which part: binding a spec's names to a table, and choosing those that it leaves out."""

import json
from collections import Counter
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leadtime_models.data.names import bind_names
from leadtime_models.data.rows import to_numbers
from leadtime_models.data.spec import DataSpec
from leadtime_models.data.types import ColumnType, Feature, column_type, labels
from leadtime_models.errors import InputError, listing
from leadtime_models.options import as_list

_NAMING_MEMBERS = (
    *("target", "time", "series", "features", "categorical"),
    *("weight", "benchmark", "known_future", "static"),
)
_TIME_NAMES = {"date", "datetime", "time", "timestamp", "year"}
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE_LIKE = (
    r"^\s*(\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}([ T].*)?|(19|20)\d\d[-/ ]?([qwmh]|kw)\d{1,2}|(19|20)\d\d[-/][01]\d"
    rf"|q[1-4][-/ ]?(19|20)\d\d|(\d{{1,2}}[-. ]+)?{_MONTH}[-., ]+(\d{{1,2}}[, ]+)?\d{{2,4}}.*)\s*$"
)


AnySpec = TypeVar("AnySpec", bound=DataSpec)


def assign_roles(spec: AnySpec, table: pa.Table) -> AnySpec:
    """The spec with `time` and `features` filled in, and every name spelt as the table spells it."""
    spec = spec.model_copy(update={member: _bound(spec, member, table) for member in _NAMING_MEMBERS})
    if spec.time is None:
        spec = spec.model_copy(update={"time": _only_time(spec, table)})
    _check_distinct(spec)
    if spec.features is None:
        extras = [
            table.column_names[place]
            for place in bind_names(spec.extra_columns, table.column_names, ("training", "penalties"))
        ]
        taken = {*spec.targets, *spec.time_columns, spec.weight, *spec.benchmarks, *extras}
        spec = spec.model_copy(
            update={"features": [name for name in table.column_names if name not in taken]}
        )
        bind_names(spec.features or [], table.column_names, ("table",))  # refuses a repeated name
    for member in ("categorical", "known_future", "static"):
        usable = {*(spec.features or []), *spec.series_columns}
        if strays := [name for name in getattr(spec, member) if name not in usable]:
            raise InputError(
                f"{listing(strays)} is in {member}, but is not a feature. Add it to features, or remove it.",
                (member,),
            )
    return spec


def features_of(spec: DataSpec, table: pa.Table) -> list[Feature]:
    """A resolved spec's features, with the types that the model gives them."""
    categories = {*spec.categorical, *spec.series_columns}
    return [
        Feature(name, "category" if name in categories else column_type(table.schema.field(name).type))
        for name in spec.features or []
    ]


def column_types_of(spec: DataSpec, table: pa.Table, features: list[Feature]) -> dict[str, ColumnType]:
    others = [*spec.targets, *spec.time_columns, *([spec.weight] if spec.weight else [])]
    types = {name: column_type(table.schema.field(name).type) for name in others}
    types |= dict.fromkeys(spec.benchmarks, "number")
    return types | dict(Feature(name, "category") for name in spec.series_columns) | dict(features)


def _bound(spec: DataSpec, member: str, table: pa.Table) -> Any:
    given = getattr(spec, member)
    if given is None:
        return None
    if repeated := [name for name, count in Counter(as_list(given)).items() if count > 1]:
        raise InputError(f"{listing(repeated)} is in {member} more than once.", (member,))
    columns = table.column_names
    names = [columns[place] for place in bind_names(as_list(given), columns, (member,))]
    return names[0] if isinstance(given, str) else names


def _check_distinct(spec: DataSpec) -> None:
    """Series columns may also be features, and so may the time; no other column has two parts."""
    others = ("time", "series", "weight", "features")
    pairs = [
        ("target", "benchmark"),
        *((first, other) for first in ("target", "benchmark") for other in others),
    ]
    for first, second in (*pairs, ("time", "series"), ("time", "weight"), ("series", "weight")):
        taken = set(as_list(getattr(spec, second)))
        if both := [name for name in as_list(getattr(spec, first)) if name in taken]:
            raise InputError(
                f"{listing(both)} is in both {first} and {second}. Remove it from one.", (second,)
            )


def _only_time(spec: DataSpec, table: pa.Table) -> str | None:
    taken = {*spec.targets, *spec.series_columns, *spec.benchmarks, spec.weight}
    fields = [field for field in table.schema if field.name not in taken]
    times = [field.name for field in fields if pa.types.is_temporal(field.type)]
    if len(times) == 1:
        return str(times[0])
    if times:
        of_day = [name for name in times if pa.types.is_time(table[name].type)]
        pair = [*(name for name in times if name not in of_day), *of_day]
        offer = (
            f'Give `"time": {json.dumps(pair)}`.'
            if len(pair) == 2 * len(of_day) == 2
            else "Set time to the one that orders the rows."
        )
        raise InputError(
            f"The table has several time columns: {listing(times)}. {offer}",
            ("time",),
        )
    meant = {*taken, *spec.categorical, *(spec.features or [])}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name not in meant and _looks_like_time(name, column):
            raise InputError(
                f"Column {name!r} looks like a time, but was not read as one. Set time to it (if it is text, "
                f"upload with type={name}:time), or list it in features if it does not order the rows.",
                ("time",),
            )
    if spec.series or spec.horizon:
        raise InputError(
            "With series or horizon the rows need a time, and no column holds dates. "
            "Set time to a column of dates, times or whole numbers.",
            ("time",),
        )
    return None


def _looks_like_time(name: str, column: pa.ChunkedArray) -> bool:
    sample = column.slice(0, 1000).drop_null()
    if not len(sample) or column_type(column.type) == "boolean":
        return False
    if column_type(column.type) == "category":
        matches = pc.match_substring_regex(labels(sample), _DATE_LIKE, ignore_case=True)
        return bool(pc.mean(matches).as_py() >= 0.8)
    values = to_numbers(sample, name)
    values = values[~np.isnan(values)]
    if not len(values) or (values != np.floor(values)).any():
        return False
    words = set(name.casefold().replace("_", " ").split())
    month, day = values // 100 % 100, values % 100
    compact = (
        (values > 19e6) & (values < 22e6) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    ).all()
    epoch = values.min() > 1e8 and bool(words & {*_TIME_NAMES, "ds", "ts", "at", "day", "week", "month"})
    return bool(compact and len(values) >= 10) or epoch or name.strip().casefold() in _TIME_NAMES
