"""Numbers such as -999 that an instrument writes where it has no value."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from leadtime_models.errors import listing
from leadtime_models.notices import Notice

_HIGHEST, _FEWEST = -99, 3


def placeholder_warnings(names: Sequence[str], columns: Sequence[pa.ChunkedArray]) -> list[Notice]:
    """Only the user can tell one from a true value, such as a standard refund."""
    found: dict[int, list[str]] = {}
    for name, column in zip(names, columns, strict=True):
        if (number := _placeholder(column)) is not None:
            found.setdefault(number, []).append(name)
    return [
        Notice(
            code="placeholder",
            message=f"{listing(named)} often holds {number}, far below all its other values. "
            f"If that means no value, give missing={number}.",
        )
        for number, named in found.items()
    ]


def _placeholder(column: pa.ChunkedArray) -> int | None:
    if not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
        return None
    least = pc.min(column).as_py()
    if least is None or not least <= _HIGHEST or least % 1:
        return None
    is_least = pc.equal(column, least)
    low, high = pc.min_max(column.filter(pc.invert(is_least))).as_py().values()
    stands_apart = low is not None and 0 < high - low < low - least
    return int(least) if stands_apart and pc.sum(is_least).as_py() >= _FEWEST else None
