"""Floors, stock-outs and large offsets: what the targets' own values decide."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import leadtime_models
from tests.models.planted import codes
from tests.models.series.data.exports import prepared
from tests.models.series.made_up import fit

DAYS = pd.date_range("2024-01-01", periods=200)


def panel(values):
    return pd.concat([pd.DataFrame({"id": k, "t": DAYS, "y": y}) for k, y in enumerate(values)])


def bounds_of(values):
    return leadtime_models.resolve({"target": "y", "series": "id", "horizon": 2}, panel(values)).bounds


def test_returns_keep_the_floor_and_signed_targets_their_sign():
    random = np.random.default_rng(0)
    slow = random.poisson(0.5, (12, 200)) - random.poisson(0.04, (12, 200))
    revenue = random.gamma(9, 100, (12, 200))
    revenue[3, [20, 90]] = -250.5
    assert bounds_of(slow) == bounds_of(revenue) == (0, None)

    prices = random.normal(40, 5, (1, 200))
    prices[0, 50:54] = -10
    assert bounds_of(prices) is None
    assert bounds_of(random.normal(15, 10, (12, 200)).round()) is None
    assert bounds_of(-slow.clip(0)) is None


def test_one_signed_series_does_not_take_the_floor_from_the_others():
    random = np.random.default_rng(0)
    values = random.poisson(random.gamma(1, 2, (12, 200)))
    values[0] = -random.poisson(30, 200)
    made = fit(panel(values), series="id").forecast(quantiles=[0.01], totals=True)
    for table in (made.table.to_pandas(), made.totals.to_pandas()):
        assert table.y[table.id == 0].max() < -20
        assert table["y_q0.01"][table.id > 0].min() == 0


def test_rows_of_weight_0_are_gaps_in_training_and_in_sent_history():
    empty = np.arange(200) % 100 >= 92
    rows = pd.DataFrame({"t": DAYS, "y": np.random.default_rng(0).poisson(20, 200) * ~empty, "w": 1 - empty})
    model = fit(rows[:100], weight="w")
    assert model.history()["y"].null_count == 8
    assert model.forecast().table["y"].to_numpy().min() > 17
    blanked = rows.assign(y=rows.y.where(~empty)).drop(columns="w")
    assert model.forecast(rows[100:]).table == model.forecast(blanked[100:]).table

    stored = leadtime_models.loads(leadtime_models.dumps(model))
    for made in (model.report, stored.forecast(), stored.forecast(rows[100:])):
        assert not codes(made.warnings) & {"gaps", "empty_targets"}
    unknown = rows.assign(y=rows.y.where(~empty, -np.nan), w=1)
    assert codes(stored.forecast(as_arrow(unknown[100:])).warnings) >= {"gaps", "empty_targets"}


def as_arrow(frame):
    """With NaN as it is, and not as null."""
    return pa.table({name: pa.array(frame[name], from_pandas=False) for name in frame})


@pytest.mark.parametrize(("how", "week"), [("sum", None), ("mean", 4)])
def test_a_day_of_weight_0_makes_its_weeks_sum_a_gap_and_is_left_out_of_its_mean(how, week):
    days = pd.DataFrame({"id": "a", "t": DAYS[:70], "y": 4.0, "w": 1})
    days.loc[9, ["y", "w"]] = 0
    weeks = prepared(days, aggregate=how, frequency="W-SUN", weight="w").frame.target_table()["y"]
    assert (weeks[1].as_py(), weeks[:10].null_count) == (week, week is None)


def test_a_large_offset_keeps_its_digits():
    wave = 10 * np.sin(2 * np.pi * np.arange(202) / 7)
    noise = np.random.default_rng(0).normal(0, 1, 200)
    model = fit(panel([1e9 + wave[:200] + noise]), series="id")
    made = leadtime_models.loads(leadtime_models.dumps(model)).forecast().table.to_pandas()
    assert made.y.to_numpy() - 1e9 == pytest.approx(wave[200:], abs=2)
    assert (made["y_q0.9"] - made["y_q0.1"]).between(1.5, 5).all()
    assert fit(panel([100 + noise]), series="id").history()["y"].type == "float"
