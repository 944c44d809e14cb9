"""Training the `mlp` kind through the one loop."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from leadtime_models.data.examples import Examples
from leadtime_models.data.scaling import Scaler
from leadtime_models.learners.loop import Plan, run
from leadtime_models.learners.networks.module import MultiLayerPerceptron
from leadtime_models.learners.networks.options import PerceptronOptions
from leadtime_models.learners.networks.perceptron import Perceptron
from leadtime_models.learners.objective import Objective
from leadtime_models.learners.predictor import predict_all
from leadtime_models.learners.units import Units
from leadtime_models.table.cross_fitting import Candidates
from leadtime_models.table.mlp.predictor import MlpPredictor
from leadtime_models.table.problem import Fit, TableProblem
from leadtime_models.table.task import TableTask, to_numpy

_MOST_ONE_HOT = 64  # a category with more values gets a learnt embedding
_EMBEDDING_WIDTH = 16
_MASK_OFFSETS = 1 << 15

Batch = tuple[torch.Tensor, Sequence[torch.Tensor]]  # row numbers, and each hidden layer's dropout factors


def fit_mlp(problem: TableProblem, kind: PerceptronOptions, units_of: Callable[[Examples], Units]) -> Fit:
    refit, limit = problem.spec.training.refit, problem.time_limit
    # The refit takes longer: it has more rows.
    plan = Plan.of(problem.spec.training, out_of_time=limit.share(0.4 if refit else 1))
    task = _Task(kind, problem, problem.train, problem.layout.sizes, problem.units)
    history = run(task, plan, problem.monitor)
    held_out = served = task.predictor()
    cross_fitted = task.candidates.cross_fitted()
    if refit:
        del task  # its copy of the rows
        rows = problem.everything
        task = _Task(kind, problem, rows, problem.layout.refit_sizes, units_of(rows))
        plan = replace(
            plan, epochs=history.best_epoch, out_of_time=limit.share(1), validate=False, stage="refitting"
        )
        run(task, plan, problem.monitor)
        served = task.predictor()
    size = sum(parameter.numel() for parameter in task.parameters)
    fit = Fit(held_out, served, "refit" if refit else "best_epoch", size, history.best_epoch, history.epochs)
    return replace(fit, cross_fitted=cross_fitted)


class _Task(TableTask):
    """The loop's view of a perceptron and its rows."""

    def __init__(
        self, kind: PerceptronOptions, problem: TableProblem, rows: Examples, sizes: list[int], units: Units
    ) -> None:
        super().__init__(problem)
        self._kind, self._units, self.candidates = kind, units, Candidates(problem)
        self._learn_from(rows, units)
        self._validation = Objective(problem.spec, problem.layout, problem.validation, units)
        self._scaler = Scaler.fit(rows.inputs.numbers, kind.centred)
        self._numbers = (
            torch.from_numpy(self._scaler(self._objective.inputs.numbers)).contiguous().to(self._device)
        )
        self._codes = torch.tensor(self._objective.inputs.codes, device=self._device)
        self._embeddings = [_embedding(size, self._device) for size in sizes]
        self._network = self._initial_network(rows)
        learnt = [table for table in self._embeddings if table.requires_grad]
        self.parameters = [*self._network.arrays().values(), *learnt]

    def _initial_network(self, rows: Examples) -> Perceptron:
        kind = self._kind
        n_inputs = self._numbers.shape[1] + sum(table.shape[1] for table in self._embeddings)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self._training.seed or 0)
            options = kind.model_dump(exclude={"kind"})
            weights = MultiLayerPerceptron(
                n_inputs, n_outputs=rows.targets.shape[1], **options
            ).bare_weights()
        if kind.head_activation == "relu" and kind.fit_head_intercept:
            # Start at the mean: the target is not rescaled, and a head that starts below 0 never learns.
            weights["head.bias"] += torch.tensor(np.nanmean(rows.targets, 0)).abs() + 0.1
        leaves = {name: weight.to(self._device).requires_grad_() for name, weight in weights.items()}
        return Perceptron.from_arrays(
            leaves, kind.encoder_activation, kind.head_activation, kind.skip_connections
        )

    def batches(self) -> Iterator[Batch]:
        rows = self._next_batches(self.steps_per_epoch)
        return zip(rows, self._dropout_masks([batch.shape[0] for batch in rows]), strict=True)

    def _dropout_masks(self, lengths: list[int]) -> Iterator[list[torch.Tensor]]:
        """Each mask is a window, at a random offset, on one strip of factors drawn for the epoch.

        Drawing every factor afresh would take about as long as the rest of the forward pass.
        """
        kept = 1 - self._kind.dropout_p
        widths = self._kind.widths if kept < 1 else []
        draws = self._random.random(max(lengths) * max(widths, default=0) + _MASK_OFFSETS, np.float32)
        strip = torch.from_numpy((draws < kept) * np.float32(1 / kept)).to(self._device)
        offsets = self._random.integers(_MASK_OFFSETS, size=(len(lengths), len(widths))).tolist()
        for length, starts in zip(lengths, offsets, strict=True):
            yield [
                strip.as_strided((length, w), (w, 1), start) for w, start in zip(widths, starts, strict=True)
            ]

    def loss(self, batch: Batch) -> torch.Tensor:
        rows, masks = batch
        objective = self._objective
        to_run = objective.rows_to_run(rows)
        x = self._numbers.index_select(0, to_run)
        if self._embeddings:
            codes = self._codes.index_select(0, to_run).unbind(1)
            x = torch.cat([x, *map(torch.embedding, self._embeddings, codes)], 1)
        if objective.views > 1:
            masks = [mask.repeat(objective.views, 1) for mask in masks]
        loss: torch.Tensor = objective.loss(self._network(x, masks), rows)
        return loss

    def validation_loss(self) -> float:
        predictions = predict_all(self.predictor(), self._validation.inputs)
        self.candidates.offer(predictions)
        return self._validation.score(predictions)

    def predictor(self) -> MlpPredictor:
        kind = self._kind
        weights = {name: to_numpy(weight) for name, weight in self._network.arrays().items()}
        network = Perceptron.from_arrays(
            weights, kind.encoder_activation, kind.head_activation, kind.skip_connections
        )
        return MlpPredictor(
            self._scaler, [to_numpy(table) for table in self._embeddings], network, self._units
        )


def _embedding(size: int, device: torch.device) -> torch.Tensor:
    """[codes, width]. An unknown value is all zeros, which for a learnt table is where every value starts."""
    if size - 1 <= _MOST_ONE_HOT:
        return torch.eye(size, max(size, 2), device=device)[:, 1:].contiguous()
    return torch.zeros(size, _EMBEDDING_WIDTH, device=device, requires_grad=True)
