"""The perceptron's forward pass on bare arrays: torch's when training, NumPy's when serving."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from leadtime_models.arrays import Floats, Numeric

EncoderActivation = Literal["tanh", "relu", "sigmoid"]
HeadActivation = Literal["identity", "tanh", "relu", "sigmoid"]

_NUMPY_ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "tanh": lambda x: np.tanh(x, out=x),
    "relu": lambda x: np.maximum(x, np.zeros(x.shape[-1], x.dtype), out=x),  # a scalar 0 gets no SIMD loop
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),
}


class Layer(NamedTuple):
    weight: Numeric  # [inputs, outputs]
    bias: Numeric | None
    projection: Numeric | None  # [inputs, outputs], for a skip connection between unequal widths


@dataclass
class Perceptron:
    hidden: list[Layer]
    head: Layer
    encoder_activation: EncoderActivation
    head_activation: HeadActivation
    skip_connections: bool

    def __call__(self, x: Numeric, masks: Sequence[Numeric] = ()) -> Numeric:
        """[rows, inputs] to [rows, targets]. `masks` has each hidden layer's dropout factors."""
        for depth, layer in enumerate(self.hidden):
            output = _dense(x, layer, self.encoder_activation)
            if masks:
                output = output * masks[depth]
            if self.skip_connections:
                output = output + (x if layer.projection is None else x @ layer.projection)
            x = output
        return _dense(x, self.head, self.head_activation)

    def arrays(self) -> dict[str, Numeric]:
        """Every parameter, by name."""
        layers = {f"encoder.{depth}": layer for depth, layer in enumerate(self.hidden)} | {"head": self.head}
        return {
            f"{name}.{part}": array
            for name, layer in layers.items()
            for part, array in layer._asdict().items()
            if array is not None
        }

    @classmethod
    def from_arrays(
        cls, arrays: dict[str, Numeric], encoder: EncoderActivation, head: HeadActivation, skip: bool
    ) -> "Perceptron":
        def layer(name: str) -> Layer:
            return Layer(
                arrays[f"{name}.weight"], arrays.get(f"{name}.bias"), arrays.get(f"{name}.projection")
            )

        depth = sum(name.startswith("encoder.") and name.endswith(".weight") for name in arrays)
        return cls([layer(f"encoder.{k}") for k in range(depth)], layer("head"), encoder, head, skip)


def _dense(x: Numeric, layer: Layer, activation: str) -> Numeric:
    if isinstance(x, np.ndarray):
        x = x @ layer.weight
        if layer.bias is not None:
            x += layer.bias
        return x if activation == "identity" else _NUMPY_ACTIVATIONS[activation](x)
    x = x.mm(layer.weight) if layer.bias is None else layer.bias.addmm(x, layer.weight)
    return x if activation == "identity" else getattr(x, f"{activation}_")()
