"""Times written as intervals, as energy markets export them. An interval stands for its start."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from leadtime.tables.cells import date_forms
from leadtime.tables.cells.distinct import Cells

_CLOCK_TO_CLOCK = r"^(.*\d:\d\d)-\d\d?:\d\d$"  # which is how an offset west of Greenwich looks too
_MANY = 8  # more ends than a file has offsets, and more spans of the day than it has shifts
_NAMED_ZONES = {"CET": "Europe/Berlin", "WET": "Europe/London", "EET": "Europe/Helsinki"}
# These share their dates of change with zones that have other offsets, so the dates do not tell the zone.
_OTHER_ZONES = ["America/New_York", "Australia/Sydney"]


def starts(cells: Cells, are_times: bool, as_trained: bool) -> pa.Array | None:
    """Each cell's start, if most of them are intervals."""
    sample = [cell for cell in cells.sample() if len(cell) < date_forms.LONGEST_INTERVAL]
    ends = {cell[-5:] for cell in sample}
    has_clock_ends = as_trained or len(ends) >= _MANY or (are_times and max(map(len, sample), default=0) < 12)
    for pattern in [*date_forms.INTERVALS, *([_CLOCK_TO_CLOCK] if has_clock_ends else [])]:
        found = [match[1] for cell in sample if (match := re.match(pattern, cell))]
        form = date_forms.best_form(found) if 2 * len(found) > len(sample) else None
        if form and (form not in date_forms.TIMES_OF_DAY or are_times or len(sample) >= _MANY):
            return pc.replace_substring_regex(cells.values, pattern, r"\1")
    return None


def clock_changes(
    name: str, times: pa.ChunkedArray, is_empty: NDArray[np.bool_]
) -> tuple[NDArray[np.bool_], str | None]:
    """Which rows only stand in for the hour that spring skips, and the zone where the file shows it.

    Such exports are on the wall clock: that hour's rows are empty, and autumn's hour comes twice.
    """
    import pandas as pd

    rows = pd.DatetimeIndex(times.to_numpy())
    counts = rows.value_counts().sort_index()
    distinct = pd.DatetimeIndex(counts.index)
    named = [zone for label, zone in _NAMED_ZONES.items() if f"{label}/{label[:2]}ST" in name]
    for zone in [] if "UTC" in name else named or [*_NAMED_ZONES.values(), *_OTHER_ZONES]:
        unskipped = distinct.tz_localize(zone, ambiguous=np.ones(len(distinct), bool), nonexistent="NaT")
        skipped = rows.isin(distinct[unskipped.isna()])
        twice = distinct.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").isna()
        is_doubled = bool((counts[twice] > counts.shift(fill_value=0)[twice].iloc[:1].sum()).all())
        if is_empty[skipped].all() and (named or (is_doubled and (skipped.any() or twice.any()))):
            return skipped, None if zone in _OTHER_ZONES else zone
    return np.zeros(len(rows), bool), None
