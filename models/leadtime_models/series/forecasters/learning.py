"""Which learners each kind is made of."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from leadtime_models.estimators.linear.kind import Linear
from leadtime_models.estimators.mlp.kind import Mlp
from leadtime_models.report import Epoch
from leadtime_models.series.forecasters.encoders import (
    Convolutional,
    Encoder,
    Perceptron,
    Recurrent,
    Residual,
)
from leadtime_models.series.forecasters.kinds import Cnn, Lstm
from leadtime_models.series.forecasters.lesson import Lesson
from leadtime_models.series.forecasters.linear_learning import learn_line
from leadtime_models.series.forecasters.model import Learners
from leadtime_models.series.forecasters.network_learning import learn_network


@dataclass(frozen=True)
class Taught:
    held_out: Learners
    refit: Callable[[], Learners]
    epochs: list[Epoch]
    best_epoch: int
    timed_out: bool
    blended: bool = False
    details: Callable[[Learners], dict[str, Any]] = lambda _: {}


def teach(lesson: Lesson) -> Taught:
    kind: Any = lesson.spec.estimator
    if isinstance(kind, Linear):
        line = learn_line(lesson, kind)
        return Taught(
            Learners(points=line.held_out),
            lambda: Learners(points=line.refit()),
            line.epochs,
            1,
            False,
            details=lambda served: line.details(served.points),
        )
    blended = kind.kind == "ensemble"
    network = learn_network(lesson, _encoder(kind), 2 if blended else 1)
    return Taught(
        Learners(network.held_out),
        lambda: Learners(network.refit()),
        network.epochs,
        network.best_epoch,
        network.timed_out,
        blended,
    )


def _encoder(kind: Any) -> Encoder:
    if isinstance(kind, Mlp):
        intercepts = kind.fit_encoder_intercept, kind.fit_head_intercept
        return Perceptron(
            kind.widths, kind.encoder_activation, kind.dropout_p, kind.skip_connections, *intercepts
        )
    if isinstance(kind, Lstm):
        return Recurrent(kind.width, kind.layers, kind.dropout_p)
    if isinstance(kind, Cnn):
        return Convolutional(kind.width, kind.kernel_size, kind.dropout_p)
    return Residual()
