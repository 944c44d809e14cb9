import numpy as np
import pytest

from tests.models.planted import codes, curved, fit, inputs, message


def warnings_of(frame, **options):
    return fit(frame, **{"training": {"epochs": 1}} | options).report.warnings


def test_ordinary_data_raises_no_warning():
    frame = curved(1000).assign(
        month=lambda rows: rows.day.dt.month, shop=["p", "q"] * 500, promo=[True, False, False, False] * 250
    )
    model = fit(
        frame[:800],
        estimator={"n_latent": [128, 128], "dropout_p": 0.3},
        training={"epochs": 200, "learning_rate": 1e-3},
    )
    assert model.report.warnings == model.predict(frame[800:]).warnings == []


@pytest.mark.parametrize(
    ("target", "named"),
    [
        (lambda rows: rows.a + rows.c, "from 'a', 'c'."),
        (lambda rows: (rows.a - rows.b).round(1), "from 'a', 'b'."),
        (lambda rows: 1.2 * rows.b, "from 'b'."),
        (lambda rows: rows.a * rows.b, "from 'a', 'b'."),
        (lambda rows: np.log1p(rows.c), "from 'c'."),
    ],
)
def test_features_that_give_the_target_away_are_named(target, named):
    frame, _ = inputs(300, ["a", "b", "c", "d"])
    frame[["a", "b", "c"]] = 10 * np.exp(frame[["a", "b", "c"]])
    frame["y"] = target(frame)
    frame.loc[::9, "a"] = np.nan
    assert named in message(warnings_of(frame), "leak")


def test_a_smooth_series_and_its_lag_are_no_leak():
    frame, random = inputs(2000)
    frame["y"] = (1 + random.random(2000)).cumsum()
    assert "leak" not in codes(warnings_of(frame.assign(lag=frame.y.shift())))


def test_a_lag_is_no_leak_where_undeclared_series_differ_hugely_in_size():
    frame, random = inputs(600)
    frame = frame.assign(shop=["p", "q", "r"] * 200, y=[10, 1000, 9000] * 200 + random.normal(size=600))
    assert "leak" not in codes(warnings_of(frame.assign(lag=frame.y.shift(3))))


@pytest.mark.parametrize(
    "ids", [np.arange(200), np.random.default_rng(0).permutation(200), [f"r{k}" for k in range(200)]]
)
def test_a_row_id_is_named(ids):
    assert "'ticket'" in message(warnings_of(curved(200).assign(ticket=ids)), "row_id")


def test_few_validation_rows_and_an_unfinished_run_are_warned_of():
    assert codes(warnings_of(curved(50), training={"epochs": 3})) == {
        "few_validation_rows",
        "best_epoch_is_last",
    }


def test_a_large_network_that_memorises_few_rows_is_warned_of():
    frame, _ = inputs(150, [*"abcdefgh", "y"])
    assert "overfitting" in codes(
        warnings_of(frame, estimator={"n_latent": [128, 128]}, training={"epochs": 30})
    )
