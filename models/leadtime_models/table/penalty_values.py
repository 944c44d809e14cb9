"""What a version shows of its penalties, on the validation rows."""

from typing import Any

import numpy as np

from leadtime_models.learners.objective import Objective
from leadtime_models.learners.penalties.monotonic import Monotonic
from leadtime_models.learners.predictor import Predictor, predict_all
from leadtime_models.table.problem import Fit, TableProblem

_ROUNDING = 1e-6  # of the target's standard deviation: float32 moves a prediction this much


def penalty_values(problem: TableProblem, fit: Fit) -> dict[str, Any]:
    penalties = problem.spec.training.penalties
    if not penalties:
        return {}
    objective = Objective(problem.spec, problem.layout, problem.validation, problem.units)
    _, values = objective.measure(predict_all(fit.held_out, objective.inputs))
    shown: list[dict[str, Any]] = []
    for penalty, value in zip(penalties, values, strict=True):
        shown.append({"kind": penalty.kind, "strength": penalty.strength, "value": value})
        if isinstance(penalty, Monotonic):
            shown[-1]["broken_share"] = _broken_share(problem, penalty, fit.served)
    return {"penalties": shown}


def _broken_share(problem: TableProblem, penalty: Monotonic, served: Predictor) -> float:
    """Of the rows that have the feature. The penalty's value can be near 0 while many go slightly wrong."""
    layout, spec = problem.layout, problem.spec.with_training(loss="mse", penalties=[penalty])
    inputs = Objective(spec, layout, problem.validation, problem.units).inputs  # the rows, then moved copies
    before, after = np.split(predict_all(served, inputs).clip(*layout.bounds), 2)
    here, there = np.split(inputs.numbers[:, layout.numbers.index(penalty.feature)], 2)
    wrong = (
        penalty.sign * np.sign(there - here)[:, None] * (after - before) < -_ROUNDING * problem.units.scale
    )
    if penalty.target is not None:
        wrong = wrong[:, [layout.targets.index(penalty.target)]]
    return float(wrong.any(1).sum() / max(np.count_nonzero(~np.isnan(here)), 1))
