"""The default kind, on tables whose truth is planted."""

import numpy as np
import pandas as pd
import pytest

from leadtime_models import dumps, loads, train
from tests.models.planted import codes, curved, inputs, predict


def fit(frame, training=None, **spec):
    spec = {"target": "y", "training": {"epochs": 12} | (training or {})} | spec
    return train(frame, spec, threads=1).model


def rmse(model, frame, truth):
    return np.sqrt(np.mean((predict(model, frame) - truth) ** 2))


def growing_shops(months=100):
    """Shops of very different sizes, each growing by 2% a month, with their last two months as features."""
    random, parts = np.random.default_rng(0), []
    for size in (10, 300, 10_000):
        sales = pd.Series(size * 1.02 ** np.arange(months) * random.lognormal(0, 0.02, months))
        columns = {"y": sales, "p": sales.shift(1), "q": sales.shift(2), "r": random.normal(size=months)}
        parts.append(pd.DataFrame({"month": range(months), "shop": f"s{size}", **columns}))
    return pd.concat(parts).sort_values("month", kind="stable", ignore_index=True)


@pytest.fixture(scope="module")
def shops():
    frame = growing_shops()
    return fit(frame[frame.month < 70], time="month"), frame[frame.month >= 70]


@pytest.fixture(scope="module")
def curve():
    return fit(curved())


def test_it_is_the_default_and_shows_its_parts(curve):
    parts = {part.name: part for part in curve.report.parts}
    assert curve.spec.estimator.kind == "ensemble"
    assert parts.keys() == {"level", "networks", "trees", "linear"}
    assert sum(part.weight for part in parts.values()) == pytest.approx(1)
    assert parts["networks"].validation_error < 0.5 * parts["linear"].validation_error
    fresh = curved(seed=1, noise=0)
    assert rmse(curve, fresh, fresh.y) < 0.2


def test_a_part_with_no_weight_is_not_stored(curve):
    assert next(part.weight for part in curve.report.parts if part.name == "linear") == 0
    assert "linear" not in curve.predictor.parts


def test_it_finds_lags_by_their_values_and_follows_a_trend_at_every_size(shops):
    model, later = shops
    assert model.report.details["anchors"] == {"y": ["p", "q"]}
    errors = abs(predict(model, later) / later.y - 1).groupby(later.shop).mean()
    assert errors.max() < 0.05


def test_an_empty_lag_leans_on_the_other(shops):
    model, later = shops
    assert abs(predict(model, later.assign(p=np.nan)) / later.y - 1).mean() < 0.08


def test_a_row_gets_the_same_answer_alone_in_a_batch_and_after_loading(shops):
    model, later = shops
    later = later.assign(q=later.q.where(later.month % 3 > 0))
    alone = [predict(model, later[row : row + 1])[0] for row in range(12)]
    assert alone == pytest.approx(predict(model, later)[:12], rel=1e-6)
    assert np.array_equal(predict(loads(dumps(model)), later), predict(model, later))


@pytest.mark.parametrize("value", [np.nan, 0.0, -1e308, 1e308, 1e-308])
def test_any_input_gets_a_finite_answer(shops, value):
    model, later = shops
    assert np.isfinite(predict(model, later.assign(p=value, q=value, r=value, shop="new"))).all()


def test_a_line_is_followed_beyond_the_training_range():
    frame, random = inputs(names="abcde")
    frame["y"] = 30 * frame.a - 20 * frame.b + random.normal(size=len(frame))
    far = frame.assign(a=frame.a + 6)
    assert rmse(fit(frame), far, 30 * far.a - 20 * far.b) < 30  # of a move of 180


@pytest.mark.parametrize("rows", [30, 1000])
def test_on_noise_it_claims_no_skill_and_stays_near_the_mean(rows):
    frame, random = inputs(rows, "abcdef")
    frame["y"] = random.normal(size=rows)
    model = fit(frame)
    assert not model.report.verdict.beats_baselines
    assert rmse(model, inputs(500, "abcdef", seed=1)[0], frame.y.mean()) < (0.35 if rows < 100 else 0.1)


