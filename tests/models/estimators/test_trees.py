"""The `boosting` and `forest` kinds."""

import re

import numpy as np
import pytest

from leadtime_models import CheckpointError, InputError, dumps, loads, resolve, train
from tests.models.planted import curved, inputs, predict

RISING = {"kind": "monotonic", "feature": "a", "strength": 1}


def spec_of(kind, **training):
    return {"target": "y", "estimator": {"kind": kind}, "training": training}


def fit(frame, kind="boosting", **training):
    return train(frame, spec_of(kind, **training), threads=1).model


def test_rounds_are_epochs_and_the_best_is_served():
    model = fit(curved(noise=1), refit=False, patience=10)
    report, losses = model.report, [epoch.validation_loss for epoch in model.report.epochs]
    assert report.best_epoch == np.argmin(losses) + 1 == len(losses) - 10
    assert report.metrics["validation"]["loss"] == pytest.approx(min(losses))
    assert dumps(model).count(b"\nTree=") == report.best_epoch


@pytest.mark.parametrize("kind", ["boosting", "forest"])
def test_a_gap_that_training_never_saw_takes_the_median(kind):
    frame = curved()
    frame["b"] += 100
    model = fit(frame, kind)
    assert np.std(predict(model, frame) - frame.y) < 0.6
    typical = predict(model, frame.assign(b=frame.b.median()))
    assert predict(model, frame.assign(b=np.nan)) == pytest.approx(typical)


@pytest.mark.parametrize("kind", ["boosting", "forest"])
def test_a_table_with_nothing_to_split_on_gives_the_mean(kind):
    frame = curved(40).assign(a=1.0, b=2.0)
    assert predict(fit(frame, kind), frame) == pytest.approx(frame.y.mean(), rel=0.1)


def test_a_forest_takes_a_target_seen_in_one_training_row():
    frame = curved(12)
    frame["z"] = frame.y.where(frame.index.isin([0, 11]))
    model = train(frame, spec_of("forest", refit=False) | {"target": ["y", "z"]}).model
    assert predict(model, frame)[:, 1] == pytest.approx(frame.y[0], rel=1e-5)


@pytest.mark.parametrize("kind", ["boosting", "ensemble"])
def test_counts_that_are_all_zero_in_training_rows_are_learnt(kind):
    frame = curved(60)
    model = fit(frame.assign(y=1.0 * (frame.index == 59)), kind, loss="poisson", refit=False, epochs=3)
    assert predict(model, frame).max() < 0.1


def test_the_quantile_loss_predicts_its_quantile():
    model = fit(curved(2000, noise=1), loss={"kind": "quantile", "quantile": 0.2})
    fresh = curved(2000, seed=1, noise=1)
    assert (fresh.y < predict(model, fresh)).mean() == pytest.approx(0.2, abs=0.06)


def test_the_poisson_loss_predicts_the_mean_count():
    frame, random = inputs(2000)
    mean = 5 * np.exp(0.7 * frame.a)
    model = fit(frame.assign(y=random.poisson(mean)), loss="poisson")
    assert abs(np.log(predict(model, frame) / mean)).mean() < 0.15


def test_monotonic_is_a_hard_constraint():
    frame = curved()
    shaped, free = (
        predict(model, frame.assign(a=frame.a + 0.3)) - predict(model, frame)
        for model in (fit(frame, penalties=[RISING]), fit(frame))
    )
    assert shaped.min() >= 0 > free.min()


@pytest.mark.parametrize(
    "spec",
    [
        spec_of("boosting", loss="sharpe"),
        spec_of("boosting", loss="mae", penalties=[RISING]),
        spec_of("boosting", penalties=[{"kind": "smoothness", "strength": 1}]),
        spec_of("boosting", batch_size=8),
        spec_of("forest", loss="poisson"),
        spec_of("forest", penalties=[RISING]),
    ],
)
def test_what_they_cannot_honour_is_refused(spec):
    with pytest.raises(InputError, match="cannot honour"):
        resolve(spec, curved().eval("y = abs(y)"))


@pytest.mark.parametrize(
    "loss", [{"kind": "quantile", "quantile": 1e-60}, {"kind": "cost", "under": 1e9, "over": 1}]
)
def test_a_quantile_that_rounds_to_0_or_1_trains(loss):
    frame = curved(60)
    assert np.isfinite(predict(fit(frame, loss=loss, epochs=2), frame)).all()


@pytest.fixture(scope="module")
def saved():
    frame = curved(600).assign(shop=list("uvw") * 200)
    return dumps(fit(frame.assign(y=frame.y + 9 * (frame.shop == "u")), epochs=6))


def test_a_loaded_checkpoint_can_be_saved_and_loaded_again(saved):
    frame = curved(5).assign(shop="u")
    np.testing.assert_array_equal(predict(loads(dumps(loads(saved))), frame), predict(loads(saved), frame))


@pytest.mark.parametrize(
    ("name", "first_value", "fault"),
    [
        ("left_child", "0", "leads back"),
        ("right_child", "99", "out of it"),
        ("split_feature", "7", "column that is not there"),
        ("decision_type", "1", "categories that are not there"),
        ("cat_boundaries", "5", "not in LightGBM's format"),
        ("num_leaves", "99", "not in LightGBM's format"),
        ("leaf_value", "", "not in LightGBM's format"),
        ("num_class", "0", "not in LightGBM's format"),
        ("shrinkage", "x", "Unknown token"),
    ],
)
def test_damaged_trees_are_refused_despite_a_good_checksum(saved, name, first_value, fault):
    model = loads(saved)
    trees = model.predictor.trees
    trees.texts[0] = re.sub(rf"\n{name}=\S+", f"\n{name}={first_value}", trees._texts[0], count=1).encode()
    with pytest.raises(CheckpointError, match=fault):
        loads(dumps(model))
