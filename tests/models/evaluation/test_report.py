"""Metrics, baselines, the verdict, intervals and importance."""

import numpy as np
import pandas as pd
import pytest

from leadtime_models import InputError
from leadtime_models.metrics.sums import POINT_METRICS, metrics_of, point_terms, spread_terms, sums_by_target
from tests.models.planted import curved, fit, inputs, predict


def test_metrics_by_hand():
    predicted, actual = np.array([[2.0, 1, 9, 7]]).T, np.array([[1, 3, np.nan, 8]]).T
    weights = 1.0 * ~np.isnan(actual)
    [sums] = sums_by_target(point_terms(predicted, actual, weights) | spread_terms(actual, weights, 1.0))
    scores = metrics_of(sums, [*POINT_METRICS, "r2"])
    assert scores == pytest.approx(
        {"rmse": 2**0.5, "mae": 4 / 3, "r2": 1 - 6 / 26, "wape": 1 / 3, "bias": -2 / 3, "rows": 3}
    )


def test_undefined_metrics_are_null():
    model = fit(curved(100).assign(y=0.0))
    metrics = model.report.metrics["validation"]
    assert (metrics["r2"], metrics["wape"], model.report.verdict.beats_baselines) == (None, None, False)
    assert predict(model, curved(5)) == pytest.approx(0, abs=1e-9)


def test_baselines_are_what_pandas_and_least_squares_give():
    frame = curved().assign(shop=["p", "q"] * 300, day=lambda rows: rows.day[:300].repeat(2).to_numpy())
    frame["y"] += 10 * (frame.shop == "q")
    frame.loc[500, "y"] = np.nan
    report = fit(frame, series="shop").report
    frame = frame.dropna()
    x = np.c_[frame[["a", "b"]], frame.shop == "q", np.ones(len(frame))]
    guesses = {
        "mean": frame.y[:480].mean(),
        "last_value": frame.groupby("shop").y.shift(),
        "linear": x @ np.linalg.lstsq(x[:480], frame.y[:480])[0],
    }
    for name, guess in guesses.items():
        expected = np.sqrt(((frame.y - guess)[480:] ** 2).mean())
        assert report.baselines[name]["rmse"] == pytest.approx(
            expected, rel=0.01 if name == "linear" else 1e-9
        )
    assert (report.verdict.beats_baselines, report.verdict.best_baseline) == (True, "linear")
    assert report.verdict.ratio == pytest.approx(
        report.metrics["validation"]["rmse"] / report.baselines["linear"]["rmse"]
    )
    assert f"{1 - report.verdict.ratio:.1%} below" in report.verdict.summary


@pytest.mark.parametrize("seed", range(5))
def test_on_pure_noise_it_claims_no_skill(seed):
    frame, _ = inputs(300, ["a", "b", "y"], seed)
    verdict = fit(frame).report.verdict
    assert not verdict.beats_baselines
    assert not ("no skill" in verdict.summary and "below" in verdict.summary)


def test_on_a_random_walk_the_last_value_wins():
    frame, random = inputs()
    verdict = fit(frame.assign(y=random.normal(size=600).cumsum())).report.verdict
    assert (verdict.beats_baselines, verdict.best_baseline, verdict.ratio > 2) == (False, "last_value", True)


@pytest.mark.parametrize("cause", ["level", "feature", "category"])
def test_intervals_cover_later_rows_and_are_wider_where_errors_are(cause):
    frame, random = inputs(6000)
    frame["shop"] = random.choice(["calm", "wild"], 6000)
    level = 10 * np.exp(0.6 * frame.a)
    spread = {
        "level": 0.15 * level,
        "feature": np.exp(0.7 * frame.b),
        "category": 1 + 3 * (frame.shop == "wild"),
    }[cause]
    frame["y"] = level + spread * random.normal(size=6000)
    later, noisy = frame[3000:], (spread > spread.mean())[3000:]
    low, high = (q[:, 0] for q in fit(frame[:3000]).predict(later, [0.1, 0.9]).quantiles.values())
    inside = (low <= later.y) & (later.y <= high)
    assert inside.mean() == pytest.approx(0.8, abs=0.04)
    assert (inside[noisy].mean(), inside[~noisy].mean()) == pytest.approx((0.8, 0.8), abs=0.08)
    assert (high - low)[noisy].mean() > 1.8 * (high - low)[~noisy].mean()


@pytest.mark.parametrize("rows", [2, 30, 600])
def test_any_quantiles_come_in_order_however_few_the_rows(rows):
    model, levels = fit(curved(rows), bounds=[None, None]), [1e-5, 0.1, 0.49, 0.5, 0.51, 0.999]
    quantiles = model.predict(curved(50, seed=1), levels).quantiles
    assert (np.diff([quantiles[level] for level in levels], axis=0) > 0).all()
    with pytest.raises(InputError, match="between 0 and 1"):
        model.predict(curved(1), [1.0])


def test_quantiles_of_an_amount_are_0_up_to_its_chance_of_being_0():
    frame, random = inputs(4000, ["a"])
    chance = 1 / (1 + np.exp(2 * frame.a))
    frame["y"] = (random.random(4000) > chance) * random.gamma(4, size=4000)
    levels = [0.1, 0.3, 0.5, 0.7, 0.9]
    quantiles = np.hstack(list(fit(frame).predict(frame, levels).quantiles.values()))
    assert (np.diff(quantiles) >= 0).all()
    for level, column in zip(levels, quantiles.T, strict=True):
        assert (column[chance > level + 0.15] == 0).all()
    assert (quantiles[chance < 0.2, 2] > 1).all()


def test_an_unseen_category_gets_a_wider_interval():
    frame = curved().assign(shop=["p", "q", "r"] * 200, y=lambda rows: rows.y + [0, 4, 8] * 200)
    quantiles = fit(frame).predict(pd.DataFrame({"a": 1, "b": 1, "shop": ["p", "new"]}), [0.1, 0.9]).quantiles
    known, unseen = quantiles[0.9] - quantiles[0.1]
    assert unseen > 3 * known


def test_importance_ranks_the_users_columns():
    frame, random = inputs(1000, ["weak", "useless", "strong"])
    frame["shop"] = pd.Categorical(random.choice(["p", "q"], 1000))
    frame["y"] = (
        3 * frame.strong + 3 * (frame.shop == "p") + 0.7 * frame.weak + 0.3 * random.normal(size=1000)
    )
    importance = fit(frame).report.importance
    assert [item.feature for item in importance] == ["strong", "shop", "weak", "useless"]
    assert abs(importance[-1].importance) < 0.01
