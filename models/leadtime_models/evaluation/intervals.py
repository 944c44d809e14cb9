"""Quantiles for any kind, from its validation errors.

A quantile is the prediction plus the row's spread times a quantile of the errors divided by their spreads.
The spread grows with the prediction's size, and with whatever inputs went with large errors.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from leadtime_models.arrays import Floats, State, nest, spaced, unnest
from leadtime_models.columns.examples import Examples
from leadtime_models.columns.rows import Inputs
from leadtime_models.columns.scaling import Scaler
from leadtime_models.evaluation.additive import Additive

_MOST_ROWS = 5000
_MOST_COLUMNS = 24
_FOLDS = 4
_FEWEST_FOR_INPUTS = 60
_POWERS = np.linspace(0, 1, 9)
_TRUSTS = np.linspace(0, 1.5, 7)
_WIDEST = 2.5  # inputs change the spread by at most e to this power
_LOGITS = np.linspace(-14, 14, 281)  # quantiles are kept at these log-odds, so the tails get their share


@dataclass(frozen=True)
class Intervals:
    floor: Floats  # [targets]
    power: Floats  # [targets]: the spread is (|prediction| + floor) to this power, times the inputs' part
    scaler: Scaler
    from_inputs: Additive  # the logarithm of the inputs' part
    errors: Floats  # [len(_LOGITS), targets], ascending

    def quantiles(self, inputs: Inputs, predicted: Floats, levels: Sequence[float]) -> Floats:
        """[levels, rows, targets]. A higher level is never lower."""
        from_inputs = self.from_inputs(_shapes(self.scaler, inputs), inputs.codes)
        spread = (abs(predicted) + self.floor) ** self.power * np.exp(from_inputs.clip(-_WIDEST, _WIDEST))
        logits = _logit(np.asarray(levels))
        errors = np.array([np.interp(logits, _LOGITS, column) for column in self.errors.T]).T
        quantiles: Floats = predicted + spread * errors[:, None, :]
        return quantiles

    @classmethod
    def fit(cls, rows: Examples, predicted: Floats, sizes: list[int], scale: Floats) -> "Intervals":
        """From validation rows. `scale` stands in for the errors of a target that has none of them."""
        chosen = spaced(len(rows), _MOST_ROWS)
        rows, predicted = rows[chosen], predicted[chosen]
        errors = rows.targets - predicted
        floor = 0.1 * np.median(abs(predicted), 0) + 0.1 * np.nan_to_num(_mean(abs(errors))) + 1e-300
        size = abs(predicted) + floor
        power = np.array(
            [_power(*columns) for columns in zip(errors.T, size.T, (predicted >= 0).all(0), strict=True)]
        )
        errors = errors / size**power
        scaler = Scaler.fit(rows.inputs.numbers)
        from_inputs, unseen_part = _fit_inputs(_shapes(scaler, rows.inputs), rows, errors, sizes)
        errors = errors / np.exp(unseen_part.clip(-_WIDEST, _WIDEST))
        curves = [
            _quantile_curve(column[~np.isnan(column)], fallback)
            for column, fallback in zip(errors.T, scale, strict=True)
        ]
        return cls(floor, power, scaler, from_inputs, np.column_stack(curves))

    def state(self) -> State:
        own = {"floor": self.floor, "power": self.power, "errors": self.errors}
        return nest(own=(own, {}), scaler=self.scaler.state(), from_inputs=self.from_inputs.state())

    @classmethod
    def from_state(cls, state: State) -> "Intervals":
        scaler, from_inputs = (
            Scaler.from_state(unnest(state, "scaler")),
            Additive.from_state(unnest(state, "from_inputs")),
        )
        return cls(scaler=scaler, from_inputs=from_inputs, **unnest(state, "own")[0])


def _logit(levels: Floats) -> Floats:
    return np.log(levels / (1 - levels))


def _mean(values: Floats) -> Floats:
    """Down the rows, leaving out NaN, without NumPy's warning when nothing is left."""
    mean: Floats = np.nansum(values, 0) / np.maximum((~np.isnan(values)).sum(0), 1)
    return mean


def _shapes(scaler: Scaler, inputs: Inputs) -> Floats:
    """Errors may grow with an input, or with its distance from the middle."""
    x = np.arcsinh(scaler(inputs.numbers).clip(-3, 3))
    return np.concatenate([x, abs(x)], 1)


def _misfit(errors: Floats, log_spreads: Floats) -> Floats:
    """The Laplace negative log-likelihood of the errors under each row of [candidates, rows] spreads."""
    scaled = (abs(errors) * np.exp(-log_spreads)).mean(1)
    misfit: Floats = len(errors) * (np.log(scaled + 1e-300) + log_spreads.mean(1))
    return misfit


def _power(errors: Floats, size: Floats, positive: bool) -> float:
    """With little evidence, errors of a positive amount are taken to grow with it, and others not to."""
    seen = ~np.isnan(errors)
    if not seen.any():
        return 0.0
    belief = 4 * (_POWERS - (0.7 if positive else 0)) ** 2
    return float(_POWERS[np.argmin(_misfit(errors[seen], _POWERS[:, None] * np.log(size[seen])) + belief)])


def _fit_inputs(x: Floats, rows: Examples, errors: Floats, sizes: list[int]) -> tuple[Additive, Floats]:
    """The inputs' part, trusted as far as it holds on stretches of time that it was not fitted on.

    Also returns its values from those fits, so that calibration sees it as later rows will.
    """
    codes, seen = rows.inputs.codes, ~np.isnan(errors)
    logs = np.log(abs(errors) + 0.2 * _mean(abs(errors)) + 1e-300)
    logs = logs - _mean(logs)
    usable = 1.0 * (seen & (seen.sum(0) >= _FEWEST_FOR_INPUTS))
    fold, unseen_part = np.arange(len(x)) * _FOLDS // len(x), np.zeros(errors.shape)
    for left_out in range(_FOLDS):
        others = Additive.fit(x, codes, sizes, logs, usable * (fold != left_out)[:, None], _MOST_COLUMNS)
        part = others(x, codes)
        unseen_part[fold == left_out] = (part - part.mean(0))[fold == left_out]
    trust = np.zeros(errors.shape[1])
    for place in np.flatnonzero(usable.any(0)):
        own = seen[:, place]
        misfits = _misfit(errors[own, place], _TRUSTS[:, None] * unseen_part[own, place])
        trust[place] = _TRUSTS[np.argmin(misfits + 2 * (_TRUSTS > 0))]
    whole = Additive.fit(x, codes, sizes, logs, usable * (trust > 0), _MOST_COLUMNS)
    effects = [table * trust for table in whole.effects]
    return replace(
        whole, intercept=whole.intercept * trust, slopes=whole.slopes * trust, effects=effects
    ), unseen_part * trust


def _quantile_curve(errors: Floats, fallback: float) -> Floats:
    """A new error is below the k-th of n with probability k / (n + 1). Beyond them the tails are logistic."""
    if len(errors) < 3:
        widest = abs(errors).max(initial=0) or fallback
        errors = np.array([-widest, 0, widest])
    errors, logits = np.sort(errors), _logit(np.arange(1, len(errors) + 1) / (len(errors) + 1))
    slope = (errors[-1] - errors[0]) / (logits[-1] - logits[0])
    curve: Floats = np.interp(_LOGITS, logits, errors) + slope * (
        _LOGITS - _LOGITS.clip(logits[0], logits[-1])
    )
    return curve
