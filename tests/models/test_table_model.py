import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from leadtime_models import InputError, RawRows, TrainingError, dumps
from tests.models.planted import codes, curved, fit, message, predict, train


def shops(rows=600):
    frame = curved(rows)
    frame["day"] = frame.day[: rows // 3].repeat(3).to_numpy()
    frame["shop"] = [7, 8, 9] * (rows // 3)
    return frame.assign(y=frame.y + frame.shop)


@pytest.fixture(scope="module")
def model():
    return fit(shops(), series="shop", estimator={"dropout_p": 0.4})


def test_columns_bind_by_name_in_any_order_and_case(model):
    rows = shops().head(5)
    other = rows[["shop", "y", "b", "a"]].rename(columns={"a": " A "})
    assert np.array_equal(predict(model, rows), predict(model, other))


@pytest.mark.parametrize(
    ("names", "complaint"),
    [(["aa", "b", "y", "shop"], "'a' is missing"), (["a", "b", "a", "shop"], "more than once")],
)
def test_a_misspelt_or_repeated_name_is_refused(model, names, complaint):
    with pytest.raises(InputError, match=complaint):
        model.predict(shops()[["a", "b", "y", "shop"]].set_axis(names, axis=1))


def test_every_spelling_of_a_row_gives_one_answer(model):
    spellings = [
        pa.table({"a": [1], "b": [2], "shop": [7]}),
        pa.table({"a": [1.0], "b": [2.0], "shop": [7.0]}),
        pa.table({"a": np.float32([1]), "b": ["2"], "shop": pa.array(["7"]).dictionary_encode()}),
        RawRows(np.array([[1.0, 2.0]]), [["7"]]),
    ]
    answers = [model.predict(rows) for rows in spellings]
    assert len({answer.values.item() for answer in answers}) == 1
    assert not any(answer.warnings for answer in answers)


def test_a_row_is_the_same_alone_and_in_a_batch_despite_dropout(model):
    rows = shops(3000)
    batch = model.predict(rows, [0.1])
    assert np.array_equal(model.predict(rows, threads=2).values, batch.values)
    for place in (0, 0, 1024, 2999):
        alone = model.predict(rows.iloc[[place]], [0.1])
        assert alone.values[0] == pytest.approx(batch.values[place], rel=1e-5)
        assert alone.quantiles[0.1][0] == pytest.approx(batch.quantiles[0.1][place], rel=1e-5)


@pytest.mark.parametrize(
    ("cells", "code", "named"),
    [
        ({"shop": "007"}, "unseen_category", "'007'"),
        ({"shop": None}, "missing_value", "'shop'"),
        ({"b": np.nan}, "missing_value", "'b'"),
        ({"b": 1e308}, "out_of_range", "'b'"),
    ],
)
def test_inputs_unlike_training_get_a_finite_answer_and_a_warning(model, cells, code, named):
    answer = model.predict(pd.DataFrame([{"a": 0.0, "b": 0.0, "shop": "7"} | cells]), [0.5])
    assert np.isfinite([answer.values, answer.quantiles[0.5]]).all()
    assert named in message(answer.warnings, code)


@pytest.mark.parametrize(("cell", "complaint"), [("n/a", "row 2 is 'n/a'"), (np.inf, "infinite in row 2")])
def test_a_cell_that_is_no_number_is_named(model, cell, complaint):
    with pytest.raises(InputError, match=complaint):
        model.predict(pa.table({"a": [type(cell)(1), cell], "b": [0, 0], "shop": [7, 7]}))


def test_no_rows_give_no_predictions(model):
    assert model.predict(shops().head(0), [0.5]).quantiles[0.5].shape == (0, 1)


def test_gaps_are_filled_from_training_rows_only():
    frame = curved()
    frame.loc[:1, "a"] = np.nan
    frame.loc[480:, "a"] += 50
    model = fit(frame)
    empty = model.predict(pd.DataFrame({"a": [np.nan, frame.a[:480].mean()], "b": 0.5}))
    assert empty.values[0] == pytest.approx(empty.values[1], abs=1e-5)
    assert not empty.warnings


def test_empty_targets_are_masked_and_counted():
    frame = curved().assign(sparse=lambda rows: (100 + rows.b).where(rows.index % 5 == 0))
    report = fit(frame, target=["y", "sparse"]).report
    sparse = report.metrics["validation"]["by_target"]["sparse"]
    assert (sparse["rows"], sparse["rmse"] < 0.3) == (24, True)
    assert "480 of 'sparse'" in message(report.warnings, "missing_targets")


def test_a_run_with_no_finite_loss_fails_and_says_why():
    with pytest.raises(TrainingError, match="learning_rate"):
        fit(curved(), training={"learning_rate": 1e6, "optimizer": "sgd"})


def test_a_column_that_was_constant_is_warned_of_and_has_no_effect():
    model = fit(curved().assign(promo=0))
    off, on = predict(model, pd.DataFrame({"a": 1, "b": 1, "promo": [0, 1]}))
    assert off == on
    assert "'promo'" in message(model.report.warnings, "constant_column")


def test_validation_targets_reach_neither_scalers_nor_weights():
    frame = curved()
    scaled = frame.assign(y=frame.y * np.where(frame.index >= 480, 1000, 1))
    plain, changed = (fit(rows, training={"epochs": 1}) for rows in (frame, scaled))
    assert plain.report.epochs[0].train_loss == changed.report.epochs[0].train_loss
    assert np.array_equal(predict(plain, frame), predict(changed, frame))


@pytest.mark.parametrize("series", ["shop", None])
def test_the_order_of_the_rows_does_not_change_the_version(series):
    frame = shops()
    orders = (frame, frame[::-1], frame.sample(frac=1, random_state=0))
    first, *others = (fit(rows, series=series, training={"epochs": 2}) for rows in orders)
    for other in others:
        assert other.report == first.report
        assert np.array_equal(predict(other, frame), predict(first, frame))


def test_no_date_is_on_both_sides_of_the_split():
    frame = shops().iloc[:-1]
    model = fit(frame, training={"epochs": 1}, validation={"last": 10, "gap": 2})
    days = frame.day.unique()
    assert model.report.metrics["validation"]["rows"] == 29
    assert pd.Timestamp(model.provenance.trained_until, unit="us") == days[-13]


def test_the_best_epoch_is_served_not_the_last():
    frame = curved(200, noise=3)
    model = fit(frame, estimator={"n_latent": [64, 64]}, training={"epochs": 30, "patience": 100})
    losses = [epoch.validation_loss for epoch in model.report.epochs]
    assert (len(losses), model.report.weights) == (30, "best_epoch")
    assert model.report.best_epoch == np.argmin(losses) + 1 < 30
    served = np.mean((predict(model, frame[160:]) - frame.y[160:]) ** 2) / frame.y[:160].var(ddof=0)
    assert served == pytest.approx(min(losses)) == model.report.metrics["validation"]["loss"]


def test_a_refit_learns_from_validation_rows_but_is_not_scored_on_them():
    frame = curved().assign(shop=lambda rows: np.where(rows.index >= 540, "new", "old"))
    frame.loc[540:, "y"] += 5
    plain, refitted = train(frame), train(frame, training={"refit": True})
    assert refitted.model.report.weights == "refit"
    scores = [each.model.report.metrics["validation"]["rmse"] for each in (refitted, plain)]
    assert scores[0] == pytest.approx(scores[1], rel=0.02)  # the refit's are cross-fitted
    assert "unseen_category" in codes(refitted.held_out.predict(frame.tail(1)).warnings)
    assert not refitted.model.predict(frame.tail(1)).warnings
    assert abs(predict(refitted.model, frame[540:]) - frame.y[540:]).mean() < 3


def test_row_weights_decide_which_rows_count():
    frame = curved().assign(w=[9.0, 1.0, 0.0] * 200, y=[0.0, 10.0, 1000.0] * 200)
    assert predict(fit(frame, weight="w"), frame).mean() == pytest.approx(1, abs=0.4)


def test_a_target_never_below_zero_is_not_predicted_below_it():
    frame = curved().assign(y=lambda rows: (rows.b + 3).clip(lower=0), signed=lambda rows: rows.b)
    answer = fit(frame, target=["y", "signed"]).predict(pd.DataFrame({"a": [0], "b": [-9]}), [0.1])
    assert answer.values[0, 0] == answer.quantiles[0.1][0, 0] == 0 > answer.values[0, 1]
    assert codes(answer.warnings) == {"clipped"}


def test_the_resolved_spec_trains_the_same_weights(model):
    again = fit(shops(), **model.spec.model_dump(mode="json"))
    assert again.spec == model.spec
    assert np.array_equal(predict(again, shops()), predict(model, shops()))
    reseeded = fit(shops(), **model.spec.with_training(seed=1).model_dump(mode="json"))
    assert not np.array_equal(predict(reseeded, shops()), predict(model, shops()))


def test_a_checkpoint_predicts_offline_without_torch(model, tmp_path):
    path = tmp_path / "model.safetensors"
    path.write_bytes(dumps(model))
    script = (
        "import sys, pyarrow as pa, leadtime_models;"
        "model = leadtime_models.load(sys.argv[1]);"
        "answer = model.predict(pa.table({'a': [1], 'b': [2], 'shop': [7]}));"
        "print(answer.values.item(), 'torch' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True)
    assert printed.stdout.split() == [
        str(model.predict(RawRows(np.array([[1, 2]]), [["7"]])).values.item()),
        "False",
    ]
