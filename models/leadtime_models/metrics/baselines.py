"""What an analyst would get with no model: the mean, the last value known, and a linear fit."""

from dataclasses import dataclass

import numpy as np

from leadtime_models.arrays import Floats, Integers, spaced
from leadtime_models.data.examples import Examples
from leadtime_models.data.scaling import Scaler
from leadtime_models.data.spec import DataSpec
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
    def fit(cls, rows: Examples, sizes: list[int], loss: BaseLoss, lag: int) -> "Baselines":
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
            guesses = fitted.predict(rows, previous_values(rows, lag), loss)
            errors = [rows.targets - guess for guess in guesses.values()]
            fitted.shifts[:] = np.nanquantile(errors, loss.level, axis=1)
        return fitted

    def predict(self, rows: Examples, previous: Floats, loss: BaseLoss) -> dict[str, Floats]:
        """`previous` is [rows, targets]: the last value known for each row, NaN where there is none."""
        inputs = rows.inputs.within(self.sizes)
        guesses = {
            "mean": np.broadcast_to(self.mean, rows.targets.shape),
            "last_value": np.where(np.isnan(previous), self.mean, previous),
            "linear": self.linear(self.scaler(inputs.numbers), inputs.codes),
        }
        guesses = {
            name: guess + shift for (name, guess), shift in zip(guesses.items(), self.shifts, strict=True)
        }
        return {"equal_weight": np.ones(rows.targets.shape), **guesses} if loss.trading else guesses


def lag_of(spec: DataSpec) -> int:
    """How many times pass before a row's target is known. A baseline may know only what the model may."""
    return max(spec.target_span or 1, spec.validation.gap + 1)


def previous_values(rows: Examples, lag: int = 1, before: "LastValues | None" = None) -> Floats:
    """For each row, its series' latest value `lag` or more distinct times earlier; NaN if there is none.

    `before` holds what came just before these rows, with its series numbered as theirs are.
    """
    times = np.cumsum(np.r_[0, rows.times[1:] != rows.times[:-1]])
    known = _by_series_and_time(rows.series, times, rows.targets)
    if before is not None:
        series, at, values = known
        known = _by_series_and_time(
            np.r_[before.series, series], np.r_[before.times, at], np.vstack([before.values, values])
        )
    return _as_of(*known, rows.series, times - lag)


@dataclass(frozen=True)
class LastValues:
    """The end of some rows: each series' values at the last `lag` times, and its latest before those."""

    names: list[str]
    series: Integers  # places in `names`, ascending
    times: Integers  # -1 is the last; ascending in each series
    values: Floats  # [rows, targets]

    @classmethod
    def fit(cls, rows: Examples, names: list[str], lag: int) -> "LastValues":
        times = np.cumsum(np.r_[0, rows.times[1:] != rows.times[:-1]])
        series, times, values = _by_series_and_time(rows.series, times - times[-1] - 1, rows.targets)
        kept = np.r_[(series[1:] != series[:-1]) | (times[1:] > -lag), True]
        return cls(names, series[kept], times[kept], values[kept])

    def verify(self) -> None:
        if not self.series.shape == self.times.shape == self.values.shape[:1] or self.values.ndim != 2:
            raise ValueError("the last values do not match their series and times")
        if not len(self.series) or not 0 <= self.series.min() <= self.series.max() < len(self.names):
            raise ValueError("the last values are of unknown series")

    def among(self, names: list[str]) -> "LastValues":
        """With its series numbered by these names, and without any others."""
        places = {name: place for place, name in enumerate(names)}
        series = np.array([places.get(name, -1) for name in self.names])[self.series]
        kept = series >= 0
        return LastValues(names, series[kept], self.times[kept], self.values[kept])

    def of(self, names: list[str]) -> Floats:
        """[names, targets]: each series' latest value; NaN if there is none."""
        places = {name: place for place, name in enumerate(self.names)}
        wanted = np.array([places.get(name, len(places)) for name in names], np.int64)
        return _as_of(self.series, self.times, self.values, wanted, np.full(len(names), -1))


def _by_series_and_time(
    series: Integers, times: Integers, values: Floats
) -> tuple[Integers, Integers, Floats]:
    """From rows in time order. Those of one time count as their mean, and a gap takes the value before it."""
    order = np.argsort(series, kind="stable")
    series, times, values = series[order], times[order], values[order]
    starts = np.flatnonzero(np.r_[True, (series[1:] != series[:-1]) | (times[1:] != times[:-1])])
    series, counts = series[starts].astype(np.int64), np.add.reduceat(1.0 * ~np.isnan(values), starts)
    means = np.add.reduceat(np.nan_to_num(values), starts) / np.where(counts > 0, counts, np.nan)
    opens_series = np.r_[True, series[1:] != series[:-1]]
    own = np.where((counts > 0) | opens_series[:, None], np.arange(len(starts))[:, None], 0)
    return series, times[starts], np.take_along_axis(means, np.maximum.accumulate(own), 0)


def _as_of(series: Integers, times: Integers, values: Floats, of: Integers, at: Integers) -> Floats:
    """The latest of the sorted values for each wanted series, at or before its wanted time."""
    places = np.searchsorted((series << 32) + times, (of.astype(np.int64) << 32) + at, "right") - 1
    return np.where(((places >= 0) & (series[places] == of))[:, None], values[places], np.nan)
