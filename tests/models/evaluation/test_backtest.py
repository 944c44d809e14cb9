import numpy as np
import pandas as pd
import pytest

from leadtime_models.errors import InputError
from leadtime_models.workflows.backtest.run import backtest
from tests.models.planted import inputs
from tests.models.series.made_up import QUICK, SHOPS, fit, shops, weeks

SALES = shops(60, stores=(1, 2, 3))
SERIES = SHOPS | QUICK
TABLE = {"target": "units", "series": "store", "estimator": {"kind": "linear"}}


@pytest.fixture(scope="module")
def series_backtest():
    return backtest(SALES, SERIES, folds=2, step=6)


@pytest.fixture(scope="module")
def of_series(series_backtest):
    return series_backtest[0]


def test_series_folds_roll_up_to_the_end(of_series):
    spans = [(fold.start, fold.end, fold.train_rows) for fold in of_series.folds]

    assert spans == [(str(SALES.week[at]), str(SALES.week[at + 3]), 3 * at) for at in (50, 56)]
    assert {"naive", "seasonal_naive"} <= set(of_series.baselines)
    assert [item.step for item in of_series.by_step] == [1, 2, 3, 4]
    assert [item.series for item in of_series.by_series] == [1, 2, 3]
    for parts in (of_series.folds, of_series.by_step, of_series.by_series):
        assert np.mean([part.metrics["mase"] for part in parts]) == pytest.approx(of_series.metrics["mase"])


def test_a_fold_is_what_training_on_its_past_would_have_given(series_backtest):
    of_series, predictions = series_backtest[0], series_backtest[1].to_pandas()
    ahead = weeks(SALES, 50, 54)

    forecast = fit(weeks(SALES, 0, 50), **SHOPS).forecast(future=ahead).table["units"].to_numpy()

    assert of_series.folds[0].metrics["mae"] == pytest.approx(abs(forecast - ahead.units).mean(), rel=1e-4)
    quantiles = ["units_q0.1", "units_q0.5", "units_q0.9"]
    assert list(predictions) == ["store", "week", "fold", "step", "units_actual", "units", *quantiles]
    first = predictions[predictions.fold == 1]
    assert (list(first.store), list(first.week), list(first.step)) == (
        list(ahead.store),
        list(ahead.week),
        [1, 2, 3, 4] * 3,
    )
    assert first.units.to_numpy() == pytest.approx(forecast, rel=1e-4)
    assert first.units_actual.to_numpy() == pytest.approx(ahead.units.to_numpy(), rel=1e-6)
    assert len(predictions) == of_series.metrics["rows"]


def test_a_series_that_begins_after_the_origin_is_left_out():
    late = SALES[(SALES.store != 3) | (SALES.week >= SALES.week[57])]

    assert [item.series for item in backtest(late, SERIES, folds=1)[0].by_series] == [1, 2]


def test_table_folds_leave_their_gap_and_pool():
    result, _ = backtest(SALES, TABLE | {"validation": {"gap": 2}})

    assert [(fold.start, fold.train_rows) for fold in result.folds] == [
        (str(SALES.week[at]), 3 * (at - 2)) for at in (30, 40, 50)
    ]
    assert result.metrics["rows"] == 90
    assert result.metrics["rmse"] ** 2 == pytest.approx(
        np.mean([f.metrics["rmse"] ** 2 for f in result.folds])
    )
    assert set(result.baselines) == {"mean", "last_value", "linear"}
    three_weeks_back = SALES.groupby("store").units.diff(3)[SALES.week >= SALES.week[30]]
    assert result.baselines["last_value"]["mae"] == pytest.approx(three_weeks_back.abs().mean())
    assert (len(result.by_step), len(result.by_series)) == (10, 3)


def test_a_table_with_no_time_goes_by_row():
    spec = {"target": "units", "estimator": {"kind": "linear"}}
    result, predictions = backtest(SALES[["promo", "units"]], spec, start=121, step=30)

    assert [(fold.start, fold.end) for fold in result.folds] == [(121, 150), (151, 180)]
    assert predictions["row"].to_pylist() == list(range(121, 181))


