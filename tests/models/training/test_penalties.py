"""Each penalty on planted data, beside the same run with a strength of 0."""

import numpy as np
import pytest

from leadtime_models import InputError
from leadtime_models.data.examples import Examples
from tests.models.planted import curved, fit, inputs, predict


def with_and_without(frame, penalty, training=None, **spec):
    models = [
        fit(frame, training={"penalties": [penalty | {"strength": strength}]} | (training or {}), **spec)
        for strength in (penalty["strength"], 0)
    ]
    shaped, plain = (model.report.details["penalties"][0]["value"] for model in models)
    assert shaped < plain
    return models


def slope(model, frame, feature="a"):
    return (predict(model, frame.assign(**{feature: frame[feature] + 0.1})) - predict(model, frame)) / 0.1


def line(coefficient, rows=600, seed=0):
    frame, random = inputs(rows, seed=seed)
    frame["a"] *= 10
    return frame.assign(y=coefficient * frame.a + 10 * frame.b + random.normal(size=rows))


def test_a_prior_coefficient_is_in_the_users_units():
    frame = line(3)
    shaped, plain = with_and_without(frame, {"kind": "prior", "coefficients": {"a": 1}, "strength": 1})
    assert slope(plain, frame).mean() == pytest.approx(3, abs=0.15)
    assert slope(shaped, frame).mean() == pytest.approx(2, abs=0.15)


def test_a_prior_version_pulls_towards_its_weights():
    earlier, frame = fit(line(1, seed=1)), line(3)
    penalty = {"kind": "prior", "version": 1, "strength": 9}
    shaped, plain = with_and_without(frame, penalty, prior=earlier)
    assert (slope(shaped, frame).mean(), slope(plain, frame).mean()) == pytest.approx((1.2, 3), abs=0.15)
    with pytest.raises(InputError, match="'b' is missing"):
        fit(frame.drop(columns="b"), training={"penalties": [penalty]}, prior=earlier)


def test_smoothness_steadies_each_series_without_pulling_series_together():
    frame, _ = inputs(800)
    frame = frame.assign(day=frame.day[:400].repeat(2).to_numpy(), shop=["low", "high"] * 400)
    frame["y"] = frame.a + 5 * (frame.shop == "high")
    models = with_and_without(frame, {"kind": "smoothness", "strength": 5}, series="shop")
    shaped, plain = (predict(model, frame).reshape(-1, 2) for model in models)
    assert np.diff(shaped, axis=0).std() < 0.25 * np.diff(plain, axis=0).std()
    assert np.diff(shaped, axis=1).mean() == pytest.approx(5, abs=0.4)


def test_rows_are_paired_neither_across_series_nor_across_the_split():
    series = np.array([0, 1, 1, 0, 2, 1])
    rows = Examples(np.zeros(6), np.zeros((6, 1)), None, np.arange(6), series)
    assert rows.previous().tolist() == [0, 1, 1, 0, 4, 2]
    assert rows[2:].previous().tolist() == [0, 1, 2, 0]


@pytest.mark.parametrize(("direction", "sign"), [("increasing", 1), ("decreasing", -1)])
def test_monotonic_flattens_the_stretches_that_go_the_wrong_way(direction, sign):
    frame, _ = inputs(1000)
    frame["y"] = sign * (frame.a - np.sin(2.5 * frame.a))
    penalty = {"kind": "monotonic", "feature": "a", "direction": direction, "strength": 10}
    models = with_and_without(frame, penalty)
    shaped, plain = (sign * slope(model, frame) for model in models)
    assert (shaped < -0.1).mean() < 0.02
    assert (plain < -0.1).mean() > 0.2
    reported = models[0].report.details["penalties"][0]["broken_share"]
    assert reported == pytest.approx((shaped < 0).mean(), abs=0.05)


def test_a_monotonic_penalty_that_is_too_weak_reports_how_many_rows_break_it():
    frame = curved(1000)  # it falls with `a` on half of the rows
    model = fit(frame, training={"penalties": [{"kind": "monotonic", "feature": "a", "strength": 1e-3}]})
    assert model.report.details["penalties"][0]["broken_share"] == pytest.approx(0.5, abs=0.1)


def test_relation_makes_parts_sum_to_their_total():
    frame, random = inputs()
    frame = frame.assign(north=100 + 10 * frame.a, south=5 + frame.b)
    frame["total"] = frame.north + frame.south + 3 + random.normal(size=600)
    penalty = {"kind": "relation", "coefficients": {"north": 1, "south": 1, "total": -1}, "strength": 30}
    models = with_and_without(frame, penalty, {"epochs": 40}, target=["north", "south", "total"])
    shaped, plain = (abs(predict(model, frame) @ [1, 1, -1]).mean() for model in models)
    assert shaped < 0.2 * plain


def test_decorrelate_removes_a_signal_that_need_not_be_sent():
    frame, random = inputs(1000)
    frame = frame.assign(y=frame.a + frame.b, existing=frame.a + 0.1 * random.normal(size=1000))
    models = with_and_without(frame, {"kind": "decorrelate", "column": "existing", "strength": 5})
    shaped, plain = (predict(model, frame[["a", "b"]]) for model in models)
    assert (
        abs(np.corrcoef(shaped, frame.existing)[0, 1]) < 0.2 < 0.6 < np.corrcoef(plain, frame.existing)[0, 1]
    )
    assert np.corrcoef(shaped, frame.b)[0, 1] > 0.9


def test_concentration_spreads_the_positions():
    frame, random = inputs(1000)
    for asset, edge in {"p": 1.0, "q": 0.1, "r": 0.1}.items():
        frame[asset] = 0.01 * (edge * frame.a + random.normal(size=1000))
    penalty = {"kind": "concentration", "strength": 3}
    models = with_and_without(frame, penalty, {"loss": "sharpe"}, target=["p", "q", "r"])
    shaped, plain = (abs(predict(model, frame)) for model in models)
    assert (shaped.max(1) / shaped.sum(1)).mean() < 0.45 < 0.6 < (plain.max(1) / plain.sum(1)).mean()


def test_a_prior_version_that_trained_on_the_validation_rows_is_warned_of():
    frame, quick = line(3), {"epochs": 1}
    shaped = quick | {"penalties": [{"kind": "prior", "version": 1, "strength": 1}]}
    for refit in (False, True):
        model = fit(frame, training=shaped, prior=fit(frame, training=quick | {"refit": refit}))
        assert ("in_sample" in {warning.code for warning in model.report.warnings}) == refit
