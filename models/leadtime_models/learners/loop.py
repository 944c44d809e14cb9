"""The one training loop. Every network, for tables or series, is a `Task` that runs through it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from typing import Any, Protocol, TypeVar

import torch

from leadtime_models.errors import TrainingError
from leadtime_models.learners.optimizers import Optimizer, OptimizerName, Schedule, rate_factor
from leadtime_models.learners.spec import Training
from leadtime_models.learners.time_limit import OutOfTime, never
from leadtime_models.monitor import Monitor
from leadtime_models.report import Epoch

Batch = TypeVar("Batch")

_PRODUCTS_A_THREAD = 50_000_000  # in a step's forward pass: about a millisecond


class Task(Protocol[Batch]):
    """A network and its data. An epoch is whatever run of steps `batches` yields."""

    @property
    def parameters(self) -> Sequence[torch.Tensor]:
        """float32 leaves that require a gradient. The loop moves their storage into one flat buffer."""

    @property
    def steps_per_epoch(self) -> int: ...

    def batches(self) -> Iterable[Batch]: ...

    def loss(self, batch: Batch) -> torch.Tensor: ...

    def validation_loss(self) -> float:
        """Called without gradients, while `parameters` hold the weights that would be kept."""


@dataclass(frozen=True)
class Plan:
    """How long and how fast to train."""

    epochs: int
    patience: int = 20
    batch_size: int = 64  # rows a step, from which the loop judges how many threads would help
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    optimizer: OptimizerName = "adam"
    momentum: float = 0.9  # of SGD and Muon
    schedule: Schedule = "constant"
    out_of_time: OutOfTime = never
    betas: tuple[float, float] = (0.9, 0.999)
    patience_share: float = 0.0  # wait at least this share of the best epoch's number, too
    min_gain: float = 0.0  # a smaller relative gain is kept, but does not renew the patience
    averaging: float | None = None  # check and keep a moving average (Polyak's) with this share of each step
    clip_norm: float | None = None
    validate: bool = True  # False for a refit: run every epoch, keep the last, report none
    stage: str = "training"

    @classmethod
    def of(cls, training: Training, **overrides: Any) -> Plan:
        """The plan that a spec's training options give."""
        given = {option.name: getattr(training, option.name, None) for option in fields(cls)}
        return cls(**{name: value for name, value in given.items() if value is not None} | overrides)


@dataclass
class LearningCurve:
    epochs: list[Epoch] = field(default_factory=list)
    best_epoch: int = 0
    best_loss: float = math.inf


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def run(task: Task[Batch], plan: Plan, monitor: Monitor) -> LearningCurve:
    """Train, and leave the best epoch's weights in `task.parameters`."""
    stepper, history = _Stepper(task, plan), LearningCurve()
    best_weights, last_gain, gain_below = None, 0, math.inf
    monitor.stage(plan.stage, 0, plan.epochs)
    with _denormals_flushed(), torch_threads(_useful_threads(len(stepper.weights), plan.batch_size)):
        for number in range(1, plan.epochs + 1):
            train_loss = stepper.run_epoch()
            score = stepper.validation_loss() if plan.validate else train_loss
            if plan.validate:
                history.epochs.append(Epoch(epoch=number, train_loss=train_loss, validation_loss=score))
                monitor.epoch(history.epochs[-1])
            monitor.stage(plan.stage, number, plan.epochs)
            if math.isfinite(score) and (score < history.best_loss or not plan.validate):
                history.best_epoch, history.best_loss, best_weights = number, score, stepper.kept.clone()
                if score < gain_below or not plan.validate:
                    last_gain, gain_below = number, score - plan.min_gain * abs(score)
            patience = max(plan.patience, plan.patience_share * last_gain)
            if math.isnan(train_loss) or number - last_gain >= patience or plan.out_of_time():
                break
    if best_weights is None or not best_weights.isfinite().all():
        raise TrainingError(
            "diverged",
            f"No epoch had a finite loss. Lower training.learning_rate (it was {plan.learning_rate:g}), "
            "and check the table for extreme values.",
        )
    stepper.weights.copy_(best_weights)
    return history


class _Stepper:
    """Takes gradient steps on a task's parameters, held as views of one flat tensor."""

    def __init__(self, task: Task[Any], plan: Plan) -> None:
        self._task, self._plan = task, plan
        self._parameters = tuple(task.parameters)
        self._optimizer = Optimizer(
            plan.optimizer, self._parameters, plan.weight_decay, plan.betas, plan.momentum
        )
        self.weights = self._optimizer.weights
        self._seed = (torch.ones((), device=self.weights.device),)
        self.kept = self.weights if plan.averaging is None else self.weights.clone()
        self._steps, self._planned_steps = 0, plan.epochs * task.steps_per_epoch

    def run_epoch(self) -> float:
        """Returns the mean loss of its batches."""
        losses = []
        for batch in self._task.batches():
            loss = self._task.loss(batch)
            self._step(loss)
            losses.append(loss.detach())
            if self._plan.out_of_time():
                break
        return float(torch.stack(losses).mean())

    def _step(self, loss: torch.Tensor) -> None:
        plan, gradient = self._plan, self._optimizer.gradient
        torch._foreach_copy_(self._optimizer.gradients, self._differentiate(loss))
        if plan.clip_norm is not None:
            gradient.mul_((plan.clip_norm / (torch.linalg.vector_norm(gradient) + 1e-6)).clamp_(max=1))
        self._optimizer.step(
            plan.learning_rate * rate_factor(plan.schedule, self._steps / self._planned_steps)
        )
        if plan.averaging is not None:
            # The average starts short, so that it soon forgets the initial weights.
            self.kept.lerp_(self.weights, max(plan.averaging, 4 / (self._steps + 4)))
        self._steps += 1

    def _differentiate(self, loss: torch.Tensor) -> list[torch.Tensor]:
        """`torch.autograd.grad`, less the checks of its arguments, which take a tenth of a small step."""
        gradients = torch.autograd.Variable._execution_engine.run_backward(
            (loss,), self._seed, False, False, self._parameters, allow_unreachable=True, accumulate_grad=False
        )
        pairs = zip(gradients, self._parameters, strict=True)
        return [torch.zeros_like(parameter) if found is None else found for found, parameter in pairs]

    @torch.no_grad()
    def validation_loss(self) -> float:
        if self.kept is self.weights:
            return self._task.validation_loss()
        live = self.weights.clone()
        self.weights.copy_(self.kept)
        loss = self._task.validation_loss()
        self.weights.copy_(live)
        return loss


def _useful_threads(parameters: int, batch_size: int) -> int:
    """Threads meet after every operation, so on small steps they only wait; on a busy machine, for long."""
    return min(torch.get_num_threads(), max(1, parameters * batch_size // _PRODUCTS_A_THREAD))


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _denormals_flushed() -> Iterator[None]:
    """Weight decay drives unused weights towards zero, where denormal arithmetic is many times slower."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
