"""Growing boosted trees and forests on windows."""

from __future__ import annotations

import numpy as np

from leadtime_models import presets
from leadtime_models.learners.losses.base import BaseLoss
from leadtime_models.learners.trees.growing import Boosters, Matrix, Parameters, common_parameters, grow_trees
from leadtime_models.report import Epoch
from leadtime_models.series.arrays import Floats
from leadtime_models.series.features.samples import WindowSample
from leadtime_models.series.parts.problem import FittedPart, SeriesProblem, rows_of
from leadtime_models.series.parts.trees import Trees, tree_cells

WATCHED_ROWS = 2000, 8000  # of training and of validation steps


def fit_boosting(
    problem: SeriesProblem, parameters: Parameters, loss: BaseLoss, rounds: int, patience: int, reported: bool
) -> FittedPart:
    """Unless the rounds are `reported`, the monitor hears only of progress: the epochs are the network's."""
    early, late = (
        rows_of(examples, tree_cells, most)
        for examples, most in zip((problem.train, problem.validation), WATCHED_ROWS, strict=True)
    )
    epochs: list[Epoch] = []
    parameters = parameters | _common(problem, loss)

    def score(number: int, outputs: Floats) -> float | None:
        train, validation = (
            np.average(loss.errors(predicted, errors), weights=weights)
            for predicted, (_, errors, weights) in zip(
                np.split(outputs[:, 0], [len(early[0])]), (early, late), strict=True
            )
        )
        epochs.append(Epoch(epoch=number, train_loss=train, validation_loss=validation))
        if reported:
            problem.monitor.epoch(epochs[-1])
        problem.monitor.stage("boosting", number, rounds)
        return epochs[-1].validation_loss

    out_of_time = problem.time_limit.share(0.4 if problem.spec.training.refit else 0.9)
    boosters = Boosters(_matrix(problem.train), parameters, np.vstack([early[0], late[0]]))
    best = boosters.grow_to_best(score, rounds, patience, out_of_time, min_gain=0.0 if reported else 1e-3)
    held_out = Trees(boosters.predictor(best))
    return FittedPart(held_out, lambda: _grown(problem, True, parameters, best), epochs, best)


def fit_forest(problem: SeriesProblem, parameters: Parameters, trees: int) -> FittedPart:
    parameters = parameters | _common(problem, problem.spec.loss)
    held_out = _grown(problem, False, parameters, trees)
    return FittedPart(
        held_out, lambda: _grown(problem, True, parameters, trees), [problem.only_epoch(held_out)], 1
    )


def _grown(problem: SeriesProblem, refit: bool, parameters: Parameters, rounds: int) -> Trees:
    matrix = _matrix(problem.everything if refit else problem.train)
    out_of_time = problem.time_limit.share(0.4 if problem.spec.training.refit and not refit else 0.9)
    stage = "refitting" if refit else "training"
    return Trees(grow_trees(matrix, parameters, rounds, out_of_time, problem.monitor, stage))


def _common(problem: SeriesProblem, loss: BaseLoss) -> Parameters:
    common = common_parameters(loss, problem.spec.training.seed, problem.threads)
    return common | {"bin_construct_sample_cnt": 10_000}


def _matrix(examples: WindowSample) -> Matrix:
    rows, errors, weights = rows_of(examples, tree_cells, presets.PointParts.tree_rows)
    categorical = range(rows.shape[1] - examples.inputs.codes.shape[1], rows.shape[1])
    return Matrix(rows, errors[:, None], weights[:, None], categorical)
