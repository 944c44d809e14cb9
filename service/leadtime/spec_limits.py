"""The limit on categories, which counts only the columns that a spec uses."""

import pyarrow as pa
import pyarrow.compute as pc

from leadtime.limits import Limits
from leadtime.tables.raw import shown
from leadtime_models.columns.types import column_type
from leadtime_models.errors import InputError
from leadtime_models.spec import Spec


def check_categories(spec: Spec, table: pa.Table, limits: Limits) -> None:
    """`spec` is resolved against `table`."""
    if table.num_rows <= limits.max_categories:
        return
    declared = {*spec.series_columns, *spec.categorical}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name in declared or (name in (spec.features or ()) and column_type(column.type) == "category"):
            distinct = len(pc.unique(column))
            subject = f"The number of categories in column {shown(name)} ({distinct:,})"
            if reason := limits.excess("max_categories", distinct, subject):
                raise InputError(f"{reason} A column of row ids is best left out of features.", ("features",))
