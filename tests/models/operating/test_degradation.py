"""Alarms on errors whose truth is planted. The benchmarks measure them with real versions."""

import numpy as np
import pyarrow as pa
import pytest

from leadtime_models.operating import issued
from leadtime_models.operating.degradation import FORECAST, degradation
from leadtime_models.operating.promise import NORMAL_SPREAD, Promise
from leadtime_models.operating.scoring import MODEL, sum_column


def alarms(errors, shared, weeks):
    """What each of these weeks finds wrong, from errors [weeks, series] of variance 1."""
    terms = {"rows": errors * 0 + 1, "error": errors, "absolute": abs(errors), "size": 100 - errors}
    times = np.arange(len(errors))
    keys = {FORECAST: times, issued.TIME: times, issued.STEP: 0 * times + 1}
    sums = pa.table(keys | {sum_column(MODEL, name): term.sum(1) for name, term in terms.items()})
    mae, rows = 1 / NORMAL_SPREAD, 24 * errors.shape[1]
    promise = Promise(mae=mae, rmse=1, wape=mae / 100, rows=rows, times=24, correlation=shared)
    return (degradation(sums[: week + 1], dict.fromkeys(times.tolist(), promise), 1) for week in weeks)


def year(seed, series, shared):
    random = np.random.default_rng(seed)
    return np.sqrt(1 - shared) * random.normal(size=(52, series)) + np.sqrt(shared) * random.normal(
        size=(52, 1)
    )


@pytest.mark.parametrize(("series", "shared"), [(1, 0), (30, 0.5)])
def test_a_healthy_model_seldom_raises_one(series, shared):
    assert sum(any(alarms(year(seed, series, shared), shared, range(52))) for seed in range(21)) <= 1


@pytest.mark.parametrize(("series", "shared"), [(5, 0), (30, 0.2)])
def test_a_break_shows_within_four_periods(series, shared):
    for seed in range(20):
        errors = year(seed, series, shared)
        errors[26:] += 2
        assert "too high" in next(filter(None, alarms(errors, shared, range(26, 30))))


def test_wider_errors_show_and_one_wild_week_does_not():
    wider, wild = year(0, 30, 0), year(0, 30, 0)
    wider[26:] *= 2.2
    wild[26] += 20
    assert "times what validation promised" in next(filter(None, alarms(wider, 0, range(26, 30))))
    assert not any(alarms(wild, 0, range(26, 52)))
