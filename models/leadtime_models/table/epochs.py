"""Epochs' losses, for the kinds that do not run through the loop."""

from __future__ import annotations

import numpy as np

from leadtime_models.arrays import Floats, spaced
from leadtime_models.data.rows import Inputs
from leadtime_models.learners.objective import Objective
from leadtime_models.learners.predictor import Predictor, predict_all
from leadtime_models.report import Epoch
from leadtime_models.table.cross_fitting import Candidates
from leadtime_models.table.problem import TableProblem

_TRAINING_SAMPLE = 2000


class EpochScorer:
    """Turns predictions for `inputs`, some training rows and then the validation rows, into an epoch."""

    def __init__(self, problem: TableProblem) -> None:
        sample = problem.train[spaced(len(problem.train), _TRAINING_SAMPLE)]
        self._monitor, self.candidates = problem.monitor, Candidates(problem)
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
        self.candidates.offer(predictions[cut:])
        return epoch

    def single_epoch(self, predictor: Predictor) -> Epoch:
        """For a kind that is fitted in one go."""
        return self.epoch(1, predict_all(predictor, self.inputs))
