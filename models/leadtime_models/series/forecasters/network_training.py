"""The series network as a task of the one training loop."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import torch

from leadtime_models.series.forecasters.examples import Examples
from leadtime_models.series.forecasters.knots import LEVELS, pinball
from leadtime_models.series.forecasters.network import Network, forward, knot_constants
from leadtime_models.training.losses.distance import pinball as pinball_errors

STEPS_PER_EPOCH = 25
UNKNOWN_SHARE = 0.15  # of series and categories are hidden in training, so that unseen ones work
PASSES_PER_DRAW = 3


class NetworkTask:
    """Each member sees its own random batches. `redraw` replaces the examples once they are worn."""

    steps_per_epoch = STEPS_PER_EPOCH

    def __init__(
        self,
        network: Network,
        examples: Examples,
        validation: Examples | None,
        batch_size: int,
        random: np.random.Generator,
        redraw: Callable[[], Examples | None] | None = None,
    ) -> None:
        self._start, self._validation, self._batch_size = network, validation, batch_size
        self._random, self._redraw = random, redraw
        self._generator = torch.Generator().manual_seed(int(random.integers(2**31)))
        self._weights = {
            name: torch.tensor(array, requires_grad=True) for name, array in network.weights.items()
        }
        self._members = len(network.weights["embeddings"])
        self._constants = torch.tensor(knot_constants()[0]), torch.tensor(knot_constants()[1])
        self._levels = torch.tensor(LEVELS)
        self._validation_inputs = () if validation is None else network.layout.flat(validation.inputs)
        self._use(examples)

    def _use(self, examples: Examples) -> None:
        *self._inputs, self._rows = self._start.layout.flat(examples.inputs)
        self._examples, self._met = examples, 0
        self._chances = np.cumsum(examples.weights.any(1) * examples.chances, dtype=np.float64)

    @property
    def parameters(self) -> list[torch.Tensor]:
        return list(self._weights.values())

    def network(self) -> Network:
        weights = {name: tensor.detach().numpy().copy() for name, tensor in self._weights.items()}
        return Network(self._start.encoder, self._start.layout, weights)

    def batches(self) -> Iterator[list[torch.Tensor]]:
        if self._redraw and self._met > PASSES_PER_DRAW * len(self._examples):
            self._use(self._redraw() or self._examples)
        shape = self.steps_per_epoch, self._members, self._batch_size
        picks = np.searchsorted(self._chances, self._random.random(shape) * self._chances[-1], side="right")
        rows = self._rows[picks]
        hidden = self._random.random(rows.shape) < UNKNOWN_SHARE
        hidden[..., 0] = False  # the target is always known
        rows = np.where(hidden, self._start.layout.first_rows, rows)
        self._met += self.steps_per_epoch * self._batch_size
        for pick, row in zip(picks, rows, strict=True):
            arrays = [
                *(a[pick] for a in self._inputs),
                row,
                self._examples.errors[pick],
                self._examples.weights[pick],
            ]
            yield [torch.from_numpy(array) for array in arrays]

    def loss(self, batch: list[torch.Tensor]) -> torch.Tensor:
        *flat, errors, weights = batch
        knots = forward(self._weights, self._start.encoder, tuple(flat), self._constants, self._drop)
        losses: torch.Tensor = pinball_errors(knots, errors[..., None], self._levels, 1 - self._levels)
        return (losses.mean(-1) * weights).sum() / weights.sum()

    def _drop(self, values: torch.Tensor, share: float) -> torch.Tensor:
        if not share:
            return values
        return values * ((torch.rand(values.shape, generator=self._generator) >= share) / (1 - share))

    def validation_loss(self) -> float:
        assert self._validation is not None
        with np.errstate(all="ignore"):  # weights that have diverged give a loss that is not finite
            knots = self.network().knots_of_flat(self._validation_inputs)
            return pinball(knots, self._validation.errors, self._validation.weights)
