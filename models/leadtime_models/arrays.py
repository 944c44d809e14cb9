"""Array types, and what lets one formula run on both NumPy (serving) and torch (training)."""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import fields, is_dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Numeric = Any  # a NumPy array or a torch tensor


def library_of(array: Numeric) -> Any:
    """`numpy` or `torch`, whichever the array belongs to. It never imports torch."""
    return np if isinstance(array, np.ndarray | np.generic) else sys.modules["torch"]


def take_rows(matrix: Numeric, rows: Numeric) -> Numeric:
    """`matrix[rows]`. In torch, indexing costs several times as much as this."""
    if isinstance(matrix, np.ndarray):
        return matrix[rows]
    return matrix.index_select(0, rows) if rows.ndim == 1 else library_of(matrix).embedding(matrix, rows)


def spaced(count: int, most: int) -> Integers:
    """Up to `most` indexes below `count`, ascending, one from each equal stretch.

    The place within each stretch is random but fixed, so the sample does not beat with a season.
    """
    if count <= most:
        return np.arange(count)
    edges = np.arange(most + 1) * count // most
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])


def memory_of(value: Any) -> int:
    """Roughly the bytes that a fitted object holds in its fields."""
    if isinstance(value, str):
        return 100 + len(value)
    if isinstance(value, bytes):
        return 3 * len(value)  # trees: as stored, decoded, and as LightGBM holds them
    if isinstance(value, BaseModel):
        return 10 * len(
            value.model_dump_json(warnings=False)
        )  # Python's objects take several times their JSON
    if is_dataclass(value):
        value = [getattr(value, member.name) for member in fields(value)]
    if isinstance(value, dict | list | tuple):
        return sum(map(memory_of, value.values() if isinstance(value, dict) else value))
    return int(getattr(value, "nbytes", 32))


Piece = TypeVar("Piece")
Result = TypeVar("Result")


def in_threads(work: Callable[[Piece], Result], pieces: Sequence[Piece], threads: int) -> list[Result]:
    """In order. NumPy lets go of the interpreter's lock, so pieces of some size run side by side."""
    if threads == 1 or len(pieces) == 1:
        return list(map(work, pieces))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, pieces))


class unlocked_property(cached_property[Result]):
    """A `cached_property` for work in threads. Before Python 3.12, all objects of a class share its lock."""

    def __init__(self, work: Callable[[Any], Result]) -> None:
        super().__init__(work)
        self.lock = nullcontext()


def fields_of(instance: object, base: type[Any]) -> dict[str, Any]:
    """Its values of a dataclass's fields, from which to make a subclass of that."""
    return {each.name: getattr(instance, each.name) for each in fields(base)}
