"""Growing boosted trees and forests on windows."""

from __future__ import annotations

from functools import partial

import numpy as np

from leadtime_models import presets
from leadtime_models.learners.losses.base import BaseLoss
from leadtime_models.learners.trees.growing import Boosters, Matrix, Parameters, common_parameters, grow_trees
from leadtime_models.monitor import Monitor, Silent
from leadtime_models.report import Epoch
from leadtime_models.series.arrays import Floats
from leadtime_models.series.features.samples import WindowSample
from leadtime_models.series.parts.problem import FittedPart, SeriesProblem, rows_of
from leadtime_models.series.parts.trees import Trees, tree_cells

_CELLS_A_THREAD = 3_000_000  # on less work than this, LightGBM's threads mostly wait for each other
WATCHED_ROWS = 2000, 8000  # of training and of validation steps


def fit_boosting(
    problem: SeriesProblem, parameters: Parameters, loss: BaseLoss, rounds: int, patience: int, reported: bool
) -> FittedPart:
    """Unless the rounds are `reported`, the monitor hears nothing: a network beside them speaks to it."""
    early, late = (
        rows_of(examples, tree_cells, most)
        for examples, most in zip((problem.train, problem.validation), WATCHED_ROWS, strict=True)
    )
    epochs: list[Epoch] = []
    parameters, monitor = parameters | _common(problem, loss), problem.monitor if reported else Silent()

    def score(number: int, outputs: Floats) -> float | None:
        train, validation = (
            np.average(loss.errors(predicted, errors), weights=weights)
            for predicted, (_, errors, weights) in zip(
                np.split(outputs[:, 0], [len(early[0])]), (early, late), strict=True
            )
        )
        epochs.append(Epoch(epoch=number, train_loss=train, validation_loss=validation))
        monitor.epoch(epochs[-1])
        monitor.stage("boosting", number, rounds)
        return epochs[-1].validation_loss

    out_of_time = problem.time_limit.share(0.4 if problem.spec.training.refit else 0.9)
    boosters = Boosters(_matrix(problem.train), parameters, np.vstack([early[0], late[0]]))
    best = boosters.grow_to_best(score, rounds, patience, out_of_time, min_gain=0.0 if reported else 1e-3)
    held_out = Trees(boosters.predictor(best))
    return FittedPart(held_out, lambda: _grown(problem, True, parameters, best, monitor), epochs, best)


def fit_forest(problem: SeriesProblem, parameters: Parameters, trees: int) -> FittedPart:
    parameters = parameters | _common(problem, problem.spec.loss)
    grow = partial(_grown, problem, parameters=parameters, rounds=trees, monitor=problem.monitor)
    held_out = grow(refit=False)
    return FittedPart(held_out, lambda: grow(refit=True), [problem.only_epoch(held_out)], 1)


def _grown(
    problem: SeriesProblem, refit: bool, parameters: Parameters, rounds: int, monitor: Monitor
) -> Trees:
    matrix = _matrix(problem.everything if refit else problem.train)
    out_of_time = problem.time_limit.share(0.4 if problem.spec.training.refit and not refit else 0.9)
    stage = "refitting" if refit else "training"
    return Trees(grow_trees(matrix, parameters, rounds, out_of_time, monitor, stage))


def _common(problem: SeriesProblem, loss: BaseLoss) -> Parameters:
    threads = min(problem.threads, 1 + problem.train.inputs.steps.size // _CELLS_A_THREAD)
    common = common_parameters(loss, problem.spec.training.seed, threads)
    return common | {"bin_construct_sample_cnt": 5000}


def _matrix(examples: WindowSample) -> Matrix:
    rows, errors, weights = rows_of(examples, tree_cells, presets.PointParts.tree_rows)
    categorical = range(rows.shape[1] - examples.inputs.codes.shape[1], rows.shape[1])
    return Matrix(rows, errors[:, None], weights[:, None], categorical)
