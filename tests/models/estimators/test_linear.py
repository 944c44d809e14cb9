"""The elastic net, and the `linear` kind."""

import numpy as np
import pytest

from leadtime_models import InputError, resolve, train
from leadtime_models.learners.linear.solver import Moments, solve
from tests.models.planted import inputs, predict


def fit(frame, spec=None, **options):
    return train(frame, {"target": "y", "estimator": {"kind": "linear", **options}} | (spec or {})).model


def coordinate_descent(x, y, weights, penalty, l1_ratio):
    """The slow textbook method."""
    shares = weights / weights.sum()
    x, y, slopes = x - shares @ x, y - shares @ y, np.zeros(x.shape[1])
    for _ in range(1000):
        for place, column in enumerate(x.T):
            pull = (shares * column) @ (y - x @ slopes + column * slopes[place])
            kept = np.sign(pull) * max(abs(pull) - penalty * l1_ratio, 0)
            slopes[place] = kept / (shares @ column**2 + penalty * (1 - l1_ratio))
    return slopes


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_the_solver_agrees_with_coordinate_descent(l1_ratio):
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 6)) + random.normal(size=(200, 1))
    y, weights = x[:, 0] - 0.5 * x[:, 1] + random.normal(size=200), random.uniform(0.5, 2, 200)
    moments, penalties = Moments.of(x, y[:, None], weights), np.array([[0.3], [0.01]])
    solved = solve(moments, penalties, l1_ratio)
    for place, (penalty,) in enumerate(penalties):
        expected = coordinate_descent(x, y, weights, penalty, l1_ratio)
        assert solved[1:, place, 0] == pytest.approx(expected, abs=2e-3)
        assert np.array_equal(solved[1:, place, 0] == 0, expected == 0)
    errors = y - solved[0, 0, 0] - x @ solved[1:, 0, 0]
    assert moments.squared_errors(solved)[0, 0] == pytest.approx(weights @ errors**2)


@pytest.fixture(scope="module")
def sales():
    frame, random = inputs(names=["price", *"abcdefgh"])
    frame = frame.assign(price=100 + 10 * frame.price, shop=random.choice(["x", "y", "z"], len(frame)))
    return frame.assign(
        y=900 - 3 * frame.price + 40 * (frame.shop == "z") + 5 * random.normal(size=len(frame))
    )


def test_the_coefficients_shown_are_in_the_users_units_and_give_the_prediction(sales):
    model = fit(sales)
    shown = model.report.details["coefficients"]["y"]
    effects = shown["categories"]["shop"]
    assert shown["numbers"]["price"] == pytest.approx(-3, abs=0.1)
    assert effects["z"] - effects.get("x", 0) == pytest.approx(40, abs=2)
    by_hand = shown["intercept"] + sum(sales[name] * slope for name, slope in shown["numbers"].items())
    assert predict(model, sales) == pytest.approx(by_hand + sales.shop.map(effects).fillna(0), rel=1e-5)


def test_lasso_drops_noise_and_ridge_keeps_it(sales):
    lasso, ridge = (fit(sales, l1_ratio=ratio, alpha=0.05).report.details for ratio in (1, 0))
    assert [name for name, slope in lasso["coefficients"]["y"]["numbers"].items() if slope] == ["price"]
    assert all(ridge["coefficients"]["y"]["numbers"].values())


def test_validation_chooses_a_stronger_penalty_for_noise(sales):
    noise = sales.assign(y=np.random.default_rng(1).normal(size=len(sales)))
    weak, strong = (fit(each).report.details["coefficients"]["y"]["alpha"] for each in (sales, noise))
    assert strong > 3 * weak


def test_rare_values_of_a_large_category_get_an_effect():
    frame, random = inputs(8000)
    items = random.integers(1500, size=len(frame))
    truth = random.normal(size=1500)[items] + frame.a
    frame = frame.assign(item=items.astype(str), y=truth + 0.3 * random.normal(size=len(frame)))
    assert np.std(predict(fit(frame), frame) - truth) < 0.3


@pytest.mark.parametrize("training", [{"loss": "mae"}, {"epochs": 3}])
def test_what_it_cannot_honour_is_refused(sales, training):
    with pytest.raises(InputError, match="'linear' cannot honour"):
        resolve({"target": "y", "estimator": {"kind": "linear"}, "training": training}, sales)


@pytest.mark.parametrize(
    ("rows", "options"), [(600, {}), (600, {"l1_ratio": 0}), (600, {"alpha": 0}), (4, {})]
)
def test_monotonic_is_a_hard_constraint_and_the_other_slopes_adjust(rows, options):
    frame, _ = inputs(rows, "abcde")
    frame["b"] += frame.a
    frame = frame.assign(y=2 * frame.b - frame.a, z=2 * frame.b - frame.a)
    rising = [{"kind": "monotonic", "feature": name, "target": "y", "strength": 1e-9} for name in "ab"]
    model = fit(frame, {"target": ["y", "z"], "training": {"penalties": rising}}, **options)
    held, free = (model.report.details["coefficients"][target]["numbers"] for target in "yz")
    assert held["a"] >= 0 and [each["broken_share"] for each in model.report.details["penalties"]] == [0, 0]
    if rows > 4:
        assert held["a"] == 0 and free["a"] == pytest.approx(-1, abs=0.02)
        assert held["b"] == pytest.approx(np.polyfit(frame.b, frame.y, 1)[0], abs=0.05)
