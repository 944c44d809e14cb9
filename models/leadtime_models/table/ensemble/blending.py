"""Choosing on validation rows what to serve: weights for the parts, or else a simple baseline."""

from __future__ import annotations

from itertools import product

import numpy as np

from leadtime_models.arrays import Floats, spaced
from leadtime_models.learners.objective import Objective
from leadtime_models.presets import TableBlending
from leadtime_models.table.ensemble.baselines import BASELINES
from leadtime_models.table.ensemble.normalizer import Normalizer
from leadtime_models.table.problem import TableProblem

_STEPS = 10  # weights are tenths: a part that earns less than half of one is dropped


class ValidationRows:
    """A sample of the validation rows as the parts see them, and the spec's objective on them."""

    def __init__(self, problem: TableProblem, normalizer: Normalizer) -> None:
        rows, spec, most = problem.validation, problem.spec, TableBlending.most_rows
        in_runs = spec.by_time or any(penalty.pairs_times for penalty in spec.training.penalties or [])
        self.rows = rows[-most:] if in_runs else rows[spaced(len(rows), most)]
        self._objective = Objective(spec, problem.layout, self.rows, problem.units)
        self.relative, self.loss = normalizer(self._objective.inputs), spec.loss
        self.neutral = float(normalizer.multiplies)  # the output that leaves the level as it is
        self._units, self._bounds = problem.units, problem.layout.bounds

    def predictions(self, outputs: Floats | float) -> Floats:
        return self.relative.level + self.relative.spread * outputs

    def outputs(self, predictions: Floats) -> Floats:
        return (predictions - self.relative.level) / self.relative.spread

    def score(self, outputs: Floats | float) -> float:
        return self._objective.score(self.predictions(outputs))

    def rmse(self, outputs: Floats | float) -> float:
        errors = np.nan_to_num(self.predictions(outputs)[: len(self.rows)] - self.rows.targets)
        return float(np.sqrt(np.average(errors**2, weights=self.rows.cell_weights())))

    def evidence(self, outputs: Floats | float, rival: Floats | float, margin: float = 0.0) -> float:
        """Twice a log-likelihood ratio for `outputs` gaining more than that share of the loss.

        Rows of one time, or of one run of times, count for less where they gain together (Kish 1965).
        """
        own, theirs = self._row_losses(outputs), self._row_losses(rival)
        gains = theirs - own - (theirs - own).mean()
        times = self.rows.time_starts()
        runs = np.unique(times[np.arange(TableBlending.runs) * len(times) // TableBlending.runs])
        squares = max((np.add.reduceat(gains, starts) ** 2).sum() for starts in (times, runs))
        design_effect = max(squares / (gains @ gains + 1e-300), 1)
        gain = np.log((theirs.mean() + 1e-30) / (own.mean() + 1e-30)) * (1 if self.loss.level is None else 2)
        return float(np.nan_to_num((gain - margin) * len(gains) / design_effect))

    def _row_losses(self, outputs: Floats | float) -> Floats:
        predicted, actual = self.predictions(outputs).clip(*self._bounds), self.rows.targets
        errors = self.loss.errors(self._units.standard(predicted), self._units.standard(actual))
        losses: Floats = np.nansum(errors * self.rows.cell_weights(), 1)
        return losses


def choose_weights(validation: ValidationRows, outputs: dict[str, Floats]) -> dict[str, float]:
    """Weights for the parts that earn one, the level alone having the rest; or 1 for one of the BASELINES."""
    parts = {name: output for name, output in outputs.items() if name not in BASELINES}
    weights, trust = _weigh_parts(validation, parts), 1.0
    blend = blend_of(parts, weights)
    if len(parts) > 1 and validation.loss.kind == "mse":
        trust = _chance(validation.evidence(blend, validation.neutral) - TableBlending.lucky_evidence)
        weights, blend = {name: weight * trust for name, weight in weights.items()}, blend * trust
    rivals = [
        name for name in BASELINES if name in outputs and _is_clearly_better(validation, outputs[name], blend)
    ]
    if rivals:
        return {min(rivals, key=lambda name: validation.score(outputs[name])): 1.0}
    if "linear" in parts:
        evidence = validation.evidence(blend, trust * parts["linear"], TableBlending.least_bend)
        bends = _chance(evidence + TableBlending.bending_evidence)
        weights = {name: weight * bends for name, weight in weights.items()}
        weights["linear"] += trust * (1 - bends)
    return {name: round(weight, 3) for name, weight in sorted(weights.items()) if weight}


def blend_of(outputs: dict[str, Floats], weights: dict[str, float]) -> Floats:
    return sum((weight * outputs[name] for name, weight in weights.items()), np.zeros(()))


def _is_clearly_better(validation: ValidationRows, baseline: Floats, blend: Floats) -> bool:
    """Also with every row counting alike: a line that suits the largest series is absurd for the smallest."""
    actual = validation.outputs(validation.rows.targets)
    return (
        validation.score(baseline) < (1 - TableBlending.clear_gain) * validation.score(blend)
        and validation.evidence(baseline, blend) > TableBlending.clear_evidence
        and np.nanmean(abs(baseline - actual)) < TableBlending.row_tolerance * np.nanmean(abs(blend - actual))
    )


def _weigh_parts(validation: ValidationRows, outputs: dict[str, Floats]) -> dict[str, float]:
    """The best weights that sum to 1, less a price for their distance from the prior ones."""
    if len(outputs) == 1:
        return dict.fromkeys(outputs, 1.0)
    stacked = np.stack(list(outputs.values()))
    prior = np.array([TableBlending.prior_weights[name] for name in outputs])
    tenths = [each for each in product(range(_STEPS + 1), repeat=len(outputs)) if sum(each) == _STEPS]
    candidates = np.array(tenths) / _STEPS
    scores = np.array([validation.score(np.tensordot(weights, stacked, 1)) for weights in candidates])
    distances = ((candidates - prior / prior.sum()) ** 2).sum(1)
    caution = TableBlending.caution + TableBlending.caution_rows / len(validation.rows)
    costs = np.log(np.nan_to_num(scores, nan=np.inf) + 1e-30) + caution * distances
    return dict(zip(outputs, candidates[costs.argmin()].tolist(), strict=True))


def _chance(evidence: float) -> float:
    """In tenths, from twice the log-odds."""
    return round(0.5 + 0.5 * float(np.tanh(evidence / 4)), 1)
