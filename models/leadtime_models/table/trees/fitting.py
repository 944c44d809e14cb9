"""Fitting the `boosting` and `forest` kinds to a table."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leadtime_models.arrays import Floats, spaced
from leadtime_models.data.examples import Examples
from leadtime_models.learners.penalties.monotonic import monotonic_signs
from leadtime_models.learners.time_limit import OutOfTime
from leadtime_models.learners.trees.growing import Boosters, Matrix, Parameters, common_parameters, grow_trees
from leadtime_models.report import Epoch
from leadtime_models.table.epochs import EpochScorer
from leadtime_models.table.problem import Fit, TableProblem
from leadtime_models.table.trees.predictor import TableTrees

_FIRST_SHARE = 0.45  # of max_seconds, when a refit on more rows follows


def fit_boosting(problem: TableProblem, parameters: Parameters) -> Fit:
    training, units, scorer = problem.spec.training, problem.units, EpochScorer(problem)
    out_of_time = _first_share(problem)
    rounds, epochs = training.epochs or 1, list[Epoch]()
    parameters = parameters | _common(problem)

    def score(number: int, outputs: Floats) -> float | None:
        epochs.append(scorer.epoch(number, outputs * units.scale + units.centre))
        problem.monitor.stage("training", number, rounds)
        return epochs[-1].validation_loss

    fill = _fill(problem.train)
    boosters = Boosters(_matrix(problem, problem.train), parameters, TableTrees.matrix(scorer.inputs, fill))
    best = boosters.grow_to_best(score, rounds, training.patience or rounds, out_of_time)
    held_out = TableTrees(boosters.predictor(best), fill, units)
    del boosters
    fit = _with_refit(problem, held_out, parameters, best, best, epochs)
    return replace(fit, cross_fitted=scorer.candidates.cross_fitted())


def fit_forest(problem: TableProblem, parameters: Parameters, trees: int) -> Fit:
    out_of_time = _first_share(problem)
    parameters = parameters | _common(problem)
    held_out = _grown(problem, problem.train, parameters, trees, out_of_time, "training")
    epochs = [EpochScorer(problem).single_epoch(held_out)]
    return _with_refit(problem, held_out, parameters, trees, 1, epochs)


def _with_refit(
    problem: TableProblem,
    held_out: TableTrees,
    parameters: Parameters,
    rounds: int,
    best_epoch: int,
    epochs: list[Epoch],
) -> Fit:
    if not problem.spec.training.refit:
        return Fit(held_out, held_out, "best_epoch", held_out.n_parameters, best_epoch, epochs)
    served = _grown(problem, problem.everything, parameters, rounds, problem.time_limit.share(1), "refitting")
    return Fit(held_out, served, "refit", served.n_parameters, best_epoch, epochs)


def _grown(
    problem: TableProblem,
    rows: Examples,
    parameters: Parameters,
    rounds: int,
    out_of_time: OutOfTime,
    stage: str,
) -> TableTrees:
    trees = grow_trees(_matrix(problem, rows), parameters, rounds, out_of_time, problem.monitor, stage)
    return TableTrees(trees, _fill(rows), problem.units)


def _fill(rows: Examples) -> Floats:
    """The median of each number that is never empty, and NaN for the others."""
    numbers = rows.inputs.numbers
    return np.where(np.isnan(numbers).any(0), np.nan, np.median(numbers[spaced(len(rows), 5000)], 0))


def _first_share(problem: TableProblem) -> OutOfTime:
    return problem.time_limit.share(_FIRST_SHARE if problem.spec.training.refit else 1)


def _matrix(problem: TableProblem, rows: Examples) -> Matrix:
    return Matrix.of(rows.inputs, problem.units.standard(rows.targets), rows.cell_weights())


def _common(problem: TableProblem) -> Parameters:
    spec, layout = problem.spec, problem.layout
    parameters = common_parameters(spec.loss, spec.training.seed, problem.threads)
    signs = monotonic_signs(spec.training.penalties, layout)[:, 0].tolist()
    if any(signs):
        parameters["monotone_constraints"] = signs + [0] * len(layout.categories)
    return parameters
