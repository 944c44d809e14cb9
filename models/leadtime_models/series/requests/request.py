"""What a forecast is asked with."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from leadtime_models.errors import InputError


@dataclass(frozen=True)
class Request:
    """The members of `SeriesModel.forecast`, with Arrow tables and sorted levels."""

    levels: Sequence[float]
    history: pa.Table | None = None
    future: pa.Table | None = None
    lead_times: pa.Table | None = None
    horizon: int | None = None
    series: Sequence[Any] | None = None
    totals: bool = False
    start: str | int | None = None
    end: str | int | None = None
    through: str | int | None = None
    private: bool = False
    among: slice = field(default_factory=lambda: slice(None))
    threads: int = 1


@contextmanager
def reading(name: str) -> Iterator[None]:
    """A request may hold several tables, so an error says which it is about."""
    try:
        yield
    except InputError as error:
        if error.loc == ("through",):
            raise
        raise InputError(f"In `{name}`: {error.message}", (name, *error.loc)) from error
