"""What an analyst would get with no model: the mean, the last value known, and a linear fit."""

from dataclasses import dataclass

import numpy as np

from leadtime_models.arrays import Floats, spaced
from leadtime_models.data.examples import Examples
from leadtime_models.data.scaling import Scaler
from leadtime_models.learners.linear.additive import Additive
from leadtime_models.learners.losses.base import BaseLoss

_MOST_ROWS = 20_000
_MOST_COLUMNS = 256


@dataclass(frozen=True)
class Baselines:
    """Fitted on training rows only."""

    mean: Floats  # [targets]
    scaler: Scaler
    linear: Additive
    sizes: list[int]
    shifts: Floats  # [3, targets]: under a quantile loss, what moves each baseline to that quantile

    @classmethod
    def fit(cls, rows: Examples, sizes: list[int], loss: BaseLoss) -> "Baselines":
        weights = rows.cell_weights()
        mean = np.average(np.nan_to_num(rows.targets), 0, weights)
        chosen = np.unique(
            np.concatenate([seen[spaced(len(seen), _MOST_ROWS)] for seen in map(np.flatnonzero, weights.T)])
        )
        sample = rows[chosen] if len(chosen) < len(rows) else rows
        scaler = Scaler.fit(sample.inputs.numbers)
        x = scaler(sample.inputs.numbers)
        linear = Additive.fit(
            x, sample.inputs.codes, sizes, sample.targets, sample.cell_weights(), _MOST_COLUMNS
        )
        fitted = cls(mean, scaler, linear, sizes, np.zeros((3, len(mean))))
        if loss.level is not None:
            errors = [rows.targets - guess for guess in fitted.predict(rows, None, loss).values()]
            fitted.shifts[:] = np.nanquantile(errors, loss.level, axis=1)
        return fitted

    def predict(self, rows: Examples, last: Floats | None, loss: BaseLoss) -> dict[str, Floats]:
        """`last` is [series, targets]: what was known before these rows, NaN where nothing was."""
        inputs, previous = rows.inputs.within(self.sizes), previous_values(rows, last)
        guesses = {
            "mean": np.broadcast_to(self.mean, rows.targets.shape),
            "last_value": np.where(np.isnan(previous), self.mean, previous),
            "linear": self.linear(self.scaler(inputs.numbers), inputs.codes),
        }
        guesses = {
            name: guess + shift for (name, guess), shift in zip(guesses.items(), self.shifts, strict=True)
        }
        return {"equal_weight": np.ones(rows.targets.shape), **guesses} if loss.trading else guesses


def previous_values(rows: Examples, last: Floats | None) -> Floats:
    """For each row, its series' latest value at an earlier time; NaN if there is none."""
    groups = _Groups(rows)
    known = np.roll(groups.latest, 1, 0)
    known[groups.opens_series] = np.nan
    if last is not None:
        known = np.where(np.isnan(known), last[groups.series], known)
    return known[groups.of_row]


@dataclass(frozen=True)
class LastValues:
    """Each series' latest value in some rows; NaN if there is none."""

    names: list[str]
    values: Floats  # [series, targets]

    @classmethod
    def fit(cls, rows: Examples, names: list[str]) -> "LastValues":
        groups, values = _Groups(rows), np.full((len(names), rows.targets.shape[1]), np.nan)
        closes_series = np.roll(groups.opens_series, -1)
        values[groups.series[closes_series]] = groups.latest[closes_series]
        return cls(names, values)

    def of(self, names: list[str]) -> Floats:
        places = {name: place for place, name in enumerate(self.names)}
        with_unknown = np.vstack([self.values, np.full(self.values.shape[1], np.nan)])
        return with_unknown[[places.get(name, -1) for name in names]]


class _Groups:
    """Rows grouped by series, then time. Several rows at one time count as their mean."""

    def __init__(self, rows: Examples) -> None:
        order = np.argsort(rows.series, kind="stable")
        series, times, targets = rows.series[order], rows.times[order], rows.targets[order]
        opens = np.r_[True, (series[1:] != series[:-1]) | (times[1:] != times[:-1])]
        starts = np.flatnonzero(opens)
        self.of_row = np.empty(len(rows), np.int64)
        self.of_row[order] = np.cumsum(opens) - 1
        self.series = series[starts]
        self.opens_series = np.r_[True, self.series[1:] != self.series[:-1]]
        counts = np.add.reduceat(1.0 * ~np.isnan(targets), starts)
        means = np.add.reduceat(np.nan_to_num(targets), starts) / np.where(counts > 0, counts, np.nan)
        # Gaps take the value before them, but never one from another series.
        own = np.where((counts > 0) | self.opens_series[:, None], np.arange(len(starts))[:, None], 0)
        self.latest: Floats = np.take_along_axis(means, np.maximum.accumulate(own), 0)
