"""Update rules on one flat tensor: SGD, Adam (Kingma and Ba 2015), AdamW (Loshchilov and Hutter 2019) and
Muon (Jordan et al. 2024).

They call the fused kernels that `torch.optim` itself calls. Its wrappers would cost more than the
update of a small network, and import the compiler stack, which takes seconds.
"""

import math
from collections.abc import Sequence
from typing import Literal

import torch

OptimizerName = Literal["adam", "adamw", "sgd", "muon"]
Schedule = Literal["constant", "one_cycle"]

_WARM_SHARE = 0.3
_MUON_GAIN = 5.0  # times the learning rate: an orthogonal step has much smaller entries than Adam's
_MUON_WIDTH = 16  # matrices no wider, such as embeddings and heads, are left to AdamW
# Each round maps a singular value s to a s + b s³ + c s⁵. Together they bring all but the least near 1.
_NEWTON_SCHULZ = [(4.0848, -6.8946, 2.927), (3.7418, -5.5913, 2.3037), (2.8769, -3.1427, 1.2046)]


class Optimizer:
    """Adam, AdamW, SGD with momentum, or Muon. Fill `gradients`, one a parameter, then call `step`."""

    def __init__(
        self,
        name: OptimizerName,
        parameters: Sequence[torch.Tensor],
        weight_decay: float,
        betas: tuple[float, float],
        momentum: float = 0.9,
    ) -> None:
        """The parameters become views of one flat tensor, `weights`."""
        self.weights = weights = torch.cat([parameter.detach().reshape(-1) for parameter in parameters])
        self.gradient = torch.zeros_like(weights)
        self.gradients = _views(self.gradient, parameters)
        for parameter, view in zip(parameters, _views(weights, parameters), strict=True):
            parameter.data = view
        self._matrices = [
            (parameter.data, gradient, torch.zeros_like(gradient))
            for parameter, gradient in zip(parameters, self.gradients, strict=True)
            if name == "muon" and parameter.ndim > 1 and min(parameter.shape[-2:]) > _MUON_WIDTH
        ]
        self._name, self._decay, self._betas, self._momentum = name, weight_decay, betas, momentum
        self._mean, self._square = torch.zeros_like(weights), torch.zeros_like(weights)
        self._steps = torch.zeros((), device=weights.device)
        self._one = torch.ones((), device=weights.device)

    def step(self, rate: float) -> None:
        if self._name == "sgd":
            self._mean.mul_(self._momentum).add_(self.gradient).add_(self.weights, alpha=self._decay)
            self.weights.sub_(self._mean, alpha=rate)
            return
        for matrix, gradient, momentum in self._matrices:
            momentum.lerp_(gradient, 1 - self._momentum)
            matrix.sub_(_orthogonal(gradient.lerp(momentum, self._momentum)), alpha=_MUON_GAIN * rate)
            gradient.zero_()  # so that AdamW only decays it
        kernel = torch._fused_adam_ if self._name == "adam" else torch._fused_adamw_
        kernel(
            [self.weights],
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


def _views(flat: torch.Tensor, shaped: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    pieces = torch.split(flat, [tensor.numel() for tensor in shaped])
    return [piece.view_as(tensor) for piece, tensor in zip(pieces, shaped, strict=True)]


def _orthogonal(matrices: torch.Tensor) -> torch.Tensor:
    """The same singular vectors with singular values of about 1, so that rare directions learn as fast."""
    if matrices.shape[-2] > matrices.shape[-1]:
        return _orthogonal(matrices.mT).mT
    x: torch.Tensor = matrices.reshape(-1, *matrices.shape[-2:])
    x = x / (torch.linalg.matrix_norm(x, keepdim=True) + 1e-12)
    for a, b, c in _NEWTON_SCHULZ:
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), x, beta=a)
    return x.reshape(matrices.shape)


def rate_factor(schedule: Schedule, progress: float) -> float:
    """The share of the peak learning rate at `progress`, from 0 to 1, through the planned steps."""
    if schedule == "constant":
        return 1.0
    if progress < _WARM_SHARE:
        return 0.04 + 0.96 * math.sin(math.pi / 2 * progress / _WARM_SHARE) ** 2
    return math.cos(math.pi / 2 * (min(progress, 1) - _WARM_SHARE) / (1 - _WARM_SHARE)) ** 2
