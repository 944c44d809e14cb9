"""Naming a faulty row as its file shows it, and counting the others like it."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Flags
from leadtime_models.data.file_facts import row_number


class Fault(NamedTuple):
    place: int  # of the first faulty row in the table
    row: int  # its number, for a message
    others: str  # a sentence after a space, or nothing


def first_fault(table: pa.Table | None, wrong: Flags | pa.Array) -> Fault:
    """`wrong` has a flag for each row. With no table, rows count from 1."""
    flags = np.asarray(wrong.fill_null(False) if isinstance(wrong, pa.Array) else wrong)
    place = int(flags.argmax())
    return Fault(place, place + 1 if table is None else row_number(table, place), others(flags.sum() - 1))


def others(count: int | np.integer) -> str:
    return f" The same goes for {count:,} more {'row' if count == 1 else 'rows'}." if count else ""
