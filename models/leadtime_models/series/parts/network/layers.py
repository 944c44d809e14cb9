"""Building blocks that run on NumPy arrays and on torch tensors."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from leadtime_models.arrays import Numeric, library_of

Weights = dict[str, Numeric]  # each with a first axis of members, once they are stacked
Drop = Callable[[Numeric, float], Numeric]


def keep_all(values: Numeric, share: float) -> Numeric:
    """Dropout, when forecasting."""
    return values


def layer(
    name: str, inputs: int, outputs: int, random: np.random.Generator, gain: float = 1.0, bias: bool = True
) -> Weights:
    weights = {name: random.normal(0, 0.6 * gain / np.sqrt(inputs), (inputs, outputs))}
    return weights | ({f"{name}_bias": np.zeros((1, outputs))} if bias else {})


def affine(weights: Weights, name: str, values: Numeric) -> Numeric:
    """Takes [members, rows, inputs]."""
    product, bias = values @ weights[name], weights.get(f"{name}_bias")
    if bias is not None:
        product += bias
    return product


def by_column(weights: Weights, name: str, values: Numeric) -> Numeric:
    """As `affine`, from and to [members, units, rows]: with many rows of few units, NumPy is faster so."""
    product, bias = weights[name].swapaxes(1, 2) @ values, weights.get(f"{name}_bias")
    if bias is not None:
        product += bias.swapaxes(1, 2)
    return product


def relu(values: Numeric) -> Numeric:
    return values.clip(0, np.inf) if isinstance(values, np.ndarray) else values.relu()


def silu(values: Numeric) -> Numeric:
    library = library_of(values)
    if library is not np:
        return library.nn.functional.silu(values)
    divisors = np.negative(values)
    with np.errstate(over="ignore"):
        np.exp(divisors, out=divisors)
    divisors += 1
    return np.divide(values, divisors, out=divisors)


def sigmoid(values: Numeric) -> Numeric:
    return 0.5 + 0.5 * library_of(values).tanh(0.5 * values)
