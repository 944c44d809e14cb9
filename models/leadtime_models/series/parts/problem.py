"""What a kind is given to fit the parts of a series model, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import in_threads, spaced
from leadtime_models.learners.spec import TrainingSpec
from leadtime_models.learners.time_limit import TimeLimit
from leadtime_models.monitor import Monitor
from leadtime_models.report import Epoch
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.features.featurizer import Featurizer
from leadtime_models.series.features.fitting import refit_featurizer
from leadtime_models.series.features.samples import Origins, WindowSample, WindowSampler
from leadtime_models.series.features.windows import WindowInputs
from leadtime_models.series.panel import Panel
from leadtime_models.series.parts.part import Part
from leadtime_models.series.quantiles import QuantileGrid


@dataclass
class SeriesProblem:
    spec: TrainingSpec
    grid: QuantileGrid
    sampler: WindowSampler  # of the training steps
    train: WindowSample
    validation: WindowSample  # like `train`, perhaps thinned
    monitor: Monitor
    threads: int
    random: np.random.Generator
    time_limit: TimeLimit

    @property
    def panel(self) -> Panel:
        return self.sampler.panel

    @property
    def featurizer(self) -> Featurizer:
        return self.sampler.featurizer

    @property
    def separate_windows(self) -> float:
        """How many training windows there would be if none overlapped, over all targets."""
        return self.train.independent * (1 + presets.Blending.target_worth * (len(self.spec.targets) - 1))

    @cached_property
    def final_featurizer(self) -> Featurizer:
        """For a refit."""
        return refit_featurizer(self.featurizer, self.panel, self.threads)

    def sampler_from(self, starts: Indexes) -> WindowSampler:
        """Of the windows from these origins to the end of the data."""
        stretch = Origins(np.maximum(starts, 1), self.panel.lengths)
        return WindowSampler(self.panel, self.final_featurizer, stretch, self.threads)

    @cached_property
    def everything(self) -> WindowSample:
        """For a refit: the training windows, and a denser sample of those that reach later steps."""
        later = self.sampler_from(self.sampler.stretch.ends - self.panel.horizon + 1)
        cells = min(1.5 * later.cells / self.sampler.cells, 1) * presets.Sampling.training_cells
        sample = later.draw(int(cells), self.random)
        return self.train if sample is None else WindowSample.join([self.train, sample])

    def refitted(self, parts: dict[str, FittedPart]) -> dict[str, Part]:
        if parts:
            _ = self.everything  # drawn once, before they run side by side
        return dict(
            zip(parts, in_threads(lambda part: part.refit(), list(parts.values()), self.threads), strict=True)
        )

    def only_epoch(self, part: Part) -> Epoch:
        """For a part that gives only a median, and is fitted in one go. Also tells the monitor."""
        sample = self.train.take(spaced(len(self.train), len(self.validation)))
        train, validation = (
            np.average((part.quantiles(one.inputs)[..., 0] - one.errors) ** 2, weights=one.weights + 1e-12)
            for one in (sample, self.validation)
        )
        epoch = Epoch(epoch=1, train_loss=train, validation_loss=validation)
        self.monitor.epoch(epoch)
        return epoch


@dataclass(frozen=True)
class FittedPart:
    held_out: Part
    refit: Callable[[], Part]  # learns from every step, for as long as the best epoch says
    epochs: list[Epoch]
    best_epoch: int
    describe: Callable[[Any], dict[str, Any]] = lambda part: {}  # what a version shows of the served part


class SeriesKind(Protocol):
    def fit_parts(self, problem: SeriesProblem) -> dict[str, FittedPart]: ...


def rows_of(
    sample: WindowSample, cells: Callable[[WindowInputs, Indexes, Indexes], Floats], most: int
) -> tuple[Floats, Floats, Floats]:
    """Up to `most` steps that have a value, as a matrix, with their errors and weights."""
    windows, steps = np.nonzero(sample.weights)
    chosen = spaced(len(windows), most)
    windows, steps = windows[chosen], steps[chosen]
    weights = sample.chances[windows] * sample.weights[windows, steps]
    return cells(sample.inputs, windows, steps), sample.errors[windows, steps], weights
