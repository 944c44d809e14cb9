"""Which rows a model has seen, so that it is never judged on them unawares."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Flags, Integers
from leadtime_models.data.ordering import OrderedRows

Clock = Literal["dates", "numbers", "rows"]

_SKETCH = 2048


def clock_of(times: pa.Array | None) -> Clock:
    """Times can be compared only with others on the same clock."""
    if times is None:
        return "rows"
    return "numbers" if pa.types.is_integer(times.type) else "dates"


@dataclass(frozen=True)
class Provenance:
    clock: Clock
    first: int  # time keys
    trained_until: int
    data_end: int
    sketch: (
        Integers  # the smallest fingerprints of the rows trained on: a fair sample, for tables with no time
    )

    @classmethod
    def of(cls, rows: OrderedRows, trained: int) -> "Provenance":
        """For weights that learnt from the first `trained` of the rows."""
        keys, sketch = rows.keys, np.sort(rows.fingerprints[:trained])[:_SKETCH].copy()
        return cls(clock_of(rows.roles.times), int(keys[0]), int(keys[trained - 1]), int(keys[-1]), sketch)

    def trained_on(self, rows: OrderedRows, among: Flags | slice = slice(None)) -> bool:
        if self.clock == clock_of(rows.roles.times) != "rows":
            keys = rows.keys[among]
            return bool(((keys >= self.first) & (keys <= self.trained_until)).any())
        prints = rows.fingerprints[among]
        if len(self.sketch) == _SKETCH:
            prints = prints[prints <= self.sketch[-1]]
        return bool(np.isin(prints, self.sketch).sum() > 0.1 * len(prints))  # a few may be equal by chance
