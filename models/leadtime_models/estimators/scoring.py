"""What the kinds that do not run through the loop share: their epochs' losses, and what they refuse."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from leadtime_models.arrays import Floats, spaced
from leadtime_models.columns.rows import Inputs
from leadtime_models.errors import InputError, listing
from leadtime_models.estimators.protocol import Predictor, Problem, predict_all
from leadtime_models.report import Epoch
from leadtime_models.training.objective import Objective

if TYPE_CHECKING:
    from leadtime_models.spec import Spec

_TRAINING_SAMPLE = 2000


class Scorer:
    """Turns predictions for `inputs`, some training rows and then the validation rows, into an epoch."""

    def __init__(self, problem: Problem) -> None:
        sample = problem.train[spaced(len(problem.train), _TRAINING_SAMPLE)]
        self._monitor = problem.monitor
        self._train, self._validation = (
            Objective(problem.spec, problem.layout, rows, problem.units)
            for rows in (sample, problem.validation)
        )
        first, second = self._train.inputs, self._validation.inputs
        self.inputs = Inputs(
            np.vstack([first.numbers, second.numbers]), np.vstack([first.codes, second.codes])
        )

    def epoch(self, number: int, predictions: Floats) -> Epoch:
        """Also tells the monitor."""
        cut = len(self._train.inputs)
        train, validation = self._train.score(predictions[:cut]), self._validation.score(predictions[cut:])
        epoch = Epoch(epoch=number, train_loss=train, validation_loss=validation)
        self._monitor.epoch(epoch)
        return epoch

    def single_epoch(self, predictor: Predictor) -> Epoch:
        """For a kind that is fitted in one go."""
        return self.epoch(1, predict_all(predictor, self.inputs))


def refuse_other_losses(spec: Spec, losses: list[str]) -> None:
    loss = spec.loss.model_dump()["kind"]
    if loss not in losses:
        raise InputError(
            f"Kind {spec.estimator.kind!r} cannot honour the loss {loss!r}. It takes {listing(losses)}. "
            "Kinds 'ensemble' and 'mlp' take every loss.",
            ("training", "loss"),
        )