def test_one_row_folds_pool_into_the_metrics_of_their_predictions():
    frame, random = inputs(90)
    frame["y"] = frame.a + random.normal(size=90)

    result, table = backtest(
        frame, {"target": "y", "estimator": {"kind": "linear"}}, start="2020-03", step=1, window=40
    )

    rows = table.to_pandas()
    assert (len(result.folds), {fold.train_rows for fold in result.folds}) == (30, {40})
    assert list(rows.y_actual) == list(frame.y[60:])
    errors = rows.y - rows.y_actual
    assert result.metrics["r2"] == pytest.approx(1 - (errors**2).mean() / rows.y_actual.var(ddof=0))
    assert result.metrics["coverage_80"] == rows.y_actual.between(rows["y_q0.1"], rows["y_q0.9"]).mean()
    assert {fold.verdict.finding for fold in result.folds} == {"too_few_rows"}


def test_a_sharpe_ratio_is_of_all_folds_returns_and_pays_for_turnover_between_them():
    frame, random = inputs(68, ["a"])
    frame["y"] = 0.01 * (frame.a + random.normal(size=68))
    training = {"loss": {"kind": "sharpe", "turnover_cost": 0.002}, "epochs": 5, "learning_rate": 0.03}

    result, table = backtest(frame, {"target": "y"} | QUICK | {"training": training}, folds=8, step=1)

    rows = table.to_pandas()
    returns = rows.y * rows.y_actual - 0.002 * rows.y.diff().fillna(0).abs()
    assert result.metrics["sharpe"] == pytest.approx(returns.mean() / returns.std(ddof=0))
    assert f"its Sharpe ratio per period is {result.metrics['sharpe']:.3f}" in result.verdict.summary
    assert (result.folds[0].metrics["loss"], result.by_step) == (None, [])
    assert list(rows) == ["day", "fold", "y_actual", "y"]


def test_series_folds_run_from_the_start_to_the_tables_end():
    result, predictions = backtest(SALES, SERIES, start=str(SALES.week[54]), window=30)

    assert [(fold.end, fold.train_rows) for fold in result.folds] == [
        (str(SALES.week[at]), 90) for at in (57, 59)
    ]
    assert predictions.num_rows == 3 * 6


def test_a_users_column_keeps_its_name():
    table = SALES.rename(columns={"week": "step", "store": "fold"})
    _, predictions = backtest(table, SERIES | {"series": "fold"}, folds=1)

    assert predictions.column_names[:4] == ["fold", "step", "fold_", "step_"]


@pytest.mark.parametrize("spec", [SERIES, TABLE])
@pytest.mark.parametrize(
    ("origins", "mend"),
    [
        ({"folds": 16, "step": 4}, "fewer folds"),
        ({"start": "2020-01-01"}, "a later start"),
        ({"start": "2030-01"}, "an earlier start"),  # a month is its first day
        ({"start": "2022-12-01", "step": 1, "folds": 2}, "Leave folds out"),
    ],
)
def test_folds_that_the_table_cannot_give_are_refused(spec, origins, mend):
    with pytest.raises(InputError, match=mend):
        backtest(SALES, spec, **origins)


def test_order_lines_are_backtested_as_their_weeks():
    days = pd.date_range("2024-01-01", periods=7 * 40 + 2)
    lines = pd.DataFrame({"day": days.repeat(2), "units": np.random.default_rng(0).poisson(5, 2 * len(days))})
    spec = {"target": "units", "horizon": 2, "aggregate": "sum", "frequency": "W-SUN", "benchmark": "plan"}

    result, predictions = backtest(lines.assign(plan=5), spec | QUICK, folds=2)

    weekly = lines.resample("W-SUN", on="day").units.sum()[-5:-1]
    assert predictions["units_actual"].to_pylist() == list(weekly)
    assert result.baselines["benchmark"]["mae"] == pytest.approx(abs(weekly - 70).mean())
    assert [warning.code for warning in result.warnings] == ["partial_period"]


def test_a_wide_table_is_backtested_as_its_long_form(of_series):
    wide = SALES.pivot(index="store", columns="week", values="units").rename(columns=str).reset_index()

    result, _ = backtest(wide, {"target": "units", "series": "store", "horizon": 4} | QUICK, folds=2, step=6)

    assert result.baselines["naive"]["mae"] == pytest.approx(of_series.baselines["naive"]["mae"])
    assert [item.series for item in result.by_series] == [1, 2, 3]
