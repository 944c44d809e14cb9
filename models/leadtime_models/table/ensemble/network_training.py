"""Training the ensemble's networks through the one loop.

At first half the rows come with their era, so that validation can tell whether things drift with time.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from leadtime_models.arrays import Floats, Integers, spaced
from leadtime_models.data.rows import Inputs
from leadtime_models.learners.loop import LearningCurve, Plan, run
from leadtime_models.learners.predictor import CHUNK_ROWS
from leadtime_models.learners.time_limit import OutOfTime
from leadtime_models.presets import LARGEST_LOGARITHM, TableEnsemble, TableFeatures
from leadtime_models.table.cross_fitting import Candidates
from leadtime_models.table.ensemble.blending import ValidationRows
from leadtime_models.table.ensemble.networks import Expansion, Networks, NetworkWeights
from leadtime_models.table.ensemble.normalizer import Relative
from leadtime_models.table.ensemble.normalizing import NormalizedRows
from leadtime_models.table.ensemble.schedule import effort_for, steps_per_epoch
from leadtime_models.table.problem import TableProblem
from leadtime_models.table.task import TableTask, to_numpy

_ROWS_AT_ONCE = 4096

Batch = tuple[torch.Tensor, torch.Tensor, torch.Tensor]  # row numbers, expanded numbers, embedding rows


class NetworkTrainer(TableTask):
    """The loop's task. `fit` stops by the validation rows; `refit` carries on from there with all rows."""

    def __init__(
        self,
        problem: TableProblem,
        normalized: NormalizedRows,
        relative: Relative,
        validation: ValidationRows,
        columns: Integers,
    ) -> None:
        super().__init__(problem)
        self.candidates = Candidates(problem)
        self._validation, self._effort = validation, effort_for(problem.spec, len(problem.everything))
        fast_halves = self._device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
        self._dtype = torch.bfloat16 if fast_halves else torch.float32
        normalizer = normalized.normalizer
        self._expansion = Expansion.fit(
            relative.inputs.numbers, columns, np.flatnonzero(normalizer.divide == 1)
        )
        self.eras_help, self._on_trial, self._eras_helped = (
            False,
            bool(len(normalizer.latest_era)),
            list[bool](),
        )
        if self._on_trial:
            gappy = np.append(self._expansion.gappy, len(normalizer.centre))
            self._expansion = replace(self._expansion, gappy=gappy)
        self._era_scores: list[tuple[float, float]] = []
        self._era_columns = slice(len(normalizer.centre), None)
        self._starts = np.cumsum([0, *normalized.sizes])[:-1]
        self._logarithmic = normalizer.multiplies
        self.parameters = self._initial_parameters(normalized, relative)
        watched = validation.relative.inputs
        timeless = Inputs(watched.numbers.copy(), watched.codes)
        timeless.numbers[:, self._era_columns] = np.nan
        self._watched, self._timeless = (self._tensors(each, watched.codes) for each in (watched, timeless))
        self._plan = Plan.of(self._training, **self._effort.loop)

    def fit(self, normalized: NormalizedRows, relative: Relative, out_of_time: OutOfTime) -> LearningCurve:
        history = self._run(normalized, relative, replace(self._plan, out_of_time=out_of_time))
        self.eras_help, self._on_trial = self._eras_helped[history.best_epoch - 1], False
        return history

    def refit(
        self, normalized: NormalizedRows, relative: Relative, best_epoch: int, out_of_time: OutOfTime
    ) -> None:
        fewest = min(best_epoch, TableEnsemble.least_refit_steps / self.steps_per_epoch)
        epochs = math.ceil(max(TableEnsemble.refit_share * best_epoch, fewest))
        plan = replace(self._plan, epochs=epochs, out_of_time=out_of_time, validate=False, stage="refitting")
        self._run(normalized, relative, plan)

    def _run(self, normalized: NormalizedRows, relative: Relative, plan: Plan) -> LearningCurve:
        problem, units = self._problem, self._problem.units
        self._learn_from(normalized.rows, units, steps_per_epoch(self._effort, len(problem.train)))
        self._inputs = relative.inputs
        spread = relative.spread / units.scale
        offsets = np.log(spread) if self._logarithmic else units.standard(relative.level)
        self._offsets, self._spreads = self._floats(offsets), self._floats(spread)
        # Halfway between squared error, which heeds only the largest series, and weighting all alike.
        plain = problem.spec.loss.kind == "mse" and not self._training.penalties
        self._emphasis = self._floats(spread.mean(0) / spread) if plain else None
        history = run(self, plan, problem.monitor)
        del self._objective, self._inputs, self._stream  # they hold the rows
        return history

    def _initial_parameters(self, normalized: NormalizedRows, relative: Relative) -> list[torch.Tensor]:
        sample = self._expansion(relative.inputs.numbers[spaced(len(normalized.rows), 5000)])
        inputs, targets = (
            sample.shape[1] + TableEnsemble.embedding_width * len(normalized.sizes),
            relative.level.shape[1],
        )
        members, width = self._effort.members, self._effort.width
        first = self._random.normal(0, TableEnsemble.initial_size / inputs**0.5, (members, width, inputs))
        first[..., np.flatnonzero(~sample.any(0))] = 0  # a column that never moved must have no effect
        loss, skip = self._problem.spec.loss, np.zeros((inputs, targets))
        head = np.zeros((members, targets, width))
        if loss.trading:  # a Sharpe ratio has no slope where every position is 0
            head = self._random.normal(0, 0.1 / width**0.5, head.shape)
        elif loss.level is not None:  # start at the quantile, through the constant input of 0.5
            own = slice(len(normalized.rows))
            errors = (normalized.rows.targets - relative.level[own]) / relative.spread[own]
            skip[0] = np.nanquantile(errors, loss.level, axis=0) / 0.5 / TableEnsemble.skip_gain
        weights = NetworkWeights(
            embeddings=np.zeros((max(sum(normalized.sizes), 1), TableEnsemble.embedding_width)),
            first=first,
            second=self._random.normal(0, TableEnsemble.initial_size / width**0.5, (members, width, width)),
            second_bias=np.zeros((members, width, 1)),
            head=head,
            skip=skip,
        )
        return [self._floats(array).requires_grad_() for array in [*weights, np.zeros(inputs)]]

    def _weights(self, dtype: torch.dtype) -> NetworkWeights:
        """Each input has a learnt scale, with which a network soon turns down those that do not matter."""
        embeddings, first, second, second_bias, head, skip, scales = self.parameters
        first = first.to(dtype) * (1 + TableEnsemble.input_gain * scales).to(dtype)
        weights = (
            embeddings * TableEnsemble.embedding_gain,
            first,
            second,
            second_bias,
            head,
            skip * TableEnsemble.skip_gain,
        )
        return NetworkWeights(*(weight.to(dtype) for weight in weights))

    def _floats(self, array: Floats) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self._device)

    def _tensors(self, inputs: Inputs, codes: Integers) -> tuple[torch.Tensor, torch.Tensor]:
        numbers = torch.from_numpy(self._expansion(inputs.numbers)).to(self._device, self._dtype)
        return numbers, torch.from_numpy(codes + self._starts).to(self._device)

    def batches(self) -> Iterator[Batch]:
        """Rows are expanded a few batches at a time: all at once, they could take gigabytes."""
        left, objective, together = self.steps_per_epoch, self._objective, 1
        while left:
            rows = self._next_batches(min(left, together))
            left, together = left - len(rows), max(_ROWS_AT_ONCE // len(rows[0]), 1)
            to_run = [objective.rows_to_run(batch) for batch in rows]
            inputs = self._inputs[torch.cat(to_run).cpu().numpy()]
            hidden = self._random.random(len(inputs)) < (0.5 if self._on_trial else not self.eras_help)
            inputs.numbers[hidden, self._era_columns] = np.nan
            known = [
                self._random.random((len(b), len(self._starts))) > TableEnsemble.unknown_share for b in rows
            ]
            codes = inputs.codes * np.concatenate([mask for mask in known for _ in range(objective.views)])
            lengths = [len(each) for each in to_run]
            pieces = (torch.split(tensor, lengths) for tensor in self._tensors(inputs, codes))
            yield from zip(rows, *pieces, strict=True)

    def loss(self, batch: Batch) -> torch.Tensor:
        rows, numbers, codes = batch
        to_run = self._objective.rows_to_run(rows)
        outputs = self._weights(self._dtype).outputs(numbers, codes).float()
        offsets, spreads = self._offsets[to_run], self._spreads[to_run]
        outputs = offsets + outputs if self._logarithmic else torch.addcmul(offsets, spreads, outputs)
        emphasis = None if self._emphasis is None else self._emphasis[rows]
        loss: torch.Tensor = self._objective.loss(outputs, rows, emphasis)
        return loss

    def validation_loss(self) -> float:
        outputs = self._outputs(self._watched if self._on_trial or self.eras_help else self._timeless)
        if self._on_trial:
            timeless, score = self._outputs(self._timeless), self._validation.score
            self._era_scores.append((score(outputs), score(timeless)))
            with_eras, without = np.sum(self._era_scores[-2:], 0)  # one epoch's gain may be luck
            self.eras_help = bool(with_eras < TableFeatures.era_gain * without)
            outputs = outputs if self.eras_help else timeless
        self._eras_helped.append(self.eras_help)
        self._on_trial &= len(self._eras_helped) < TableFeatures.era_trial_epochs
        self.candidates.offer(outputs)
        return self._validation.score(outputs)

    def _outputs(self, rows: tuple[torch.Tensor, torch.Tensor]) -> Floats:
        weights, chunks = self._weights(self._dtype), (torch.split(tensor, CHUNK_ROWS) for tensor in rows)
        outputs = torch.cat([weights.outputs(*chunk).float().mean(0) for chunk in zip(*chunks, strict=True)])
        return to_numpy(outputs.clamp(max=LARGEST_LOGARITHM).exp() if self._logarithmic else outputs)

    def networks(self) -> Networks:
        arrays = (to_numpy(weight) for weight in self._weights(torch.float32))
        return Networks(self._expansion, self._starts, NetworkWeights(*arrays), self._logarithmic)
