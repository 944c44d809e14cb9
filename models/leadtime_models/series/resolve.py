"""Filling in a series spec, and refusing early whatever is bound to fail."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from leadtime_models.errors import InputError, listing
from leadtime_models.series.arrays import runs
from leadtime_models.series.forecasters.options import resolve_learning
from leadtime_models.series.prepare import Prepared, prepare
from leadtime_models.spec import Spec


def resolve_series(spec: Spec, table: pa.Table) -> Spec:
    """`leadtime_models.resolve` has already bound the columns' names."""
    if both := [name for name in spec.known_future if name in spec.static]:
        raise InputError(
            f"{listing(both)} is in both known_future and static. Remove it from one.", ("static",)
        )
    if not table.num_rows:
        raise InputError("The table has no rows.", ("table",))
    prepared = prepare(table, resolve_learning(spec))
    _check_targets(prepared)
    return prepared.spec


def _check_targets(prepared: Prepared) -> None:
    panel, split = prepared.panel, prepared.split
    rows = runs(panel.offsets[:-1], split.train_ends)
    counted = ~np.isnan(panel.targets[rows])
    if panel.weights is not None:
        counted &= panel.weights[rows, None] > 0
        if not panel.weights[panel.rows_ahead(split.series, split.origins, panel.horizon)].any():
            raise InputError("Every validation row has a weight of 0. Hold out other times.", ("validation",))
    for name, cells in zip(prepared.spec.targets, counted.T, strict=True):
        if not cells.any():
            raise InputError(
                f"Target {name!r} has no value in any training row that counts. "
                "Hold out fewer rows, or leave it out.",
                ("target",),
            )
