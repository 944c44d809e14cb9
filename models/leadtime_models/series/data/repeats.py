"""What to advise when a series has a time twice."""

from __future__ import annotations

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leadtime_models.data.spec import DataSpec
from leadtime_models.data.types import column_type, one_array
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.time.clock import Clock
from leadtime_models.series.time.grid import DAY, HOUR
from leadtime_models.series.time.zones import zone_showing

_ROWS_SEARCHED = 100_000
_NEARLY_ALL = 0.995  # an hour a year comes twice


def mend_for_repeats(
    table: pa.Table, times: Indexes, repeated: Indexes, clock: Clock, spec: DataSpec | None
) -> str:
    """`spec` is that of a training table. Each mend that it names settles every repeat."""
    has_times_of_day = clock.dated and bool((repeated % DAY).any())
    if spec is not None and (
        offer := _telling_column(table.slice(0, _ROWS_SEARCHED), spec, has_times_of_day)
    ):
        return offer
    # Clocks go back at night, on one day a year.
    days = np.unique(repeated // DAY)
    at_clock_changes = has_times_of_day and (repeated % DAY < 4 * HOUR).all() and (np.diff(days) > 300).all()
    frequency = ' and a `frequency` such as "D"' * (has_times_of_day and not (spec and spec.frequency))
    mend = f'To add such rows up, train with `"aggregate": "sum"`{frequency}. Otherwise remove the repeats.'
    if at_clock_changes and clock.zone is None and clock.form == "timestamp":
        zone = zone_showing(times, repeated)
        example = f', such as `"timezone": "{zone}"`' if zone else ""
        return f"If the clocks went back then, train with `timezone`{example}. {mend}"
    return mend


def _telling_column(table: pa.Table, spec: DataSpec, has_times_of_day: bool) -> str | None:
    """The member that would name a column that tells the rows apart: the hour, or a part of the id."""
    keys = [*spec.series_columns, *spec.time_columns]
    for name in spec.features or []:
        column = one_array(table[name])
        if name in keys or column.null_count:
            continue
        is_hour = pa.types.is_time(column.type) or (
            column_type(column.type) == "number"
            and pc.min(column).as_py() in (0, 1)
            and pc.max(column).as_py() in (23, 24)
        )
        is_hour |= pa.types.is_integer(column.type) and name.strip().casefold() in ("hour", "hr", "he")
        if is_hour and len(spec.time_columns) == 1 and not has_times_of_day:
            mend = f'The hours are in {name!r}: give `"time": {_json([*spec.time_columns, name])}`.'
            least = _NEARLY_ALL
        elif not pa.types.is_floating(column.type) and len(pc.unique(column)) <= table.num_rows / 4:
            mend = f'{name!r} tells them apart: give `"series": {_json([*spec.series_columns, name])}`.'
            mend, least = f'{mend} Or add them up with `"aggregate": "sum"`.', 1
        else:
            continue
        told = table.select([*keys, name]).unify_dictionaries().group_by([*keys, name]).aggregate([]).num_rows
        if told >= least * table.num_rows:
            twice = " Some come twice: if the clocks went back then, also train with `timezone`."
            return mend + twice * (told < table.num_rows and not spec.timezone)
    return None


def _json(names: list[str]) -> str:
    return json.dumps(names, ensure_ascii=False)
