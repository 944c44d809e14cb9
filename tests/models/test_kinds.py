"""One contract for every kind in the registry, as a table model and as a series model."""

import json

import numpy as np
import pytest

from leadtime_models import InputError, compare, dumps, loads, resolve, train
from leadtime_models.kinds import KINDS
from leadtime_models.learners.spec import Training
from tests.models.planted import inputs

HORIZON = 4
FAMILIES = [(kind, None) for kind in KINDS if KINDS[kind].for_tables] + [(kind, HORIZON) for kind in KINDS]
LEVELS = [0.1, 0.5, 0.9]


def sales(days=160):
    """Two targets in two shops, with a driver, a week's season, and gaps."""
    frame, random = inputs(2 * days, ["driver", "noise"])
    frame = frame.assign(day=frame.day[:days].repeat(2).to_numpy(), shop=["007", "7"] * days)
    frame["weekend"] = frame.day.dt.day_of_week >= 5
    level = 50 + 20 * (frame.shop == "7") + 10 * frame.weekend + 5 * frame.driver
    frame["units"] = level + random.normal(size=len(frame))
    frame["returns"] = (0.1 * level + 0.2 * random.normal(size=len(frame))).where(frame.index % 11 != 5)
    frame.loc[::17, "noise"] = np.nan
    return frame


PAST, NEXT = sales()[: -2 * HORIZON], sales()[-2 * HORIZON :]


def spec_of(kind, horizon, **training):
    spec = {
        "target": ["units", "returns"],
        "series": "shop",
        "estimator": {"kind": kind},
        "training": training,
    }
    return spec | ({"horizon": horizon, "known_future": ["driver", "weekend"]} if horizon else {})


def quick_spec(kind, horizon):
    has_epochs = resolve(spec_of(kind, horizon), PAST).training.epochs is not None
    return spec_of(kind, horizon, **({"epochs": 10} if has_epochs else {}))


def answer(model):
    """[rows, the prediction and each quantile] of the first target, for the days after the table."""
    if model.spec.horizon is None:
        prediction = model.predict(NEXT, LEVELS)
        return np.column_stack(
            [values[:, 0] for values in (prediction.values, *prediction.quantiles.values())]
        )
    forecast = model.forecast(
        future=NEXT[["shop", "day", "driver", "weekend"]], quantiles=LEVELS
    ).table.to_pandas()
    return forecast.sort_values(["day", "shop"]).filter(like="units").to_numpy()


@pytest.fixture(
    scope="module", params=FAMILIES, ids=lambda case: f"{case[0]}-{'series' if case[1] else 'table'}"
)
def trained(request):
    return train(PAST, quick_spec(*request.param), threads=1)


def test_it_learns_and_gives_ordered_quantiles(trained):
    given = answer(trained.model)
    assert abs(given[:, 0] - NEXT.units).mean() < 0.7 * abs(NEXT.units - PAST.units.mean()).mean()
    assert (np.diff(given[:, 1:]) >= 0).all()
    assert (given[:, 3] > given[:, 1]).all()


def test_it_reports_on_itself_in_plain_json(trained):
    report = trained.model.report
    json.dumps(report.model_dump(), allow_nan=False)
    assert set(report.metrics["validation"]["by_target"]) == {"units", "returns"}
    assert report.verdict.best_baseline in report.baselines
    assert [epoch.epoch for epoch in report.epochs] == list(range(1, len(report.epochs) + 1))
    assert report.n_parameters > 0
    assert {item.feature for item in report.importance} >= {"driver", "noise"}
    assert (report.weights == "best_epoch") == (not trained.model.spec.training.refit)


def test_its_checkpoint_gives_the_same_answers(trained):
    loaded = loads(dumps(trained.model))
    assert (loaded.spec, loaded.report) == (trained.model.spec, trained.model.report)
    assert np.array_equal(answer(loaded), answer(trained.model))
    assert loaded.evaluate(NEXT) == trained.model.evaluate(NEXT)


def test_its_spec_trains_the_same_weights_and_a_tie_keeps_the_champion(trained):
    again = train(PAST[::-1], trained.model.spec.model_dump(mode="json"), threads=1)
    assert np.array_equal(answer(again.model), answer(trained.model))
    assert not compare(again, trained.held_out, PAST).promote


def test_it_says_when_max_seconds_cut_it_short(trained):
    spec = trained.model.spec
    assert "max_seconds" not in {notice.code for notice in trained.model.report.warnings}
    if spec.estimator.kind != "linear":
        hurried = train(PAST, spec.with_training(max_seconds=1e-6), threads=1).model
        assert "max_seconds" in {notice.code for notice in hurried.report.warnings}
        assert np.isfinite(answer(hurried)).all()


def test_an_option_is_kept_in_the_spec_or_refused_by_name(trained):
    spec = trained.model.spec
    options = {
        "epochs": 7,
        "patience": 2,
        "batch_size": 9,
        "learning_rate": 0.03,
        "weight_decay": 0.5,
        "optimizer": "sgd",
        "momentum": 0.5,
        "schedule": "one_cycle",
        "shuffle": False,
        "loss": "mae",
        "penalties": [{"kind": "smoothness", "strength": 1}],
        "refit": False,
        "max_seconds": 5,
        "seed": 3,
    }
    assert options.keys() == Training.model_fields.keys()
    for name, value in options.items():
        try:
            resolved = resolve(spec_of(spec.estimator.kind, spec.horizon, **{name: value}), PAST)
        except InputError as refusal:
            assert name in (*refusal.loc, *refusal.message.split("'"))
        else:
            assert getattr(resolved.training, name) == getattr(Training(**{name: value}), name)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if not KINDS[kind].for_tables])
def test_a_series_kind_is_refused_without_a_horizon(kind):
    with pytest.raises(InputError, match="horizon"):
        resolve(spec_of(kind, None), PAST)
