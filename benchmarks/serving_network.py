"""The bare 46-128-128-1 network that the peers serve. It needs only NumPy, so MLServer's own
environment can import it."""

import os

import numpy as np

WEIGHTS_VARIABLE = "BENCHMARK_WEIGHTS"


class Network:
    def __init__(self) -> None:
        with np.load(os.environ[WEIGHTS_VARIABLE]) as arrays:
            self.layers = [(arrays[f"weight{layer}"], arrays[f"bias{layer}"]) for layer in range(3)]

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        for weight, bias in self.layers[:-1]:
            rows = np.maximum(rows @ weight + bias, 0)
        weight, bias = self.layers[-1]
        return rows @ weight + bias
