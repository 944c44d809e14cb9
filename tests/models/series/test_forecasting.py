import datetime
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import leadtime_models
from leadtime_models.checkpoint.codec import encode
from leadtime_models.errors import InputError
from tests.models.series.made_up import QUICK, SHOPS, along, codes, fit, message, shops, weeks

VALUES = ["units", "units_q0.1", "units_q0.5", "units_q0.9"]


def values(forecast):
    return forecast.table.select(VALUES).to_pandas().to_numpy()


def test_it_forecasts_from_the_end_of_the_data_and_uses_the_future(model, sales):
    ahead = weeks(sales, 100, 104)

    forecast = model.forecast(future=ahead.drop(columns="units").sample(frac=1, random_state=0))

    rows = forecast.table.to_pandas()
    assert list(rows) == ["store", "week", *VALUES]
    assert rows[["store", "week"]].to_numpy().tolist() == ahead[["store", "week"]].to_numpy().tolist()
    assert np.mean(abs(rows.units.to_numpy() / ahead.units - 1)) < 0.08
    assert forecast.warnings == []


def test_dates_may_be_iso_text_as_read_csv_leaves_them(model, sales):
    ahead = weeks(sales, 100, 104)
    assert model.forecast(future=ahead.astype({"week": str})).table == model.forecast(future=ahead).table


def test_new_rows_are_laid_over_the_stored_ones(model, sales):
    ahead = weeks(sales, 110, 114)

    whole, only_new = (model.forecast(weeks(sales, start, 110), ahead) for start in (0, 100))
    revised = model.forecast(weeks(sales, 90, 110).assign(units=lambda rows: 2 * rows.units), ahead)

    np.testing.assert_array_equal(values(whole), values(only_new))
    assert whole.warnings == only_new.warnings == []
    assert (values(revised) > 1.3 * values(whole)).all()


def test_history_sets_the_series_and_their_origins(model, sales):
    history = pd.concat(
        [weeks(sales, 100, 102).query("store == 'b'"), weeks(sales, 100, 105).query("store == 'c'")]
    )

    rows = model.forecast(history.drop(columns="region"), sales, horizon=1).table.to_pydict()

    assert (rows["store"], rows["week"]) == (["b", "c"], [sales.week[102], sales.week[105]])


def test_a_choice_of_series_or_a_shorter_horizon_changes_no_value(model, sales):
    everything = values(model.forecast(future=sales)).reshape(6, 4, -1)

    for history in (None, weeks(sales, 0, 100)):
        some = model.forecast(history, sales, series=["e", "b"])
        np.testing.assert_allclose(values(some), everything[[4, 1]].reshape(8, -1), rtol=1e-4)
    shorter = model.forecast(future=weeks(sales, 100, 102), horizon=2)
    np.testing.assert_allclose(values(shorter), everything[:, :2].reshape(12, -1), rtol=1e-4)


def test_what_is_odd_about_a_history_is_warned_of(model, sales):
    emptied = weeks(sales, 100, 103).assign(units=lambda rows: rows.units.mask(rows.week == sales.week[102]))

    assert codes(model.forecast(weeks(sales, 80, 90), sales)) == {"in_sample"}
    assert f"first at {sales.week[100]}" in message(model.forecast(weeks(sales, 105, 110), sales), "gaps")
    assert "'hail'" in message(
        model.forecast(weeks(sales, 100, 102).assign(weather="hail"), sales), "unseen_category"
    )
    assert codes(model.forecast(future=sales.assign(promo=np.nan))) == {"missing_value"}
    after_empty = model.forecast(emptied, sales)
    assert "empty_targets" in codes(after_empty)
    assert after_empty.table["week"][0].as_py() == sales.week[103]


def test_a_history_long_after_the_data_is_still_forecast(model, sales):
    later = sales.assign(week=sales.week + datetime.timedelta(weeks=5000))

    forecast = model.forecast(weeks(later, 0, 2), later)

    assert np.isfinite(values(forecast)).all()
    assert {"gaps", "short_history"} <= codes(forecast)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda rows: {}, "Give 'promo' for every step ahead"),
        (lambda rows: {"future": rows.drop(columns="promo")}, "In `future`: Column 'promo' is missing"),
        (
            lambda rows: {"future": pd.concat([rows, rows[100:101]])},
            "several rows for series 'a' at 2023-12-04",
        ),
        (lambda rows: {"future": rows, "horizon": 5}, "forecasts 1 to 4 steps"),
        (lambda rows: {"future": rows, "series": ["a", "z"]}, "no series 'z' in the training data"),
        (lambda rows: {"future": rows, "series": [["a", "b"]]}, "list of one or more ids"),
        (lambda rows: {"future": rows, "quantiles": [0.5, 1]}, "between 0 and 1"),
        (lambda rows: {"history": rows[:0]}, "In `history`: The table has no rows"),
        (lambda rows: {"history": rows[:9], "series": ["b"]}, "no series 'b' in `history`"),
        (lambda rows: {"history": rows.drop(columns="visits")}, "Column 'visits' is missing"),
        (
            lambda rows: {"history": rows.assign(store="new")[:9].drop(columns="region")},
            "'region' is missing",
        ),
        (lambda rows: {"history": rows.assign(week=rows.week + datetime.timedelta(1))}, "off its grid"),
        (lambda rows: {"history": rows.assign(week=range(len(rows)))}, "holds whole numbers"),
        (lambda rows: {"history": rows.assign(store=None)}, "'store' is empty in row 1"),
        (lambda rows: {"history": rows.assign(units=1e35)}, "Rescale"),
    ],
)
def test_a_request_that_cannot_be_met_names_the_cause(model, sales, change, complaint):
    with pytest.raises(InputError, match=complaint):
        model.forecast(**change(sales))


