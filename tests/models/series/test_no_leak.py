"""Nothing after an origin, other than a known covariate, changes a forecast from that origin."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leadtime_models
from leadtime_models.data.rows import as_table
from leadtime_models.series.data.prepare import prepare
from tests.models.series.made_up import QUICK, SHOPS, shops, weeks

LEVELS = (0.1, 0.5, 0.9)


@pytest.fixture(scope="module")
def panel(model, sales):
    return prepare(as_table(weeks(sales, 0, 100)), model.spec).panel


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(origin=st.integers(1, 99), value=st.floats(-1e6, 1e6) | st.just(np.nan), code=st.integers(0, 2))
def test_later_values_change_no_forecast(model, panel, origin, value, code):
    later = (panel.time_index >= origin)[:, None]
    past = replace(
        panel.past,
        numbers=np.where(later, np.float32(value), panel.past.numbers),
        codes=np.where(later, np.int32(code), panel.past.codes),
    )
    changed = replace(panel, targets=np.where(later, np.float32(value), panel.targets), past=past)
    series = np.arange(panel.n_series)

    before, after = (
        model.forecaster.predict(each, series, np.full_like(series, origin), LEVELS, 4, True)
        for each in (panel, changed)
    )

    for name in ("mean", "quantiles", "total_quantiles"):
        np.testing.assert_array_equal(getattr(before, name), getattr(after, name))


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(origin=st.integers(1, 110), factor=st.floats(-100, 100))
def test_stored_rows_and_future_columns_after_an_origin_are_not_used(model, sales, origin, factor):
    history = weeks(sales, origin - 1 if origin <= 100 else 100, origin)
    altered = leadtime_models.loads(leadtime_models.dumps(model))
    stored = altered.stored.frame
    later = stored.timeline[1] >= origin
    steps = {
        role: replace(cells, held=np.where(later[:, None], factor * cells.numbers, cells.numbers))
        for role, cells in stored.steps.items()
    }
    altered.stored = replace(altered.stored, frame=replace(stored, steps=steps))

    forecast = altered.forecast(
        history, sales.assign(units=factor * sales.units, visits=factor, weather="hail")
    )

    assert forecast == model.forecast(history, sales[["store", "week", "promo"]])


def test_validation_values_do_not_reach_the_first_epoch():
    frame = shops(60)
    scaled = frame.copy()
    scaled.loc[weeks(frame, 52, 60).index, ["units", "visits"]] *= 1000
    spec = SHOPS | QUICK | {"validation": {"last": 8}}

    first, second = (leadtime_models.train(rows, spec, threads=1).model.report for rows in (frame, scaled))

    assert first.epochs[0].train_loss == second.epochs[0].train_loss
