"""Rows with their targets, in time order: what models learn from and are scored on."""

from dataclasses import dataclass, field, replace

import numpy as np

from leadtime_models.arrays import Floats, Integers
from leadtime_models.data.rows import Inputs


@dataclass(frozen=True)
class TableLayout:
    """The names behind the columns of `Inputs` and `Examples`."""

    numbers: list[str]
    categories: list[str]
    targets: list[str]
    levels: list[list[str]]  # of each category: code k is levels[k - 1]; those in training rows come first
    sizes: list[int]  # of each category: one more than its highest code in training rows
    bounds: Floats  # [2, targets]: the lowest and highest value served, perhaps infinite

    @property
    def refit_sizes(self) -> list[int]:
        return [len(levels) + 1 for levels in self.levels]


@dataclass(frozen=True)
class Examples:
    """Every row has at least one target, and a weight above 0. Never write to these arrays."""

    inputs: Inputs
    targets: Floats  # [rows, targets] float64 in their own units, NaN for empty
    weights: Floats | None  # [rows], with a mean of 1 over the training rows
    times: Integers  # [rows] ascending keys; row numbers if the table has no time
    series: Integers  # [rows] from 0; all 0 if the spec names no series
    extras: dict[str, Floats] = field(default_factory=dict)  # what penalties need beside the features

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: slice | Integers) -> "Examples":
        weights = None if self.weights is None else self.weights[rows]
        extras = {name: values[rows] for name, values in self.extras.items()}
        return Examples(
            self.inputs[rows], self.targets[rows], weights, self.times[rows], self.series[rows], extras
        )

    def within(self, sizes: list[int]) -> "Examples":
        return replace(self, inputs=self.inputs.within(sizes))

    def of_target(self, place: int) -> "Examples":
        return replace(self, targets=self.targets[:, [place]])

    def cell_weights(self) -> Floats:
        """[rows, targets]: the row's weight, and 0 where the target is empty."""
        seen = ~np.isnan(self.targets)
        return seen * (1.0 if self.weights is None else self.weights[:, None])

    def previous(self) -> Integers:
        """Each row's predecessor in its own series, among these rows. A series' first row gives itself."""
        order = np.argsort(self.series, kind="stable")
        follows = self.series[order[1:]] == self.series[order[:-1]]
        previous = np.arange(len(self))
        previous[order[1:][follows]] = order[:-1][follows]
        return previous

    def time_starts(self) -> Integers:
        """The first row of each distinct time."""
        return np.flatnonzero(np.r_[True, self.times[1:] != self.times[:-1]])
