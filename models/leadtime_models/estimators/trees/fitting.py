"""Fitting the `boosting` and `forest` kinds to a table."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from leadtime_models.arrays import Floats, spaced
from leadtime_models.columns.examples import Examples
from leadtime_models.estimators.protocol import Fit, Problem
from leadtime_models.estimators.scoring import Scorer
from leadtime_models.estimators.trees.growing import Grove, Matrix, Parameters, objective_for
from leadtime_models.estimators.trees.predictor import TableTrees, TreePredictor
from leadtime_models.report import Epoch
from leadtime_models.training.penalties.monotonic import Monotonic
from leadtime_models.training.time_limit import OutOfTime

if TYPE_CHECKING:
    from leadtime_models.estimators.trees.kinds import Boosting, Forest

_FIRST_SHARE = 0.45  # of max_seconds, when a refit on more rows follows


def fit_boosting(kind: Boosting, problem: Problem) -> Fit:
    training, units, scorer = problem.spec.training, problem.units, Scorer(problem)
    out_of_time = _first_share(problem)
    rounds, epochs = training.epochs or 1, list[Epoch]()
    parameters = kind.parameters(problem.spec, len(problem.train)) | _common(problem)

    def score(number: int, outputs: Floats) -> float | None:
        epochs.append(scorer.epoch(number, outputs * units.scale + units.centre))
        problem.monitor.stage("training", number, rounds)
        return epochs[-1].validation_loss

    fill = _fill(problem.train)
    grove = Grove(_matrix(problem, problem.train), parameters, TableTrees.matrix(scorer.inputs, fill))
    best = grove.grow_to_best(score, rounds, training.patience or rounds, out_of_time)
    held_out = TableTrees(TreePredictor(grove.texts(best)), fill, units)
    del grove
    return _with_refit(problem, held_out, parameters, best, best, epochs)


def fit_forest(kind: Forest, problem: Problem) -> Fit:
    out_of_time = _first_share(problem)
    parameters = kind.parameters(problem.spec, len(problem.train)) | _common(problem)
    held_out = _grown(problem, problem.train, parameters, kind.n_trees, out_of_time, "training")
    epochs = [Scorer(problem).single_epoch(held_out)]
    return _with_refit(problem, held_out, parameters, kind.n_trees, 1, epochs)


def _with_refit(
    problem: Problem,
    held_out: TableTrees,
    parameters: Parameters,
    rounds: int,
    best_epoch: int,
    epochs: list[Epoch],
) -> Fit:
    if not problem.spec.training.refit:
        return Fit(held_out, held_out, "best_epoch", held_out.trees.n_parameters, best_epoch, epochs)
    served = _grown(problem, problem.everything, parameters, rounds, problem.time_limit.share(1), "refitting")
    return Fit(held_out, served, "refit", served.trees.n_parameters, best_epoch, epochs)


def _grown(
    problem: Problem, rows: Examples, parameters: Parameters, rounds: int, out_of_time: OutOfTime, stage: str
) -> TableTrees:
    grove = Grove(_matrix(problem, rows), parameters)
    grove.grow(rounds, out_of_time, lambda done: problem.monitor.stage(stage, done, rounds))
    return TableTrees(TreePredictor(grove.texts()), _fill(rows), problem.units)


def _fill(rows: Examples) -> Floats:
    """The median of each number that is never empty, and NaN for the others."""
    numbers = rows.inputs.numbers
    return np.where(np.isnan(numbers).any(0), np.nan, np.median(numbers[spaced(len(rows), 5000)], 0))


def _first_share(problem: Problem) -> OutOfTime:
    return problem.time_limit.share(_FIRST_SHARE if problem.spec.training.refit else 1)


def _matrix(problem: Problem, rows: Examples) -> Matrix:
    return Matrix.of(rows.inputs, problem.units.standard(rows.targets), rows.cell_weights())


def _common(problem: Problem) -> Parameters:
    spec, layout = problem.spec, problem.layout
    parameters = objective_for(spec.loss) | {"seed": spec.training.seed, "num_threads": problem.threads}
    signs = {
        penalty.feature: 1 if penalty.direction == "increasing" else -1
        for penalty in spec.training.penalties or []
        if isinstance(penalty, Monotonic) and penalty.strength
    }
    if signs:
        parameters["monotone_constraints"] = [
            signs.get(name, 0) for name in layout.numbers + layout.categories
        ]
    return parameters