def test_returns_that_share_a_market_are_not_taken_for_signal():
    ratios = []
    for seed in range(3):
        random = np.random.default_rng(seed)
        returns = pd.DataFrame(4 * random.standard_t(5, (640, 1)) + 3 * random.standard_t(5, (640, 10)))
        columns = {"y": returns} | {f"lag_{lag}": returns.shift(lag) for lag in (1, 2, 3, 12)}
        frame = pd.DataFrame({name: each.stack() for name, each in columns.items()}).dropna()
        frame = frame.assign(month=frame.index.get_level_values(0)).reset_index(drop=True)
        past, later = frame[frame.month < 240], frame[frame.month >= 240]
        ratios.append(rmse(fit(past, time="month"), later, later.y) / np.std(later.y))
    assert max(ratios) < 1.015


def test_a_baseline_that_is_clearly_better_is_served_instead():
    """A column that the target follows in training rows, as a lag would, stops meaning anything."""
    frame, random = inputs(1000)
    noise = random.normal(size=1000)
    frame["y"] = np.where(frame.index < 800, abs(frame.a) - 0.8 + 0.1 * noise, 0.1 * noise)
    frame["lag"] = np.where(
        frame.index < 800, frame.y + 0.05 * random.normal(size=1000), random.normal(size=1000)
    )
    report = fit(frame).report
    assert {part.name: part.weight for part in report.parts if part.weight} == {"mean": 1}
    assert report.metrics["validation"]["rmse"] == pytest.approx(report.baselines["mean"]["rmse"])


def test_trees_and_networks_are_not_served_where_a_line_does_as_well():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(6000, 3)), columns=["a", "b", "c"])
    frame["y"] = frame.a - frame.b + 3 * random.normal(size=len(frame))
    served = {part.name for part in fit(frame, {"epochs": 3}).report.parts if part.weight}
    assert served and not served & {"networks", "trees"}


def test_targets_have_their_own_units_and_gaps():
    frame = curved()
    frame["z"] = (1e6 * (5 + frame.b)).where(frame.index % 4 == 0)
    values = predict(fit(frame, target=["y", "z"]), frame)
    assert np.std(values[:, 0] - frame.y) < 0.4
    assert np.std(values[:, 1] / 1e6 - frame.b) < 0.2


def test_heavy_rows_count_for_more():
    frame, _ = inputs()
    heavy = frame.index % 2 == 0
    frame = frame.assign(y=np.where(heavy, frame.a, -frame.a), w=np.where(heavy, 19.0, 1.0))
    assert rmse(fit(frame, weight="w"), frame, 0.9 * frame.a) < 0.2


def test_it_learns_from_a_category_with_tens_of_thousands_of_values():
    frame, random = inputs(60_000, ["a"])
    items = random.integers(20_000, size=len(frame))
    truth = random.normal(size=20_000)[items] + frame.a
    frame = frame.assign(
        day=frame.index, item=items.astype(str), y=truth + 0.5 * random.normal(size=len(frame))
    )
    model = fit(frame, {"epochs": 2}, time="day")
    assert model.report.metrics["validation"]["rmse"] < 0.8  # 1.12 without the items
    assert rmse(model, frame, truth) < 0.4
    assert len(dumps(model)) < 3_000_000


def test_the_refit_learns_a_value_that_only_the_latest_rows_have():
    frame = curved()
    frame["shop"] = np.where((frame.index >= 500) & (frame.index % 2 == 0), "new", "old")
    frame["y"] += 10 * (frame.shop == "new")
    new = frame[frame.shop == "new"]
    assert rmse(fit(frame), new, new.y) < 5


