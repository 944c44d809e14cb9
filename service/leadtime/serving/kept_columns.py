"""`predict?keep=`: columns of the input, put before the predictions."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from leadtime.tables.cells.native import simplified
from leadtime.tables.expected import Expected, Role
from leadtime_models.data.names import bind_names, name_key
from leadtime_models.errors import InputError

_ALL = "*"
_LOC = ("query", "keep")


def expecting(expected: Expected, keep: Sequence[str]) -> Expected:
    """Kept columns that the model does not read are read as ids, so that `007` keeps its spelling."""
    names = (name for value in keep for name in (value, *value.split(",")))
    roles: dict[str, Role] = {name_key(name): "id" for name in names}
    return replace(expected, roles=roles | dict(expected.roles))


def kept_columns(table: pa.Table, keep: Sequence[str], targets: Sequence[str]) -> pa.Table:
    """Each of `keep` is one whole name, `*`, or names with commas between. A target gains `_actual`."""
    present, wanted = set(map(name_key, table.column_names)), list[str]()
    for value in keep:
        if name_key(value) in present:
            wanted.append(value)
        else:
            wanted += table.column_names if value == _ALL else filter(None, value.split(","))
    names, columns = [], []
    for place in dict.fromkeys(bind_names(list(dict.fromkeys(wanted)), table.column_names, _LOC)):
        name, column = table.column_names[place], simplified(table.column(place))
        if column is None:
            raise InputError(f"Column {name!r} holds lists or objects, and cannot be kept.", _LOC)
        names.append(f"{name}_actual" if name in targets else name)
        columns.append(column)
    return pa.table(columns, names)
