"""The model of large panels, here forced on a small one."""

import numpy as np
import pandas as pd

from leadtime_models import dumps, loads, presets, train


def test_a_lean_model_reads_less_and_still_follows_weeks_and_promotions(monkeypatch):
    monkeypatch.setattr(presets.Lookback, "many_series", 2)
    monkeypatch.setattr(presets.LeanModel, "fewest_steps", 1)
    monkeypatch.setattr(presets.Blending, "least_gain", -1)
    random, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=214)
    rows = pd.MultiIndex.from_product([range(12), days], names=["item", "day"]).to_frame(index=False)
    rows["promo"] = (random.random(len(rows)) < 0.2).astype(int)
    truth = 20 * (1 + rows.item) * (1 + 0.5 * (rows.day.dt.day_of_week > 4)) * (1 + 0.4 * rows.promo)
    ahead = rows.day >= days[-14]
    history = rows.assign(units=truth * random.lognormal(0, 0.05, len(rows)))[~ahead]
    spec = {"target": "units", "series": "item", "horizon": 14, "known_future": ["promo"]}

    model = loads(dumps(train(history, spec | {"training": {"epochs": 2}}, threads=1).model))

    assert model.forecaster.context == presets.LeanModel.plain_steps
    assert model.forecaster.parts["network"].encoder.tag == "lean"
    made = model.forecast(future=rows[ahead]).table["units"].to_numpy()
    assert np.abs(made / truth[ahead] - 1).mean() < 0.04
