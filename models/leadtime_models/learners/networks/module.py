"""The perceptron as a plain torch module. The `mlp` kind starts from its weights."""

from collections.abc import Sequence
from itertools import pairwise
from typing import get_args

import torch
from torch import nn

from leadtime_models.learners.networks.perceptron import EncoderActivation, HeadActivation

_ACTIVATIONS = {"identity": nn.Identity, "tanh": nn.Tanh, "relu": nn.ReLU, "sigmoid": nn.Sigmoid}


class HiddenLayer(nn.Module):
    def __init__(self, inputs: int, outputs: int, activation: str, bias: bool, dropout_p: float, skip: bool):
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=bias)
        self.activation = _ACTIVATIONS[activation]()
        self.dropout = nn.Dropout(dropout_p)
        self.skip: nn.Module | None = None
        if skip:
            self.skip = nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor = self.dropout(self.activation(self.linear(x)))
        return output if self.skip is None else output + self.skip(x)


class MultiLayerPerceptron(nn.Module):
    """An `encoder` of hidden layers, and a `head` with one output for each target.

    `n_latent` is one width or a list. A skip connection adds a hidden layer's input to its output, through
    a linear map where the widths differ. Dropout is off in `eval()` mode.
    """

    def __init__(
        self,
        n_inputs: int,
        n_latent: int | Sequence[int],
        n_outputs: int,
        encoder_activation: EncoderActivation = "tanh",
        head_activation: HeadActivation = "identity",
        fit_encoder_intercept: bool = False,
        fit_head_intercept: bool = True,
        dropout_p: float = 0,
        skip_connections: bool = False,
    ) -> None:
        super().__init__()
        widths = list(n_latent) if isinstance(n_latent, Sequence) else [n_latent]
        if not widths or min(n_inputs, *widths, n_outputs) < 1:
            raise ValueError("n_inputs, n_outputs and every width in n_latent must be at least 1.")
        if encoder_activation not in get_args(EncoderActivation):
            raise ValueError(f"encoder_activation must be one of {get_args(EncoderActivation)}.")
        if head_activation not in get_args(HeadActivation):
            raise ValueError(f"head_activation must be one of {get_args(HeadActivation)}.")
        if not 0 <= dropout_p <= 0.5:
            raise ValueError(f"dropout_p must lie in 0 to 0.5, not {dropout_p}.")
        layers = [
            HiddenLayer(
                inputs, outputs, encoder_activation, fit_encoder_intercept, dropout_p, skip_connections
            )
            for inputs, outputs in pairwise([n_inputs, *widths])
        ]
        self.encoder = nn.Sequential(*layers)
        self.head = nn.Sequential(
            nn.Linear(widths[-1], n_outputs, bias=fit_head_intercept), _ACTIVATIONS[head_activation]()
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor = self.head(self.encoder(x))
        return output

    def bare_weights(self) -> dict[str, torch.Tensor]:
        """Copies of the parameters as `Perceptron` names them, with matrices as [inputs, outputs]."""
        return {
            _bare_name(name): parameter.detach().t().clone(memory_format=torch.contiguous_format)
            for name, parameter in self.named_parameters()
        }

    def take_weights(self, bare: dict[str, torch.Tensor]) -> None:
        self.load_state_dict({name: bare[_bare_name(name)].t() for name in self.state_dict()})


def _bare_name(name: str) -> str:
    return name.replace("linear.", "").replace("skip.weight", "projection").replace("head.0", "head")
