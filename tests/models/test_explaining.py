"""Explanations, on tables whose effects are planted."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from leadtime_models import RawRows, TableModel, dumps, loads, train
from tests.models.planted import inputs, predict
from tests.stored.recording import Recording

SHOPS = {"u": -4.0, "v": 0.0, "w": 4.0}
KINDS = {
    "ensemble": {},
    "linear": {},
    "boosting": {},
    "mlp": {"epochs": 15, "learning_rate": 0.003},
}


def planted(rows, seed):
    frame, random = inputs(rows, ["line", "bend", "noise"], seed)
    frame = frame.assign(shop=random.choice(list(SHOPS), rows), promo=1.0 * (random.random(rows) < 0.2))
    effects = {
        "line": 3 * frame.line,
        "bend": 4 * (abs(frame.bend) - np.sqrt(2 / np.pi)),
        "shop": frame.shop.map(SHOPS),
        "promo": 6 * (frame.promo - 0.2),
    }
    return frame.assign(y=50 + sum(effects.values()) + 0.3 * random.normal(size=rows)), effects


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def total(explanation):
    return explanation.base + sum(explanation.contributions.values())


@pytest.mark.parametrize("kind", KINDS)
def test_contributions_are_the_planted_effects(kind):
    spec = {"target": "y", "estimator": {"kind": kind}, "training": KINDS[kind]}
    model, (rows, effects) = train(planted(2000, 0)[0], spec, threads=1).model, planted(200, 1)
    explanation = model.explain(rows)
    np.testing.assert_allclose(total(explanation), model.predict(rows).values, rtol=1e-12)
    assert list(explanation.contributions) == [feature.name for feature in model.features]
    assert explanation.base == pytest.approx(50, abs=0.4)
    assert rms(explanation.contributions["noise"]) < 0.1
    for name in effects.keys() - {"bend"} if kind == "linear" else effects:
        assert rms(explanation.contributions[name][:, 0] - effects[name]) < 0.15 * rms(effects[name]), name
    again, alone = loads(dumps(model)).explain(rows), model.explain(rows[7:8])
    for name, found in explanation.contributions.items():
        np.testing.assert_array_equal(again.contributions[name], found)
        assert alone.contributions[name][0] == pytest.approx(found[7], abs=1e-4)


def test_a_promotion_is_measured_at_the_size_of_its_own_series():
    random, parts = np.random.default_rng(0), []
    for size in (10, 100, 1000, 10_000):
        promo, usual = 1.0 * (random.random(400) < 0.25), size * random.lognormal(0, 0.02, 400)
        columns = {
            "usual": usual,
            "promo": promo,
            "y": usual * (1 + 0.4 * promo) * random.lognormal(0, 0.02, 400),
        }
        parts.append(pd.DataFrame({"week": range(400), **columns}))
    frame = pd.concat(parts)
    rows = frame[frame.week >= 380]
    model = train(frame, {"target": "y", "time": "week"}, threads=1).model
    lift = predict(model, rows.assign(promo=1.0)) - predict(model, rows.assign(promo=0.0))
    assert np.median(lift / rows.usual) == pytest.approx(0.4, abs=0.03)
    found = model.explain(rows).contributions["promo"][:, 0]
    np.testing.assert_allclose(found / lift, rows.promo - 0.25, atol=0.08)


@pytest.mark.parametrize(
    "path",
    sorted((Path(__file__).parents[1] / "stored").glob("*/cases/table*.zip")),
    ids=lambda path: path.stem,
)
def test_a_version_of_an_earlier_release_explains(path):
    model = loads(Recording.read(path).checkpoint)
    assert isinstance(model, TableModel)
    numbers = model.reference.quantiles.T[[3, 15]]
    rows = RawRows(
        numbers, [[levels[0] if levels else None, "never seen"] for levels in model.encoder.levels]
    )
    explanation = model.explain(rows)
    scale = abs(explanation.base).max() + sum(abs(each).max() for each in explanation.contributions.values())
    np.testing.assert_allclose(
        total(explanation), model.predict(rows).values, atol=1e-9 * scale, equal_nan=False
    )
