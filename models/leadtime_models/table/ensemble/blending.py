"""Scoring the parts on validation rows, and choosing their weights."""

from __future__ import annotations

from itertools import product

import numpy as np

from leadtime_models.arrays import Floats, spaced
from leadtime_models.learners.objective import Objective
from leadtime_models.table.ensemble.normalizer import Normalizer
from leadtime_models.table.ensemble.schedule import by_time
from leadtime_models.table.problem import TableProblem

_MOST_ROWS = 20_000
_PRIOR_WEIGHTS = {"networks": 0.5, "trees": 0.45, "linear": 0.05}
_STEPS = 10  # weights are tenths: a part that earns less than half of one is dropped
# Leaving the prior weights must pay for itself, the more so with few rows to judge by.
_CAUTION, _CAUTION_ROWS = 0.1, 30
_PRIOR_ROWS, _FULL_EVIDENCE = 30, 6.0


class ValidationRows:
    """Up to 20,000 validation rows as the parts see them, and the spec's objective on them."""

    def __init__(self, problem: TableProblem, normalizer: Normalizer) -> None:
        rows, spec = problem.validation, problem.spec
        in_runs = by_time(spec) or any(penalty.pairs_times for penalty in spec.training.penalties or [])
        self.rows = rows[-_MOST_ROWS:] if in_runs else rows[spaced(len(rows), _MOST_ROWS)]
        self._objective = Objective(spec, problem.layout, self.rows, problem.units)
        self.relative = normalizer(self._objective.inputs)
        self.level_competes = spec.loss.kind == "mse"
        self.neutral = float(normalizer.multiplies)  # the output that leaves the level as it is

    def predictions(self, outputs: Floats | float) -> Floats:
        return self.relative.level + self.relative.spread * outputs

    def score(self, outputs: Floats | float) -> float:
        return self._objective.score(self.predictions(outputs))

    def rmse(self, outputs: Floats | float) -> float:
        errors = np.nan_to_num(self.predictions(outputs)[: len(self.rows)] - self.rows.targets)
        return float(np.sqrt(np.average(errors**2, weights=self.rows.cell_weights())))


def choose_weights(validation: ValidationRows, outputs: dict[str, Floats]) -> dict[str, float]:
    """Weights for the parts that earn one. What they leave of 1 goes to the level alone."""
    if len(outputs) == 1:
        return dict.fromkeys(outputs, 1.0)
    stacked, prior = np.stack(list(outputs.values())), np.array([_PRIOR_WEIGHTS[name] for name in outputs])
    tenths = [each for each in product(range(_STEPS + 1), repeat=len(outputs)) if sum(each) == _STEPS]
    candidates = np.array(tenths) / _STEPS
    scores = np.array([validation.score(np.tensordot(weights, stacked, 1)) for weights in candidates])
    distances = ((candidates - prior / prior.sum()) ** 2).sum(1)
    caution = _CAUTION + _CAUTION_ROWS / len(validation.rows)
    costs = np.log(np.nan_to_num(scores, nan=np.inf) + 1e-30) + caution * distances
    best = costs.argmin()
    chosen = zip(outputs, candidates[best] * _trust(validation, scores[best]), strict=True)
    return {name: round(float(weight), 3) for name, weight in chosen if weight}


def _trust(validation: ValidationRows, score: float) -> float:
    """The parts' share together, the level alone having the rest. It is 1 unless the gain is slight."""
    if not validation.level_competes:
        return 1.0
    rows = len(validation.rows)
    evidence = rows * np.log(
        (validation.score(0.0) + 1e-30) / (score + 1e-30)
    )  # twice a log-likelihood ratio
    least = min(rows / (rows + _PRIOR_ROWS), 0.5)
    return round(min(max(least, float(evidence) / _FULL_EVIDENCE), 1.0), 1) or 0.1
