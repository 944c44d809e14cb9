"""A spec's loss and penalties on some rows: all that a network needs to know of either.

To train:    encode `objective.inputs`; for each of `objective.batches(...)`, run the network on the rows
             `objective.rows_to_run(batch)` of them, and minimise `objective.loss(outputs, batch)`.
To validate: with an objective on the validation rows, predict all of its `inputs` and call `score`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from leadtime_models.arrays import Floats, Integers, Numeric, library_of, spaced, take_rows
from leadtime_models.data.examples import Examples, TableLayout
from leadtime_models.data.rows import Inputs
from leadtime_models.data.scaling import Scaler
from leadtime_models.learners.losses.base import Outcome
from leadtime_models.learners.penalties.base import Setting
from leadtime_models.learners.spec import TrainingSpec
from leadtime_models.learners.units import Units

if TYPE_CHECKING:
    import torch


_SHORTEST_RUN = 8  # times in a batch, below which a Sharpe ratio is noise


class Objective:
    """With a `device` it takes torch tensors there, for training. Without, NumPy arrays, for scoring."""

    def __init__(
        self,
        spec: TrainingSpec,
        layout: TableLayout,
        rows: Examples,
        units: Units,
        device: torch.device | None = None,
    ) -> None:
        self.units, self._rows, self._loss, self._bounds = units, rows, spec.loss, layout.bounds
        self._constant = _converter(device)
        self._penalties = spec.training.penalties or []
        self.by_time = spec.by_time

        weights = rows.cell_weights()
        self._weights = None if (weights == 1).all() else self._constant(weights / weights.mean())
        self._actual = self._constant(np.nan_to_num(units.standard(rows.targets)))
        self._times = self._constant(rows.times) if self.by_time else None

        self._prepared = []
        if self._penalties:
            setting = Setting(rows, layout, units, _spreads(rows.inputs), self._constant)
            self._prepared = [penalty.prepare(setting) for penalty in self._penalties]
        self._pays_turnover = bool(getattr(self._loss, "turnover_cost", 0))
        views = [rows.previous()] if self._pays_turnover else []
        self.inputs, places = _gather(
            rows.inputs, [*views, *(v for each in self._prepared for v in each.views)]
        )
        self._places = [self._constant(place) for place in places]
        self.views = 1 + len(places)  # give a row's views the same dropout mask, if the network has one

    def batches(self, size: int, random: np.random.Generator | None) -> list[Integers]:
        """An epoch's row numbers, shuffled if `random` is given.

        If `by_time`, each batch is a run of at least `size` whole times, and every member of an ensemble must
        use it. Otherwise any row numbers will do, and a kind may draw its own, as [members, rows].
        """
        count = len(self._rows)
        if not self.by_time:
            order = np.arange(count) if random is None else random.permutation(count)
            return np.split(order, range(size, count, size))
        starts, size = self._rows.time_starts(), max(size, _SHORTEST_RUN)
        runs = max(len(starts) // size, 1)
        # The cuts move from epoch to epoch, so that no run of times is always judged as one.
        shift = 0 if random is None else int(random.integers(-(size // 4), size // 4 + 1))
        cuts = np.arange(1, runs) * len(starts) // runs + shift
        batches: list[Integers] = np.split(np.arange(count), starts[cuts])
        return batches if random is None else [batches[place] for place in random.permutation(runs)]

    def rows_to_run(self, batch: Numeric) -> Numeric:
        """[..., rows] to [..., views × rows]: the batch, then each view's companions, as rows of `inputs`."""
        if not self._places:
            return batch
        return library_of(batch).concatenate([batch, *(place[batch] for place in self._places)], -1)

    def loss(self, outputs: Numeric, batch: Numeric, emphasis: Numeric | None = None) -> Numeric:
        """The loss plus penalties of a network's `outputs` [..., views × rows, targets], in `units`.

        `emphasis` is a kind's own weight for each of the batch's cells, on top of the user's.
        """
        total, penalties = self._terms(self.units.link(outputs), batch, emphasis)
        for penalty, value in zip(self._penalties, penalties, strict=True):
            total = total + penalty.strength * value
        return total

    def score(self, predictions: Floats) -> float:
        """The loss plus penalties, from predictions in the targets' own units for all of `inputs`."""
        loss, penalties = self.measure(predictions)
        return loss + sum(
            each.strength * value for each, value in zip(self._penalties, penalties, strict=True)
        )

    def measure(self, predictions: Floats) -> tuple[float, list[float]]:
        """As `score`, but the loss alone, and each penalty before its strength."""
        batch = self._constant(np.arange(len(self._rows)))
        with np.errstate(all="ignore"):
            standard = self._constant(self.units.standard(predictions.clip(*self._bounds)))
            loss, penalties = self._terms(standard[self.rows_to_run(batch)], batch, None)
        return float(loss), [float(value) for value in penalties]

    def _terms(
        self, standard: Numeric, batch: Numeric, emphasis: Numeric | None
    ) -> tuple[Numeric, list[Numeric]]:
        count, views = batch.shape[-1], []
        if self._places:
            standard, *views = (standard[..., k * count : (k + 1) * count, :] for k in range(self.views))
        weights = None if self._weights is None else take_rows(self._weights, batch)
        if emphasis is not None:
            weights = emphasis if weights is None else weights * emphasis
        outcome = Outcome(standard, take_rows(self._actual, batch), weights)
        if self._pays_turnover:
            outcome.before = views.pop(0)
        if self._times is not None:
            outcome.time_ends = time_ends(self._times[batch])
        values = [each.term(outcome, [views.pop(0) for _ in each.views], batch) for each in self._prepared]
        return self._loss.value(outcome), values


def time_ends(times: Numeric) -> Numeric:
    """Marks the last row of each distinct time."""
    ends = times != library_of(times).roll(times, -1)
    ends[-1] = True
    return ends


def _converter(device: torch.device | None) -> Callable[[Numeric], Numeric]:
    if device is None:
        return np.asarray
    import torch

    return lambda array: torch.tensor(
        array, dtype=torch.float32 if array.dtype.kind == "f" else torch.int64, device=device
    )


def _spreads(inputs: Inputs) -> Floats:
    factors = Scaler.fit(inputs.numbers[spaced(len(inputs), 20_000)]).factor
    return 1 / np.where(factors > 0, factors, 1.0)


def _gather(inputs: Inputs, views: list[Integers | Inputs]) -> tuple[Inputs, list[Integers]]:
    """The rows followed by their altered copies, and where each view's companions are among them all."""
    blocks = [inputs]
    places: list[Integers] = []
    for view in views:
        if isinstance(view, Inputs):
            places.append(np.arange(len(inputs)) + len(inputs) * len(blocks))
            blocks.append(view)
        else:
            places.append(view)
    if len(blocks) > 1:
        inputs = Inputs(
            np.concatenate([b.numbers for b in blocks]), np.concatenate([b.codes for b in blocks])
        )
    return inputs, places
