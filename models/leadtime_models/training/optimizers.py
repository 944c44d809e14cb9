"""Update rules on one flat tensor.

They call the fused kernels that `torch.optim` itself calls. Its wrappers would cost more than the
update of a small network, and import the compiler stack, which takes seconds.
"""

import math
from typing import Literal

import torch

OptimizerName = Literal["adam", "adamw", "sgd"]
Schedule = Literal["constant", "one_cycle"]

_MOMENTUM = 0.9
_WARM_SHARE = 0.3


class Optimizer:
    """Adam, AdamW, or SGD with momentum. Write the gradient into `gradient`, then call `step`."""

    def __init__(
        self, name: OptimizerName, weights: torch.Tensor, weight_decay: float, betas: tuple[float, float]
    ) -> None:
        self.gradient = torch.zeros_like(weights)
        self._name, self._weights, self._decay, self._betas = name, weights, weight_decay, betas
        self._mean, self._square = torch.zeros_like(weights), torch.zeros_like(weights)
        self._steps = torch.zeros((), device=weights.device)
        self._one = torch.ones((), device=weights.device)

    def step(self, rate: float) -> None:
        if self._name == "sgd":
            self._mean.mul_(_MOMENTUM).add_(self.gradient).add_(self._weights, alpha=self._decay)
            self._weights.sub_(self._mean, alpha=rate)
            return
        kernel = torch._fused_adam_ if self._name == "adam" else torch._fused_adamw_
        kernel(
            [self._weights],
            [self.gradient],
            [self._mean],
            [self._square],
            [],
            [self._steps.add_(self._one)],
            lr=rate,
            beta1=self._betas[0],
            beta2=self._betas[1],
            weight_decay=self._decay,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )


def rate_factor(schedule: Schedule, progress: float) -> float:
    """The share of the peak learning rate at `progress`, from 0 to 1, through the planned steps."""
    if schedule == "constant":
        return 1.0
    if progress < _WARM_SHARE:
        return 0.04 + 0.96 * math.sin(math.pi / 2 * progress / _WARM_SHARE) ** 2
    return math.cos(math.pi / 2 * (min(progress, 1) - _WARM_SHARE) / (1 - _WARM_SHARE)) ** 2
