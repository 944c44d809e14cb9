"""Drift of rows that have no actual values yet."""

import numpy as np
import pyarrow as pa

from leadtime_models.data.encoder import Oddities
from leadtime_models.data.names import find_names
from leadtime_models.data.rows import Inputs, raw_rows
from leadtime_models.errors import InputError, listing
from leadtime_models.notices import Notice
from leadtime_models.operating.columns import stack
from leadtime_models.report import Drift
from leadtime_models.series.data import warnings
from leadtime_models.series.model import SeriesModel
from leadtime_models.table.model import TableModel


def measure_drift(model: SeriesModel | TableModel, table: pa.Table) -> tuple[list[Drift], list[Notice]]:
    """A table model needs its features. A series model takes any of its covariates, as a plan has."""
    if isinstance(model, TableModel):
        oddities = Oddities()
        found = model.reference.check(model.encoder.encode(raw_rows(table, model.features), oddities))
        notices, given = oddities.notices(), [feature.name for feature in model.features]
    else:
        layout = model.layout
        names = [*layout.known.names, *layout.past.names]
        given = [
            name
            for name, place in zip(names, find_names(names, table.column_names), strict=True)
            if place is not None
        ]
        if names and not given:
            raise InputError(f"The table has none of this version's covariates: {listing(names)}.")
        notices = warnings.unseen_categories(table, [layout.known, layout.past], [])
        table = stack([pa.table(dict.fromkeys(names, pa.array([], pa.float64()))), table])
        rows = np.arange(0, table.num_rows, model.drift.thinning)
        known, past = layout.known.read(table, rows), layout.past.read(table, rows)
        numbers, codes = (
            np.hstack([known.numbers, past.numbers], dtype=float),
            np.hstack([known.codes, past.codes]),
        )
        found = model.drift.reference.check(Inputs(numbers, codes)) if given else []
    # Times always move on.
    return [
        each for each in found if each.feature in given and model.column_types[each.feature] != "time"
    ], notices
