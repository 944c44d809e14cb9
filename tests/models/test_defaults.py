import datetime

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from leadtime_models import InputError, Spec, resolve
from tests.models.planted import codes, curved, fit

MLP = {"target": "y", "estimator": {"kind": "mlp"}}


def test_every_default_is_filled_in_and_stays_put():
    frame = curved(50).assign(y=np.arange(50), w=1, shop="x")
    spec = resolve(MLP | {"target": "Y ", "weight": "w", "series": "shop"}, frame)
    assert (spec.target, spec.time, spec.features, spec.bounds) == ("y", "day", ["a", "b", "shop"], (0, None))
    assert spec.validation.fraction == 0.2
    training = spec.training
    assert (training.epochs, training.patience, training.batch_size, training.refit) == (200, 20, 64, False)
    assert (training.optimizer, training.learning_rate, training.weight_decay) == ("adam", 1e-3, 1e-4)
    assert resolve(spec.model_dump(mode="json"), frame) == spec


def penalty(**options):
    return {"training": {"penalties": [{"strength": 1} | options]}}


@pytest.mark.parametrize(
    ("columns", "spec", "complaint"),
    [
        ({}, {"target": "yy"}, "'yy' is missing"),
        ({}, {"target": ["y", "y"]}, "more than once"),
        ({}, {"features": ["a", "y"]}, "both target and features"),
        ({}, {"features": []}, "no feature"),
        ({}, {"features": ["a"], "categorical": ["b"]}, "not a feature"),
        ({}, {"known_future": ["a"]}, "only to series"),
        ({}, {"time": "a"}, "whole numbers"),
        ({}, {"validation": {"last": 50}}, "no rows to train on"),
        ({}, {"validation": {"from": "2031-01-01"}}, "No row is at or after"),
        ({}, {"validation": {"from": "soon"}}, "ISO 8601"),
        ({}, {"training": {"loss": "poisson"}}, "this loss needs it within 0"),
        ({}, {"estimator": {"kind": "mlp", "head_activation": "tanh"}}, "within -1 to 1"),
        ({"y": 0.5}, {"estimator": {"kind": "mlp", "head_activation": "tanh"}, "bounds": [2, 3]}, "outside"),
        ({}, penalty(kind="monotonic", feature="c"), "names 'c'"),
        ({}, penalty(kind="relation", coefficients={"a": 1}), "names 'a'"),
        ({}, penalty(kind="decorrelate", column="c"), "'c' is missing"),
        ({}, penalty(kind="concentration"), "several assets"),
        ({"day": pd.date_range("2020", periods=25).repeat(2)}, penalty(kind="smoothness"), "Rows 1 and 2"),
        ({"y": "high"}, {}, "row 1 is 'high'"),
        ({"y": np.nan}, {}, "no value"),
        ({"z": [np.nan] * 45 + [1.0] * 5}, {"target": ["y", "z"]}, "'z' is empty in every training row"),
        ({"w": [1, 1, -1, 1, 1] * 10}, {"weight": "w"}, "row 3 is -1"),
        ({"other": pd.Timestamp("2020")}, {}, "several time columns"),
        ({"day": pd.Timestamp("2020")}, {}, "2 or more distinct times"),
        ({"day": [pd.NaT, *pd.date_range("2020", periods=49)]}, {}, "empty in row 1"),
        ({"day": "03/04/2020"}, {}, "'day' looks like a time"),
        ({"day": 20200304}, {}, "'day' looks like a time"),
        ({"day": 1_600_000_000_000}, {}, "'day' looks like a time"),
        ({"day": 1, "shop": "x"}, {"series": "shop"}, "need a time"),
    ],
)
def test_what_is_bound_to_fail_is_refused_with_its_cause(columns, spec, complaint):
    with pytest.raises(InputError, match=complaint):
        resolve(MLP | spec, curved(50).assign(**columns))


@pytest.mark.parametrize(
    "members",
    [
        {"targets": "y"},
        {"bounds": [2, 1]},
        {"validation": {"last": 1, "fraction": 0.5}},
        {"training": {"loss": "cost"}},
        {"training": {"learning_rate": float("nan")}},
        {"estimator": {"kind": "mlp", "dropout_p": 0.6}},
        penalty(kind="prior"),
    ],
)
def test_a_malformed_spec_is_refused(members):
    with pytest.raises(ValidationError):
        Spec(**MLP | members)


def test_with_no_time_the_rows_keep_their_order_and_the_version_says_so():
    model = fit(curved(100).drop(columns="day"), training={"epochs": 1})
    assert model.spec.time is None
    assert "no_time" in codes(model.report.warnings)


@pytest.mark.parametrize("clock", [list(range(24)), [datetime.time(hour) for hour in range(24)]])
def test_a_date_and_a_time_of_day_order_the_rows_together(clock):
    frame = curved(48).assign(
        day=[datetime.date(2020, 1, 1 + row // 24) for row in range(48)], clock=clock * 2
    )
    model = fit(
        frame[::-1], time=["day", "clock"], validation={"from": "2020-01-02T20:00"}, training={"epochs": 1}
    )
    assert model.report.metrics["validation"]["rows"] == 4
    assert model.report.data_end == "2020-01-02T23:00:00"


def test_a_time_with_no_offset_is_read_in_the_zone_of_the_column():
    frame = curved(48).assign(day=pd.date_range("2020-01-01", periods=48, freq="h", tz="Asia/Kolkata"))
    report = fit(frame, validation={"from": "2020-01-02"}, training={"epochs": 1}).report
    assert (report.metrics["validation"]["rows"], report.data_end) == (24, "2020-01-02T23:00:00+05:30")
