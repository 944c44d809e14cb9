"""What a table remembers of the file that it was read from, in its schema's metadata.

It holds for the rows as they were read. Ask before sorting them, or keep the table that was given.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_KEY = b"leadtime"
_MOST_BREAKS = 200_000


def with_file_facts(
    table: pa.Table, numbers: NDArray[np.int64] | int, header_times: Mapping[str, str | int], zone: str | None
) -> pa.Table:
    """`numbers` has each row's number in the file, or only the first where the rest follow on from it."""
    facts: dict[str, Any] = {"header_times": header_times, "zone": zone}
    last = table.num_rows - 1
    if not isinstance(numbers, int):  # only the rows at which the step between numbers changes
        breaks = [0, *(np.flatnonzero(np.diff(numbers, 2))[:_MOST_BREAKS] + 1).tolist(), last]
        facts["rows"] = [breaks, numbers[breaks].tolist()]
    elif numbers != 1:
        facts["rows"] = [[0, last], [numbers, numbers + last]]
    given = {name: fact for name, fact in facts.items() if fact}
    return table.replace_schema_metadata({_KEY: json.dumps(given)}) if given else table


def row_number(table: pa.Table, index: int) -> int:
    """The number that a spreadsheet shows beside the row at `index`, for a message."""
    breaks, numbers = _facts(table).get("rows", ([-1], []))
    if breaks[-1] != table.num_rows - 1:  # it came from no file, or rows have been taken out since
        return int(index) + 1
    return round(float(np.interp(index, breaks, numbers)))


def header_times(table: pa.Table) -> dict[str, str | int]:
    """For the columns whose names are times: each as ISO 8601, or a year as a whole number."""
    names = set(table.column_names)
    return {name: time for name, time in _facts(table).get("header_times", {}).items() if name in names}


def shown_zone(table: pa.Table) -> str | None:
    """The zone whose wall clock the times are on, where the file names it or shows its changes."""
    zone: str | None = _facts(table).get("zone")
    return zone


def _facts(table: pa.Table) -> dict[str, Any]:
    facts: dict[str, Any] = json.loads((table.schema.metadata or {}).get(_KEY, b"{}"))
    return facts
