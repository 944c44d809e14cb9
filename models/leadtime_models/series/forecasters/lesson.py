"""What every learner is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from leadtime_models.arrays import spaced
from leadtime_models.monitor import Monitor
from leadtime_models.report import Epoch
from leadtime_models.series.forecasters.examples import Examples, Source, Stretch
from leadtime_models.series.forecasters.points import Points
from leadtime_models.series.forecasters.protocol import Floats, Indexes
from leadtime_models.series.forecasters.windows import Inputs, Reader
from leadtime_models.series.panel import Panel
from leadtime_models.spec import Spec
from leadtime_models.training.time_limit import TimeLimit

TRAINING_CELLS = 150_000  # windows x steps ahead that are held at once
VALIDATION_CELLS = 16_000

Learner = TypeVar("Learner", covariant=True)


@dataclass
class Lesson:
    spec: Spec
    source: Source  # the training steps
    train: Examples
    validation: Examples
    monitor: Monitor
    threads: int
    random: np.random.Generator
    time_limit: TimeLimit

    @property
    def panel(self) -> Panel:
        return self.source.panel

    @property
    def reader(self) -> Reader:
        return self.source.reader

    def source_from(self, starts: Indexes) -> Source:
        """The windows from these origins to the end of the data."""
        return Source(self.panel, self.reader, Stretch(np.maximum(starts, 1), self.panel.lengths))

    @cached_property
    def everything(self) -> Examples:
        """For a refit: the training windows, and a denser sample of those that reach later steps."""
        later = self.source_from(self.source.stretch.ends - self.panel.horizon + 1)
        cells = min(1.5 * later.cells / self.source.cells, 1) * TRAINING_CELLS
        examples = later.draw(int(cells), self.random)
        return self.train if examples is None else Examples.join([self.train, examples])

    def only_epoch(self, points: Points) -> Epoch:
        """For a learner that is fitted in one go. Also tells the monitor."""
        sample = self.train.take(spaced(len(self.train), len(self.validation)))
        train, validation = (
            np.average((points.predict(one.inputs) - one.errors) ** 2, weights=one.weights + 1e-12)
            for one in (sample, self.validation)
        )
        epoch = Epoch(epoch=1, train_loss=train, validation_loss=validation)
        self.monitor.epoch(epoch)
        return epoch


@dataclass(frozen=True)
class Learned(Generic[Learner]):
    held_out: Learner
    refit: Callable[[], Learner]  # learns from every step, for as long as the best epoch says
    epochs: list[Epoch]
    best_epoch: int

    def as_part(self, whole: Callable[[Learner], Any]) -> Learned[Any]:
        return Learned(whole(self.held_out), lambda: whole(self.refit()), self.epochs, self.best_epoch)


def rows_of(
    examples: Examples, cells: Callable[[Inputs, Indexes, Indexes], Floats], most: int
) -> tuple[Floats, Floats, Floats]:
    """Up to `most` steps that have a value, as a matrix, with their errors and weights."""
    windows, steps = np.nonzero(examples.weights)
    chosen = spaced(len(windows), most)
    windows, steps = windows[chosen], steps[chosen]
    weights = examples.chances[windows] * examples.weights[windows, steps]
    return cells(examples.inputs, windows, steps), examples.errors[windows, steps], weights
