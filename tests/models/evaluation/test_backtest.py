import numpy as np
import pytest

import leadtime_models
from leadtime_models.data.rows import as_table
from leadtime_models.errors import InputError
from leadtime_models.workflows.backtest.folds import backtest, plan_folds, run_fold
from leadtime_models.workflows.backtest.results import FoldResult, summarise
from tests.models.series.made_up import QUICK, SHOPS, fit, shops, weeks

SALES = shops(60, stores=(1, 2, 3))
SERIES = SHOPS | QUICK
TABLE = {"target": "units", "series": "store", "estimator": {"kind": "linear"}}


@pytest.fixture(scope="module")
def of_series():
    return backtest(SALES, SERIES, folds=2, step=6)


def test_series_folds_roll_up_to_the_end(of_series):
    spans = [(fold.start, fold.end, fold.train_rows) for fold in of_series.folds]

    assert spans == [(str(SALES.week[at]), str(SALES.week[at + 3]), 3 * at) for at in (50, 56)]
    assert {"naive", "seasonal_naive"} <= set(of_series.baselines)
    assert [item.step for item in of_series.by_step] == [1, 2, 3, 4]
    assert [item.series for item in of_series.by_series] == [1, 2, 3]
    for parts in (of_series.folds, of_series.by_step, of_series.by_series):
        assert np.mean([part.metrics["mase"] for part in parts]) == pytest.approx(of_series.metrics["mase"])


def test_a_fold_is_what_training_on_its_past_would_have_given(of_series):
    ahead = weeks(SALES, 50, 54)

    forecast = fit(weeks(SALES, 0, 50), **SHOPS).forecast(future=ahead).table["units"].to_numpy()

    assert of_series.folds[0].metrics["mae"] == pytest.approx(abs(forecast - ahead.units).mean(), rel=1e-4)


def test_a_series_that_begins_after_the_origin_is_left_out():
    late = SALES[(SALES.store != 3) | (SALES.week >= SALES.week[57])]

    assert [item.series for item in backtest(late, SERIES, folds=1).by_series] == [1, 2]


def test_table_folds_cross_processes_as_json_and_pool():
    table = as_table(SALES)
    spec = leadtime_models.resolve(TABLE | {"validation": {"gap": 2}}, table)

    results = [run_fold(table, spec, fold, threads=1) for fold in plan_folds(table, spec, 3)]
    result = summarise([FoldResult.model_validate_json(each.model_dump_json()) for each in reversed(results)])

    assert [(fold.start, fold.train_rows) for fold in result.folds] == [
        (str(SALES.week[at]), 3 * (at - 2)) for at in (30, 40, 50)
    ]
    assert result.metrics["rows"] == 90
    assert result.metrics["rmse"] ** 2 == pytest.approx(
        np.mean([f.metrics["rmse"] ** 2 for f in result.folds])
    )
    assert set(result.baselines) == {"mean", "last_value", "linear"}
    assert (len(result.by_step), len(result.by_series)) == (10, 3)


def test_a_table_with_no_time_goes_by_row():
    result = backtest(SALES[["promo", "units"]], {"target": "units", "estimator": {"kind": "linear"}}, 2, 30)

    assert [(fold.start, fold.end) for fold in result.folds] == [(121, 150), (151, 180)]


def test_positions_are_scored_by_their_sharpe_ratio():
    returns = shops(120, stores=(1,)).assign(units=lambda rows: 0.01 * rows.visits)[
        ["week", "visits", "units"]
    ]
    training = {"loss": "sharpe", "epochs": 30, "learning_rate": 0.03}

    result = backtest(returns, {"target": "units"} | QUICK | {"training": training}, folds=2)

    assert result.metrics["sharpe"] > result.baselines["equal_weight"]["sharpe"]
    assert result.by_step == []


@pytest.mark.parametrize("spec", [SERIES, TABLE])
def test_more_folds_than_the_table_allows_are_refused(spec):
    with pytest.raises(InputError, match="fewer folds"):
        backtest(SALES, spec, folds=16, step=4)