def test_where_things_drift_it_predicts_for_the_latest_era(curve):
    frame = curved(1000)
    growth = 4 * frame.index / len(frame)
    model = fit(frame.assign(y=frame.y + growth))
    assert model.report.details["drifts"] and not curve.report.details["drifts"]
    assert np.mean(predict(model, frame) - frame.y) > 3.3  # the mean of all eras is 2


def test_validation_targets_do_not_reach_the_first_epoch():
    frame = growing_shops()
    changed = frame.assign(y=frame.y * np.where(frame.month >= 80, 1000, 1))
    first, second = (fit(each, {"refit": False, "epochs": 1}, time="month") for each in (frame, changed))
    assert first.report.epochs[0].train_loss == second.report.epochs[0].train_loss
    assert np.array_equal(first.predictor.normalizer.centre, second.predictor.normalizer.centre)


@pytest.mark.parametrize("value", [0.0, 7.0])
def test_a_constant_target_is_predicted(value):
    frame = inputs(60)[0].assign(y=value)
    assert predict(fit(frame), frame) == pytest.approx(value, abs=1e-6)


def test_a_column_that_never_moved_has_no_effect():
    frame = curved(200).assign(promo=0)
    model = fit(frame)
    assert predict(model, frame.assign(promo=1)) == pytest.approx(predict(model, frame))


def test_ordinary_data_raises_no_warning():
    assert codes(train(curved(300, noise=1), {"target": "y"}, threads=1).model.report.warnings) == set()


def test_the_cost_loss_orders_the_cheapest_quantile():
    frame, fresh = curved(1500, noise=1), curved(2000, seed=1, noise=1)
    model = fit(frame, {"loss": {"kind": "cost", "under": 9, "over": 1}})
    assert (fresh.y < predict(model, fresh)).mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_count_losses_predict_a_positive_mean(loss):
    frame, random = inputs(1500)
    mean = np.exp(0.7 * frame.a)
    model = fit(frame.assign(y=random.poisson(mean)), {"loss": loss})
    assert predict(model, frame).min() > 0
    assert abs(np.log(predict(model, frame) / mean)).mean() < 0.2


def test_huber_resists_outliers():
    frame = curved(1000)
    spoilt = frame.assign(y=frame.y + 60 * (frame.index % 25 == 0))
    robust = fit(spoilt, {"loss": {"kind": "huber", "delta": 0.05}})
    assert rmse(robust, frame, frame.y) < 0.5 * rmse(fit(spoilt), frame, frame.y)


def test_a_penalty_shapes_the_networks_and_leaves_out_the_rest(curve):
    frame, penalty = curved(), {"kind": "monotonic", "feature": "a", "strength": 30}
    model = fit(frame, {"penalties": [penalty]})
    falls = [
        (predict(each, frame) - predict(each, frame.assign(a=frame.a + 0.3))).clip(0)
        for each in (model, curve)
    ]
    assert [part.name for part in model.report.parts] == ["level", "networks"]
    assert falls[0].mean() < 0.1 * falls[1].mean()


def test_the_sharpe_loss_takes_positions_with_the_signal():
    frame, random = inputs(1000)
    model = fit(frame.assign(y=0.01 * (0.5 * frame.a + random.normal(size=len(frame)))), {"loss": "sharpe"})
    assert np.corrcoef(predict(model, frame), frame.a)[0, 1] > 0.8


def test_max_seconds_still_gives_a_model():
    model = fit(curved(), {"max_seconds": 1e-6})
    assert len(model.report.epochs) == 1
    assert np.isfinite(predict(model, curved())).all()


def test_on_a_wide_table_the_networks_see_the_columns_that_matter():
    frame, random = inputs(700, [f"x{number}" for number in range(220)])
    frame["y"] = np.sin(2 * frame.x200) + abs(frame.x7) + 0.1 * random.normal(size=700)
    model = fit(frame, {"refit": False})
    errors = {part.name: part.validation_error for part in model.report.parts}
    assert errors["networks"] < 0.7 * errors["linear"]
    assert loads(dumps(model)).predictor.parts["networks"].expansion.columns.size < 100
