"""Whether a model has lately done clearly worse than its validation promised, or has a lasting bias.

A Shewhart test on runs of the latest periods, at several lengths. Each period's mean error is measured in the
version's promised standard errors. A run must be both large and beyond chance, where chance allows for errors
that move together across series, and for the errors of one forecast being alike.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
import pyarrow as pa
from scipy.special import stdtrit

from leadtime_models.arrays import Floats
from leadtime_models.operating import issued
from leadtime_models.operating.promise import NORMAL_SPREAD, Promise
from leadtime_models.operating.scoring import MODEL, sum_column
from leadtime_models.series.arrays import distinct

FORECAST = issued.HIDDEN + "forecast"
_RUNS = (3, 4, 8, 13)  # periods
_FALSE_ALARM = 4e-4  # of one test; a year of weeks holds about 100 that are independent
_CARRY_OVER = 0.05  # the correlation of successive forecasts' errors, since no model is exact
_PRIOR_PERIODS = 12  # how many observed periods the validation counts as
_PERIODS_RECALLED = 52
_LEAST_ERROR_RATIO = 1.5
_SIZE_SPREAD = float(np.sqrt(np.pi / 2 - 1))  # of a normal error's size, over its mean


@dataclass(frozen=True)
class _Periods:
    """[periods] each, oldest first."""

    bias: Floats  # in standard errors
    excess: Floats  # the mean size of the errors, over the promised one
    variance: Floats  # of `bias`, were the model as promised
    doubt: Floats  # the variance of the logarithm of the promise itself
    forecast: Floats  # equal for periods whose errors may be alike


def degradation(by_time: pa.Table, promises: Mapping[int, Promise], period: int) -> str | None:
    """What is wrong, in a sentence, from sums by FORECAST, time and step. `period` is in their times."""
    by_time = by_time.filter(np.isin(by_time[FORECAST].to_numpy(), list(promises)))
    if not by_time.num_rows:
        return None
    steps, moments = by_time[issued.STEP].to_numpy(), distinct(by_time[issued.TIME].to_numpy())[1]
    nearest = np.full(moments.max() + 1, steps.max())
    np.minimum.at(nearest, moments, steps)
    # The latest forecast of each time has fresh errors. Those made before a break still show it in full.
    for sums, are_alike in ((by_time.filter(steps == nearest[moments]), False), (by_time, True)):
        periods = _periods(sums, promises, period)
        for length in (length for length in _RUNS if length <= len(periods.bias)):
            forecasts = 1 if are_alike else len(set(periods.forecast[-length:].tolist()))
            independent = forecasts / (1 + _CARRY_OVER * (forecasts - 1))
            if found := _bias(periods, length, independent) or _excess(periods, length, independent):
                return found
    return None


def _periods(sums: pa.Table, promises: Mapping[int, Promise], period: int) -> _Periods:
    count, error, absolute, size = (
        sums[sum_column(MODEL, name)].to_numpy() for name in ("rows", "error", "absolute", "size")
    )
    numbers, forecasts = np.unique(sums[FORECAST].to_numpy(), return_inverse=True)
    figures = attrgetter("mae", "rmse", "wape", "correlation", "rows", "times")
    promised_by_each = np.array([figures(promises[number]) for number in numbers.tolist()])
    mae, rmse, wape, correlation, validated_rows, validated_times = promised_by_each[forecasts].T
    # Errors may grow with the level that was forecast, as in a high season.
    promised = np.maximum(mae * count, wape * abs(size + error))
    evenness = np.minimum((NORMAL_SPREAD * mae / rmse) ** 2, 1)  # a few large series count as few

    def variance(series: Floats) -> Floats:
        found: Floats = correlation + (1 - correlation) / np.maximum(series * evenness, 1)
        return found

    groups = np.unique(sums[issued.TIME].to_numpy() // period, return_inverse=True)[1]
    total, cells = np.bincount(groups, promised), np.bincount(groups)
    latest = np.zeros(len(cells))
    np.maximum.at(latest, groups, forecasts)
    doubt = (
        _SIZE_SPREAD**2
        * variance(validated_rows / validated_times)
        / np.minimum(validated_times, _PRIOR_PERIODS)
    )
    return _Periods(
        np.bincount(groups, error) / total / NORMAL_SPREAD,
        np.bincount(groups, absolute) / total,
        np.bincount(groups, variance(count)) / cells,
        np.bincount(groups, doubt) / cells,
        latest,
    )


def _bias(periods: _Periods, length: int, independent: float) -> str | None:
    run, least = periods.bias[-length:], max(0.5, 2 / np.sqrt(length))
    mean = float(run.mean())
    spread, critical = _chance(periods.bias[:-length], periods.variance[-length:].mean(), 0.0)
    is_lasting = (run[-3:] * np.sign(mean) > least / 2).all()
    if is_lasting and abs(mean) > max(least, critical * np.sqrt(spread / independent)):
        side = "high" if mean > 0 else "low"
        return f"The last {length} periods' forecasts were too {side}, by {abs(mean):.1f} standard errors."
    return None


def _excess(periods: _Periods, length: int, independent: float) -> str | None:
    run, earlier = periods.excess[-length:], periods.excess[:-length]
    mean = float(run.mean())
    spread, critical = _chance(earlier, _SIZE_SPREAD**2 * periods.variance[-length:].mean(), 1.0)
    chance = critical * np.sqrt(spread / independent + periods.doubt[-length:].mean())
    is_lasting = (run[-3:] > (1 + _LEAST_ERROR_RATIO) / 2).all()
    if is_lasting and mean > max(
        _LEAST_ERROR_RATIO, (1 + chance / 3) ** 3
    ):  # sizes are skewed (Wilson and Hilferty)
        return f"Errors in the last {length} periods were {mean:.1f} times what validation promised."
    return None


def _chance(earlier: Floats, promised: float, centre: float) -> tuple[float, float]:
    """A period's variance, from the promise and the periods before, and Student's critical value."""
    seen = earlier[-_PERIODS_RECALLED:] - centre
    weight = _PRIOR_PERIODS + len(seen)
    return (_PRIOR_PERIODS * promised + float(seen @ seen)) / weight, -float(
        stdtrit(weight, _FALSE_ALARM / 2)
    )
