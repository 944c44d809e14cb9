"""Every kind's intervals hold on rows that neither training nor calibration saw.

The noise grows where validation begins, so what a kind learns from its training rows is too narrow.
Only calibration on the validation rows can mend that: without it, the 80% interval holds about half.
"""

import numpy as np
import pandas as pd
import pytest

from leadtime_models import train

TABLE_KINDS = ["ensemble", "mlp", "linear", "boosting", "forest"]
SERIES_KINDS = [*TABLE_KINDS, "lstm", "cnn"]
SHOPS, HORIZON = 300, 2
VALIDATION_START, FRESH_START = 30, 32
NOISE_GROWTH = 2.0


def shops():
    random, weeks = np.random.default_rng(0), FRESH_START + HORIZON
    frame = pd.DataFrame({"shop": np.arange(SHOPS).repeat(weeks), "week": np.tile(np.arange(weeks), SHOPS)})
    promo, noise = random.random(len(frame)) < 0.3, random.normal(size=len(frame))
    noise *= np.where(frame.week >= VALIDATION_START, NOISE_GROWTH, 1)
    return frame.assign(promo=promo, units=50 + 4 * promo + noise)


ROWS = shops()
PAST, FRESH = ROWS[ROWS.week < FRESH_START], ROWS[ROWS.week >= FRESH_START]


def trained(kind, **spec):
    """Without a refit, which would let a network learn the new noise for itself."""
    epochs = {"linear": None, "forest": None, "boosting": 20}.get(kind, 3)
    spec |= {
        "target": "units",
        "time": "week",
        "features": ["promo"],
        "validation": {"from": VALIDATION_START},
        "estimator": {"kind": kind} | ({"n_trees": 10} if kind == "forest" else {}),
        "training": {"epochs": epochs, "refit": False},
    }
    return train(PAST, spec, threads=1).model


@pytest.mark.parametrize("kind", SERIES_KINDS)
def test_a_series_kind_covers_fresh_rows(kind):
    model = trained(kind, series="shop", horizon=HORIZON, known_future=["promo"])
    forecast = model.forecast(future=FRESH.drop(columns="units"), quantiles=[0.1, 0.9]).table.to_pandas()
    rows = FRESH.merge(forecast.drop(columns="units").astype({"shop": int}), on=["shop", "week"])
    assert len(rows) == len(FRESH)
    assert rows.units.between(rows["units_q0.1"], rows["units_q0.9"]).mean() == pytest.approx(0.8, abs=0.11)


@pytest.mark.parametrize("kind", TABLE_KINDS)
def test_a_table_kind_covers_fresh_rows(kind):
    low, high = trained(kind).predict(FRESH, quantiles=[0.1, 0.9]).quantiles.values()
    assert FRESH.units.between(low[:, 0], high[:, 0]).mean() == pytest.approx(0.8, abs=0.05)