def test_a_future_that_cannot_be_used_is_refused():
    frame = along(pd.date_range("2024-01-01", periods=30), price=1.0)

    with pytest.raises(InputError, match="no `known_future` columns, so it cannot use 'price'"):
        fit(frame).forecast(future=frame[["t", "price"]])


def test_totals_are_of_the_horizon_asked_for(model, sales):
    forecast = model.forecast(future=sales, horizon=3, totals=True)

    steps, totals = forecast.table.to_pandas().groupby("store")[VALUES].sum(), forecast.totals.to_pandas()
    assert list(totals) == ["store", *VALUES, "first_step", "last_step"]
    np.testing.assert_allclose(totals.units, steps.units, rtol=1e-6)
    widths = [(rows["units_q0.9"] - rows["units_q0.1"]).sum() for rows in (totals, steps)]
    assert 0.3 * widths[1] < widths[0] < 1.2 * widths[1]


def test_several_targets_and_id_columns():
    frame = shops(40, stores=(1, 2)).assign(item="tea", returns=lambda rows: -rows.units / 10)

    model = fit(frame, target=["units", "returns"], series=["store", "item"])

    rows = model.forecast(series=[["2", "tea"]], quantiles=[0.025]).table.to_pandas()
    assert list(rows) == ["store", "item", "week", "units", "units_q0.025", "returns", "returns_q0.025"]
    assert rows.store.tolist() == [2, 2]
    assert (rows.returns < 0).all()
    assert list(model.report.metrics["validation"]["by_target"]) == ["units", "returns"]


def test_a_date_and_an_hour_come_back_as_two_columns():
    days = np.repeat(pd.date_range("2024-01-01", periods=5).date, 24)
    frame = along(days, hour=np.tile(np.arange(1, 25), 5))[:-1]

    rows = fit(frame, time=["t", "hour"]).forecast(quantiles=[]).table.to_pydict()

    assert list(rows) == ["t", "hour", "y"]
    assert ([day.day for day in rows["t"]], rows["hour"]) == ([5, 6], [24, 1])


def test_bounds_hold_for_steps_and_totals():
    model = fit(along(range(60)), time="t", bounds=[0.1, 40.1])

    forecast = model.forecast(totals=True)

    assert set(forecast.table["y_q0.9"].to_pylist()) == {40.1}
    assert forecast.totals["y_q0.9"][0].as_py() <= 80.2
    assert "clipped" in codes(forecast)


def test_row_order_changes_nothing():
    frame = shops(30, stores=("b", "a"))

    first, second = (fit(rows, **SHOPS) for rows in (frame, frame.sample(frac=1, random_state=0)))

    np.testing.assert_equal(encode(first), encode(second))


def test_a_private_call_reveals_no_stored_row(model, sales):
    one_row = weeks(sales, 50, 51).assign(units=np.nan)
    open_, private = (model.forecast(one_row, sales.assign(promo=0), private=flag) for flag in (False, True))
    assert "stored_history_withheld" in codes(private)
    assert np.ptp(values(private)[::4, 2]) < 0.5 * np.ptp(values(open_)[::4, 2])


def test_a_private_guess_at_a_stored_value_changes_nothing_whether_right_or_wrong(model, sales):
    after, right = weeks(sales, 100, 103), weeks(sales, 95, 100)
    guesses = [right, right.assign(units=3 * right.units), right.assign(units=np.nan)]
    first, *others = (model.forecast(pd.concat([guess, after]), sales, private=True) for guess in guesses)

    assert others == [first, first]
    assert "stored_rows_kept" in codes(first)
    assert first.table == model.forecast(pd.concat([right, after]), sales).table
    assert first.table == model.forecast(after, sales, private=True).table
    assert model.forecast(guesses[1], sales, private=True).table == model.forecast(future=sales).table


def test_a_checkpoint_forecasts_the_same_without_torch(model, sales, tmp_path):
    (tmp_path / "model").write_bytes(leadtime_models.dumps(model))
    sales.to_parquet(tmp_path / "future")
    script = (
        "import sys, leadtime_models, pyarrow.parquet as pq;"
        "print(leadtime_models.load('model').forecast(future=pq.read_table('future')).table['units'].to_pylist());"
        "assert 'torch' not in sys.modules"
    )

    printed = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )

    assert printed.stdout.strip() == str(model.forecast(future=sales).table["units"].to_pylist())


def test_the_shortest_table_that_can_be_split_trains():
    model = leadtime_models.train(
        along([1, 2]), {"target": "y", "time": "t", "horizon": 5} | QUICK, threads=1
    ).model

    assert model.forecast().table["t"].to_pylist() == [3, 4, 5, 6, 7]
    assert {"short_history", "few_validation_rows"} <= codes(model.report)


def test_ids_beyond_int64_survive_a_checkpoint():
    model = fit(shops(30, stores=(np.uint64(7), np.uint64(2**63 + 5))), target="units", series="store")
    forecast = leadtime_models.loads(leadtime_models.dumps(model)).forecast(horizon=1)
    assert forecast.table["store"].to_pylist() == [7, 2**63 + 5]


def test_a_history_with_no_value_is_forecast_at_the_typical_level():
    frame = along(pd.date_range("2024-01-01", periods=100))
    model = fit(frame)
    forecast = model.forecast(frame.assign(y=np.nan))
    assert model.report.details["scales"]["y"] == "root"
    assert forecast.table["y"].to_pylist() == pytest.approx([50, 50], abs=3)
    assert "short_history" in codes(forecast)
