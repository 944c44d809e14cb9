"""The limits on what a job may be asked to train."""

from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from leadtime.limits import Limits
from leadtime.tables.raw import shown
from leadtime_models.columns.types import column_type
from leadtime_models.errors import InputError
from leadtime_models.spec import Spec


def check_spec(spec: Spec, table: pa.Table, limits: Limits) -> None:
    """`spec` is resolved against `table`."""
    limits.check_option("max_horizon", spec.horizon or 0, "horizon")
    _check_network(spec, limits)
    if table.num_rows > limits.max_categories:
        _check_categories(spec, table, limits)


def _check_network(spec: Spec, limits: Limits) -> None:
    n_latent = getattr(spec.estimator, "n_latent", None) or []
    hidden = [n_latent] if isinstance(n_latent, int) else list(n_latent)
    limits.check_option("max_layers", len(hidden), "estimator", "n_latent")
    widths = [len(spec.features or ()), *hidden, len(spec.targets) * (spec.horizon or 1)]
    parameters = sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))
    parameters *= getattr(spec.estimator, "members", None) or 1
    if reason := limits.excess(
        "max_parameters", parameters, f"The network's size ({parameters:,} parameters)"
    ):
        raise InputError(reason, ("estimator",))


def _check_categories(spec: Spec, table: pa.Table, limits: Limits) -> None:
    declared = {*spec.series_columns, *spec.categorical}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name in declared or (name in (spec.features or ()) and column_type(column.type) == "category"):
            distinct = len(pc.unique(column))
            subject = f"The number of categories in column {shown(name)} ({distinct:,})"
            if reason := limits.excess("max_categories", distinct, subject):
                raise InputError(f"{reason} A column of row ids is best left out of features.", ("features",))
