"""Array types, and what lets one formula run on both NumPy (serving) and torch (training)."""

import sys
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Numeric = Any  # a NumPy array or a torch tensor
State = tuple[dict[str, NDArray[Any]], dict[str, Any]]  # what a checkpoint keeps: arrays, and JSON


def library_of(array: Numeric) -> Any:
    """`numpy` or `torch`, whichever the array belongs to. It never imports torch."""
    return np if isinstance(array, np.ndarray | np.generic) else sys.modules["torch"]


def take_rows(matrix: Numeric, rows: Numeric) -> Numeric:
    """`matrix[rows]`. In torch, indexing costs several times as much as this."""
    if isinstance(matrix, np.ndarray):
        return matrix[rows]
    return matrix.index_select(0, rows) if rows.ndim == 1 else library_of(matrix).embedding(matrix, rows)


def nest(**states: State) -> State:
    """Several states as one. `unnest` takes each back out."""
    arrays = {f"{name}.{key}": array for name, (inner, _) in states.items() for key, array in inner.items()}
    return arrays, {name: info for name, (_, info) in states.items()}


def unnest(state: State, name: str) -> State:
    arrays, info = state
    prefix = f"{name}."
    return {key.removeprefix(prefix): a for key, a in arrays.items() if key.startswith(prefix)}, info[name]


def state_bytes(state: State) -> int:
    """Roughly the memory of what was built from a state. Python's objects take several times their JSON."""
    arrays, info = state
    return sum(array.nbytes for array in arrays.values()) + 10 * len(orjson.dumps(info))


def spaced(count: int, most: int) -> Integers:
    """Up to `most` indexes below `count`, ascending, one from each equal stretch.

    The place within each stretch is random but fixed, so the sample does not beat with a season.
    """
    if count <= most:
        return np.arange(count)
    edges = np.arange(most + 1) * count // most
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])
