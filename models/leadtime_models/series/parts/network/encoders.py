"""Ways to sum up a window in one vector: this is all that the kinds of network differ in."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import Numeric, library_of
from leadtime_models.learners.networks.perceptron import EncoderActivation, Perceptron
from leadtime_models.series.parts.network.layers import Drop, Weights, affine, layer, sigmoid, silu


def _with_recent(summary: Numeric, recent: Numeric) -> Numeric:
    return library_of(summary).concatenate([summary, 0.5 * recent.reshape(*summary.shape[:2], -1)], -1)


@dataclass(frozen=True)
class Residual:
    """The default's: one residual block."""

    tag = "residual"

    width: int = presets.SeriesNetwork.width
    dropout: float = presets.SeriesNetwork.dropout
    head_intercept: bool = True

    def initial_weights(self, summary: int, recent: tuple[int, ...], random: np.random.Generator) -> Weights:
        enter = layer("enter", summary + recent[0] * recent[1], self.width, random)
        return enter | layer("block", self.width, self.width, random)

    def encode(self, weights: Weights, summary: Numeric, recent: Numeric, drop: Drop) -> Numeric:
        hidden = affine(weights, "enter", drop(_with_recent(summary, recent), self.dropout))
        return hidden + silu(affine(weights, "block", silu(hidden)))


@dataclass(frozen=True)
class Lean(Residual):
    """The default's for large forecasts. Its decoder has ReLU for SiLU, which halves the network's time."""

    tag = "lean"


@dataclass(frozen=True)
class Dense:
    """The layers of the `mlp` kind, over the whole window at once. It has one member."""

    tag = "dense"

    widths: list[int]
    activation: EncoderActivation
    dropout: float
    skip_connections: bool
    intercept: bool
    head_intercept: bool
    width: int = presets.SeriesNetwork.width

    def initial_weights(self, summary: int, recent: tuple[int, ...], random: np.random.Generator) -> Weights:
        weights: Weights = {}
        for depth, (inputs, outputs) in enumerate(pairwise([summary + recent[0] * recent[1], *self.widths])):
            weights |= layer(f"encoder.{depth}.weight", inputs, outputs, random, bias=False)
            if self.intercept:
                weights[f"encoder.{depth}.bias"] = np.zeros(outputs)
            if self.skip_connections and inputs != outputs:
                weights |= layer(f"encoder.{depth}.projection", inputs, outputs, random, bias=False)
        return weights | layer("head.weight", self.widths[-1], self.width, random, bias=False)

    def encode(self, weights: Weights, summary: Numeric, recent: Numeric, drop: Drop) -> Numeric:
        own = {name: array[0] for name, array in weights.items() if "." in name}
        rows, ones = _with_recent(summary, recent)[0], library_of(summary).ones
        masks = [drop(ones((len(rows), width), dtype=rows.dtype), self.dropout) for width in self.widths]
        return Perceptron.from_arrays(own, self.activation, "identity", self.skip_connections)(rows, masks)[
            None
        ]


@dataclass(frozen=True)
class Recurrent:
    """An LSTM over the recent steps. Its last state joins the window's summary."""

    tag = "lstm"

    width: int
    layers: int
    dropout: float
    head_intercept: bool = True
    most_steps: int = presets.SeriesNetwork.lstm_steps

    def _patch(self, steps: int) -> int:
        return -(-steps // self.most_steps)

    def initial_weights(self, summary: int, recent: tuple[int, ...], random: np.random.Generator) -> Weights:
        weights = layer("enter", summary + self.width, self.width, random)
        for number in range(self.layers):
            inputs = self.width if number else self._patch(recent[0]) * recent[1]
            weights |= layer(f"input{number}", inputs, 4 * self.width, random)
            weights |= layer(f"state{number}", self.width, 4 * self.width, random, bias=False)
            weights[f"input{number}_bias"][:, self.width : 2 * self.width] = 1  # begin by remembering
        return weights

    def encode(self, weights: Weights, summary: Numeric, recent: Numeric, drop: Drop) -> Numeric:
        patch = self._patch(recent.shape[2])
        starts = range(recent.shape[2] % patch, recent.shape[2], patch)
        sequence = [recent[:, :, start : start + patch].reshape(*summary.shape[:2], -1) for start in starts]
        for number in range(self.layers):
            sequence = self._run(weights, number, sequence)
        joined = library_of(summary).concatenate([summary, sequence[-1]], -1)
        return silu(affine(weights, "enter", drop(joined, self.dropout)))

    def _run(self, weights: Weights, number: int, sequence: list[Numeric]) -> list[Numeric]:
        library, width = library_of(sequence[0]), self.width
        states: list[Numeric] = []
        memory = 0.0
        for step in sequence:
            sums = affine(weights, f"input{number}", step)
            if states:
                sums = sums + affine(weights, f"state{number}", states[-1])
            gates = sigmoid(sums[..., : 3 * width])  # input, forget, output
            memory = (
                gates[..., :width] * library.tanh(sums[..., 3 * width :]) + gates[..., width:-width] * memory
            )
            states.append(gates[..., -width:] * library.tanh(memory))
        return states


@dataclass(frozen=True)
class Convolutional:
    """Causal convolutions whose dilation grows by `kernel` a layer, until one output sees every recent step.

    Only the newest output is used, so each layer is computed just at the steps that feed it.
    """

    tag = "cnn"

    width: int
    kernel: int
    dropout: float
    head_intercept: bool = True

    def _depth(self, steps: int) -> int:
        return next(depth for depth in range(1, steps + 2) if self.kernel**depth >= steps)

    def initial_weights(self, summary: int, recent: tuple[int, ...], random: np.random.Generator) -> Weights:
        weights = layer("enter", summary + self.width, self.width, random)
        weights |= layer("lift", recent[1], self.width, random)
        for number in range(self._depth(recent[0])):
            weights |= layer(f"convolution{number}", self.kernel * self.width, self.width, random)
        return weights

    def encode(self, weights: Weights, summary: Numeric, recent: Numeric, drop: Drop) -> Numeric:
        library, (members, windows, steps, channels) = library_of(summary), recent.shape
        hidden = affine(weights, "lift", recent.reshape(members, -1, channels))
        for number in range(self._depth(steps)):
            hidden = hidden.reshape(members, windows, -1, self.width)
            padding = [0 * hidden[:, :, :1]] * (-hidden.shape[2] % self.kernel)
            taps = library.concatenate([*padding, hidden], 2).reshape(members, -1, self.kernel * self.width)
            hidden = taps[..., -self.width :] + silu(affine(weights, f"convolution{number}", taps))
        return silu(affine(weights, "enter", drop(library.concatenate([summary, hidden], -1), self.dropout)))


WindowEncoder = Residual | Lean | Dense | Recurrent | Convolutional
