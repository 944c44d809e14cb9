"""What every learner is given, and what it gives back."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from leadtime_models.arrays import spaced
from leadtime_models.monitor import Monitor
from leadtime_models.report import Epoch
from leadtime_models.series.forecasters.examples import Examples, Source
from leadtime_models.series.forecasters.protocol import Floats, Indexes
from leadtime_models.series.forecasters.windows import Inputs
from leadtime_models.spec import Spec

TRAINING_CELLS = 150_000  # windows x steps ahead that are held at once
VALIDATION_CELLS = 16_000

Learner = TypeVar("Learner")


@dataclass
class Lesson:
    spec: Spec
    train: Examples
    validation: Examples
    train_source: Source
    whole_source: Source  # training, gap and validation steps
    monitor: Monitor
    threads: int
    random: np.random.Generator
    started: float  # by time.monotonic

    @cached_property
    def everything(self) -> Examples:
        return self.whole_source.draw(TRAINING_CELLS, self.random) or self.train

    def seconds(self, share: float) -> float | None:
        """This share of what is left of `max_seconds`."""
        limit = self.spec.training.max_seconds
        return None if limit is None else max(share * (self.started + limit - time.monotonic()), 1e-3)


@dataclass(frozen=True)
class Learned(Generic[Learner]):
    held_out: Learner
    refit: Callable[[], Learner]  # learns from every step, for as long as the best epoch says
    epochs: list[Epoch]
    best_epoch: int
    details: Callable[[Learner], dict[str, Any]] = lambda _: {}
    timed_out: bool = False


def rows_of(
    examples: Examples,
    cells: Callable[[Inputs, Indexes, Indexes], Floats],
    most: int,
    usable: Floats | bool = True,
) -> tuple[Floats, Floats, Floats]:
    """Up to `most` steps that have a value, as a matrix, their errors and their weights."""
    windows, steps = np.nonzero((examples.weights > 0) & usable)
    chosen = spaced(len(windows), most)
    windows, steps = windows[chosen], steps[chosen]
    return (
        cells(examples.inputs, windows, steps),
        examples.errors[windows, steps],
        examples.chances[windows] * examples.weights[windows, steps],
    )
