"""What the table networks share as tasks of the one loop: their rows, batches and objective."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch

from leadtime_models.arrays import Floats, Integers
from leadtime_models.data.examples import Examples
from leadtime_models.learners.loop import training_device
from leadtime_models.learners.objective import Objective
from leadtime_models.learners.units import Units
from leadtime_models.table.problem import TableProblem


class TableTask:
    def __init__(self, problem: TableProblem) -> None:
        self._problem, self._training = problem, problem.spec.training
        self._device, self._random = training_device(), np.random.default_rng(self._training.seed)

    def _learn_from(self, rows: Examples, units: Units, steps: int | None = None) -> None:
        """An epoch is so many `steps`, or else one pass over the rows."""
        size = self._training.batch_size or len(rows)
        self._objective = Objective(self._problem.spec, self._problem.layout, rows, units, self._device)
        self.steps_per_epoch = steps or len(self._objective.batches(size, None))
        self._stream = self._endless_batches(size, whole_passes=steps is None)

    def _endless_batches(self, size: int, whole_passes: bool) -> Iterator[Integers]:
        random = self._random if self._training.shuffle else None
        while True:
            batches = self._objective.batches(size, random)
            if not whole_passes and random is not None and len(batches) > 1 and 2 * len(batches[-1]) < size:
                batches.pop()  # a few rows make a noisy step, and the next shuffle brings them back
            yield from batches

    def _next_batches(self, count: int) -> list[torch.Tensor]:
        """Row numbers. One tensor is made for them all, which costs less than one each."""
        batches = list(islice(self._stream, count))
        joined = torch.from_numpy(np.concatenate(batches)).to(self._device)
        return list(joined.split_with_sizes([len(batch) for batch in batches]))


def to_numpy(tensor: torch.Tensor) -> Floats:
    array: Floats = tensor.detach().cpu().numpy().copy()
    return array
