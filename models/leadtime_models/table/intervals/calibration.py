"""Quantiles for any kind: normalized split conformal prediction (Papadopoulos et al. 2002).

A quantile is the prediction, plus the row's spread times that quantile of the errors over their spreads.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import Floats, spaced
from leadtime_models.data.rows import Inputs
from leadtime_models.learners.predictor import Predictor, predict_all
from leadtime_models.table.intervals.spread import Errors, Spread
from leadtime_models.table.intervals.zeros import Zeros
from leadtime_models.table.problem import TableProblem

_PRESET = presets.TableIntervals


@dataclass(frozen=True)
class Intervals:
    spread: Spread
    logits: Floats  # [levels]: the log-odds at which quantiles are kept
    errors: Floats  # [levels, targets], ascending
    zeros: Zeros

    def quantiles(self, inputs: Inputs, predicted: Floats, levels: Sequence[float]) -> Floats:
        """[levels, rows, targets]. A higher level is never lower."""
        logits = _logit(np.asarray(levels))
        errors = np.array([np.interp(logits, self.logits, column) for column in self.errors.T]).T
        quantiles: Floats = predicted + self.spread(inputs, predicted) * errors[:, None, :]
        self.zeros.apply(quantiles, predicted, levels)
        return quantiles

    @classmethod
    def fit(
        cls, problem: TableProblem, held_out: Predictor, predicted: Floats, refitted: bool
    ) -> "Intervals":
        """`predicted` is what `held_out` gives for the validation rows."""
        early = problem.train[spaced(len(problem.train), _PRESET.training_rows)]
        fitted = predict_all(held_out, early.inputs)
        chosen = spaced(len(predicted), _PRESET.validation_rows)
        late, predicted = problem.validation[chosen], predicted[chosen]
        held = Errors(late.inputs, predicted, late.targets - predicted)
        train = Errors(early.inputs, fitted, early.targets - fitted)
        spread, spreads = Spread.fit(train, held, problem.layout.refit_sizes)
        _widen_for_unknowns(spread, held, held_out, train.inputs)
        fallbacks = problem.units.scale / spreads.mean(0)
        grid = np.linspace(-_PRESET.farthest_logit, _PRESET.farthest_logit, _PRESET.logits)
        curves = [
            _quantile_curve(errors[~np.isnan(errors)], grid, fallback, problem.spec.loss.level, refitted)
            for errors, fallback in zip((held.errors / spreads).T, fallbacks, strict=True)
        ]
        zeros = Zeros.fit(predicted, late.targets, problem.everything.targets)
        return cls(spread, grid, np.column_stack(curves), zeros)


def _widen_for_unknowns(spread: Spread, held: Errors, held_out: Predictor, train: Inputs) -> None:
    """Where no row had an unknown category, see how errors grow when validation rows lose theirs."""
    effects = spread.from_inputs.effects
    rows = spaced(len(held.errors), max(_PRESET.rows_for_unknowns // max(len(effects), 1), 50))
    inputs, errors = held.inputs[rows], held.errors[rows]
    for place, table in enumerate(effects):
        if train.codes[:, place].all() and held.inputs.codes[:, place].all():
            blind = predict_all(
                held_out, Inputs(inputs.numbers, inputs.codes * (np.arange(len(effects)) != place))
            )
            growth = np.nansum(abs(errors + held.predicted[rows] - blind), 0) / np.nansum(abs(errors), 0)
            table[0] = np.log(np.fmax(growth, 1).clip(max=1e6))


def _logit(levels: Floats) -> Floats:
    return np.log(levels / (1 - levels))


def _quantile_curve(
    errors: Floats, grid: Floats, fallback: float, level: float | None, refitted: bool
) -> Floats:
    """A new error is below the k-th of n with probability k / (n + 1). Beyond them the tails are logistic."""
    if len(errors) < 3:
        widest = abs(errors).max(initial=0) or fallback
        errors = np.array([-widest, 0, widest])
    typical = errors.clip(*np.quantile(errors, [0.02, 0.98]))
    logits = _logit(np.arange(1, len(errors) + 1) / (len(errors) + 1))
    if refitted:
        # The served weights have learnt from this bias, so theirs may be the same, none or the opposite.
        bias = typical.mean() if level is None else np.quantile(errors, level)
        errors = np.sort(errors - bias * np.arange(3)[:, None], None)[1::3]
    errors = np.sort(errors)
    slope = (errors[-1] - errors[0]) / (logits[-1] - logits[0])
    curve = np.interp(grid, logits, errors) + slope * (grid - grid.clip(logits[0], logits[-1]))
    middle = np.median(errors)
    widened: Floats = middle + (curve - middle) * _wandering(typical)
    return widened


def _wandering(errors: Floats) -> float:
    """Where the errors' level moves from one stretch of time to the next, later rows will move it again."""
    if len(errors) < 2 * _PRESET.stretches or not errors.var():
        return 1.0
    between = np.var([stretch.mean() for stretch in np.array_split(errors, _PRESET.stretches)]) / errors.var()
    return float(np.sqrt(1 + max(between - (_PRESET.stretches - 1) / len(errors), 0)))
