"""Splitting by time. No time is ever on both sides."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Integers
from leadtime_models.data.spec import Validation
from leadtime_models.data.times import key_of
from leadtime_models.errors import InputError


class Split(NamedTuple):
    """Time keys: training rows are before `train_stop`, validation rows from `validation_start` on."""

    train_stop: int
    validation_start: int


def split_times(keys: Integers, validation: Validation, time_type: pa.DataType) -> Split:
    """`keys` are the rows' `time_keys`, in any order."""
    ordered = np.sort(keys)
    distinct = ordered[np.r_[True, ordered[1:] != ordered[:-1]]] if len(ordered) else ordered
    count = len(distinct)
    if count < 2:
        raise InputError(
            f"Training needs rows with a target at 2 or more distinct times, and the table has {count}.",
            ("table",),
        )
    if validation.start is not None:
        first = int(np.searchsorted(distinct, key_of(validation.start, time_type, ("validation", "from"))))
    elif validation.last is not None:
        first = count - validation.last
    else:
        first = count - min(max(round(count * (validation.fraction or 0.2)), 1), count - 1)
    if first >= count:
        raise InputError(
            f"No row is at or after {validation.start!r}. Give an earlier validation.from.",
            ("validation", "from"),
        )
    if first - validation.gap < 1:
        raise InputError(
            f"This validation leaves no rows to train on: the table has {count:,} distinct times. "
            "Hold out fewer, or shorten the gap.",
            ("validation",),
        )
    return Split(int(distinct[first - validation.gap]), int(distinct[first]))
