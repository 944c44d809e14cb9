"""Boosted trees and forests on windows. One booster serves every target, which it is told as a category."""

from __future__ import annotations

import numpy as np

from leadtime_models.estimators.trees.growing import Grove, Matrix, Parameters
from leadtime_models.report import Epoch
from leadtime_models.series.forecasters.examples import Examples
from leadtime_models.series.forecasters.lesson import Learned, Lesson, rows_of
from leadtime_models.series.forecasters.points import Trees, tree_cells
from leadtime_models.series.forecasters.protocol import Floats
from leadtime_models.training.losses.base import BaseLoss

MOST_ROWS = 50_000
WATCHED_ROWS = 2000, 8000  # of training and of validation steps


def learn_boosting(
    lesson: Lesson, parameters: Parameters, loss: BaseLoss, rounds: int, patience: int, reported: bool
) -> Learned[Trees]:
    """Unless the rounds are `reported`, the monitor hears only of progress: the epochs are the network's."""
    early, late = (
        rows_of(examples, tree_cells, most)
        for examples, most in zip((lesson.train, lesson.validation), WATCHED_ROWS, strict=True)
    )
    epochs: list[Epoch] = []

    def score(number: int, outputs: Floats) -> float | None:
        train, validation = (
            np.average(loss.errors(predicted, errors), weights=weights)
            for predicted, (_, errors, weights) in zip(
                np.split(outputs[:, 0], [len(early[0])]), (early, late), strict=True
            )
        )
        epochs.append(Epoch(epoch=number, train_loss=train, validation_loss=validation))
        if reported:
            lesson.monitor.epoch(epochs[-1])
        lesson.monitor.stage("boosting", number, rounds)
        return epochs[-1].validation_loss

    out_of_time = lesson.time_limit.share(0.4 if lesson.spec.training.refit else 0.9)
    grove = _grove(lesson, lesson.train, parameters, np.vstack([early[0], late[0]]))
    best = grove.grow_to_best(score, rounds, patience, out_of_time, min_gain=0.0 if reported else 1e-3)
    held_out = Trees.of(grove.texts(best)[0])
    return Learned(held_out, lambda: _grown(lesson, True, parameters, best), epochs, best)


def learn_forest(lesson: Lesson, parameters: Parameters, trees: int) -> Learned[Trees]:
    held_out = _grown(lesson, False, parameters, trees)
    return Learned(
        held_out, lambda: _grown(lesson, True, parameters, trees), [lesson.only_epoch(held_out)], 1
    )


def _grown(lesson: Lesson, refit: bool, parameters: Parameters, rounds: int) -> Trees:
    grove = _grove(lesson, lesson.everything if refit else lesson.train, parameters)
    out_of_time = lesson.time_limit.share(0.4 if lesson.spec.training.refit and not refit else 0.9)
    stage = "refitting" if refit else "training"
    grove.grow(rounds, out_of_time, lambda done: lesson.monitor.stage(stage, done, rounds))
    return Trees.of(grove.texts()[0])


def _grove(
    lesson: Lesson, examples: Examples, parameters: Parameters, watched: Floats | None = None
) -> Grove:
    rows, errors, weights = rows_of(examples, tree_cells, MOST_ROWS)
    categorical = range(rows.shape[1] - examples.inputs.codes.shape[1], rows.shape[1])
    common = {
        "seed": lesson.spec.training.seed,
        "num_threads": lesson.threads,
        "bin_construct_sample_cnt": 10_000,
    }
    return Grove(Matrix(rows, errors[:, None], weights[:, None], categorical), parameters | common, watched)
