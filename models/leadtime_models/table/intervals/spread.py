"""How large a row's error is likely to be, up to one factor.

It grows with the prediction's size, and with whatever inputs went with large errors. Training errors are too
small to calibrate on, but they show that pattern in seasons that the validation rows do not reach.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import Floats, Integers
from leadtime_models.data.rows import Inputs
from leadtime_models.data.scaling import Scaler
from leadtime_models.learners.linear.additive import Additive

_PRESET = presets.TableIntervals
_POWERS = np.linspace(0, 1, 9)
_TRUSTS = np.linspace(0, 1.5, 7)


class Errors(NamedTuple):
    inputs: Inputs
    predicted: Floats
    errors: Floats  # actual less predicted; NaN where the target is empty


@dataclass(frozen=True)
class Spread:
    floor: Floats  # [targets]
    power: Floats  # [targets]: the spread is (|prediction| + floor) to this power, times the inputs' part
    scaler: Scaler
    from_inputs: Additive  # the logarithm of the inputs' part
    settings: presets.SpreadSettings

    def __call__(self, inputs: Inputs, predicted: Floats) -> Floats:
        logarithm = self.from_inputs(_shapes(self.scaler, self.settings, inputs, predicted), inputs.codes)
        spread: Floats = (abs(predicted) + self.floor) ** self.power * _bounded_exp(logarithm, self.settings)
        return spread

    @classmethod
    def fit(cls, train: Errors, held: Errors, sizes: list[int]) -> tuple["Spread", Floats]:
        """Also returns the validation rows' spreads, each from a fit that left its stretch of time out."""
        floor = 0.1 * np.median(abs(held.predicted), 0) + 0.1 * _mean(abs(held.errors)) + 1e-100
        power = np.array([_power(train, held, place, floor[place]) for place in range(len(floor))])
        by_size = [(abs(part.predicted) + floor) ** power for part in (train, held)]
        scaler = Scaler.fit(np.vstack([np.c_[part.inputs.numbers, part.predicted] for part in (train, held)]))
        settings = presets.SpreadSettings()
        x = np.vstack([_shapes(scaler, settings, part.inputs, part.predicted) for part in (train, held)])
        codes = np.vstack([train.inputs.codes, held.inputs.codes])
        from_inputs, unseen = _fit_inputs(
            x, codes, sizes, train.errors / by_size[0], held.errors / by_size[1]
        )
        return cls(floor, power, scaler, from_inputs, settings), by_size[1] * _bounded_exp(unseen, settings)


def _bounded_exp(logarithm: Floats, settings: presets.SpreadSettings) -> Floats:
    return np.exp(np.minimum(np.maximum(logarithm, -settings.widest), settings.widest))


def _mean(values: Floats) -> Floats:
    """Down the rows, leaving out NaN; 0 where nothing is left."""
    mean: Floats = np.nansum(values, 0) / np.maximum((~np.isnan(values)).sum(0), 1)
    return mean


def _shapes(scaler: Scaler, settings: presets.SpreadSettings, inputs: Inputs, predicted: Floats) -> Floats:
    """Errors may grow with an input or a prediction, or with its distance from the middle."""
    x = scaler(np.concatenate([inputs.numbers, predicted], 1))
    x.clip(-settings.farthest_input, settings.farthest_input, out=x)
    x /= np.sqrt(1 + settings.flattening * x * x)
    return np.concatenate([x, abs(x)], 1)


def _misfit(errors: Floats, log_spreads: Floats, most_rows: int) -> Floats:
    """The Laplace negative log-likelihood of the errors under each row of [candidates, rows] spreads."""
    seen = ~np.isnan(errors)
    if not seen.any():
        return np.zeros(len(log_spreads))
    errors, log_spreads = errors[seen], log_spreads[:, seen]
    each = np.log((abs(errors) * np.exp(-log_spreads)).mean(1) + 1e-300) + log_spreads.mean(1)
    misfit: Floats = min(len(errors), most_rows) * each
    return misfit


def _power(train: Errors, held: Errors, place: int, floor: float) -> float:
    """With little evidence, errors of a positive amount are taken to grow with it, and others not to."""
    misfit = 4 * (_POWERS - (0.7 if (held.predicted[:, place] >= 0).all() else 0)) ** 2
    for part in (train, held):
        log_spreads = _POWERS[:, None] * np.log(abs(part.predicted[:, place]) + floor)
        misfit += _misfit(part.errors[:, place], log_spreads, max(len(held.errors), _PRESET.fewest_rows))
    return float(_POWERS[np.argmin(misfit)])


def _log_sizes(errors: Floats) -> Floats:
    logarithms = np.log(abs(errors) + 0.1 * _mean(abs(errors)) + 1e-300)
    return logarithms - _mean(logarithms)


def _fit_inputs(
    x: Floats, codes: Integers, sizes: list[int], train: Floats, held: Floats
) -> tuple[Additive, Floats]:
    """The inputs' part, trusted as far as it holds on validation stretches that it was not fitted on."""
    y, late = np.vstack([_log_sizes(train), _log_sizes(held)]), slice(len(train), None)
    weights = 1.0 * (~np.isnan(y) & ((~np.isnan(held)).sum(0) >= _PRESET.fewest_rows))
    folds = np.r_[np.full(len(train), -1), np.arange(len(held)) * _PRESET.folds // len(held)]
    unseen = np.zeros(held.shape)
    for fold in range(_PRESET.folds):
        others = Additive.fit(x, codes, sizes, y, weights * (folds != fold)[:, None], _PRESET.most_columns)
        part = others(x[late], codes[late])
        unseen[folds[late] == fold] = (part - part.mean(0))[folds[late] == fold]
    misfits = [
        _misfit(errors, _TRUSTS[:, None] * part, _PRESET.independent_rows) + 4 * (_TRUSTS - 1) ** 2
        for errors, part in zip(held.T, unseen.T, strict=True)
    ]
    trust = _TRUSTS[np.argmin(misfits, 1)]
    whole = Additive.fit(x, codes, sizes, y, weights, _PRESET.most_columns)
    intercept = whole.intercept - whole(x[late], codes[late]).mean(0)
    effects = [trust * table for table in whole.effects]
    return Additive(trust * intercept, trust * whole.slopes, effects), trust * unseen
