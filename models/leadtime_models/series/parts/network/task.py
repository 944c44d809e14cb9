"""The series network as a task of the one training loop."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch

from leadtime_models import presets
from leadtime_models.learners.losses.distance import pinball as pinball_errors
from leadtime_models.series.features.samples import WindowSample
from leadtime_models.series.parts.network.forward import SeriesNetwork, forward, head_constants


class NetworkTask:
    """Each member sees its own random batches. `redraw` replaces the examples once they are worn."""

    steps_per_epoch = presets.SeriesNetwork.steps_per_epoch

    def __init__(
        self,
        network: SeriesNetwork,
        examples: WindowSample,
        validation: WindowSample | None,
        batch_size: int,
        random: np.random.Generator,
        redraw: Callable[[], WindowSample | None] | None = None,
    ) -> None:
        self._start, self._validation, self._batch_size = network, validation, batch_size
        self._random, self._redraw = random, redraw
        self._generator = torch.Generator().manual_seed(int(random.integers(2**31)))
        self._weights = {
            name: torch.tensor(array, requires_grad=True) for name, array in network.weights.items()
        }
        self._members = len(network.weights["embeddings"])
        self._constants = tuple(torch.tensor(array) for array in head_constants(network.grid))
        self._levels = torch.tensor(network.grid.levels)
        self._validation_inputs = () if validation is None else network.sizes.flat(validation.inputs)
        self._use(examples)

    def _use(self, examples: WindowSample) -> None:
        *self._inputs, self._rows = self._start.sizes.flat(examples.inputs)
        self._examples, self._met = examples, 0
        self._chances = np.cumsum(examples.weights.any(1) * examples.chances, dtype=np.float64)

    @property
    def parameters(self) -> list[torch.Tensor]:
        return list(self._weights.values())

    def network(self) -> SeriesNetwork:
        weights = {name: tensor.detach().numpy().copy() for name, tensor in self._weights.items()}
        return replace(self._start, weights=weights)

    def batches(self) -> Iterator[list[torch.Tensor]]:
        if self._redraw and self._met > presets.SeriesNetwork.passes_per_draw * len(self._examples):
            self._use(self._redraw() or self._examples)
        shape = self.steps_per_epoch, self._members, self._batch_size
        picks = np.searchsorted(self._chances, self._random.random(shape) * self._chances[-1], side="right")
        rows = self._rows[picks]
        hidden = self._random.random(rows.shape) < presets.SeriesNetwork.unknown_share
        hidden[..., 0] = False  # the target is always known
        rows = np.where(hidden, self._start.sizes.first_rows, rows)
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
        encoder, widest = self._start.encoder, self._start.widest
        quantiles = forward(self._weights, encoder, tuple(flat), self._constants, widest, self._drop)
        losses: torch.Tensor = pinball_errors(quantiles, errors[..., None], self._levels, 1 - self._levels)
        return (losses.mean(-1) * weights).sum() / weights.sum()

    def _drop(self, values: torch.Tensor, share: float) -> torch.Tensor:
        if not share:
            return values
        return values * ((torch.rand(values.shape, generator=self._generator) >= share) / (1 - share))

    def validation_loss(self) -> float:
        assert self._validation is not None
        with np.errstate(all="ignore"):  # weights that have diverged give a loss that is not finite
            quantiles = self.network().quantiles_of_flat(self._validation_inputs)
            return self._start.grid.pinball(quantiles, self._validation.errors, self._validation.weights)
