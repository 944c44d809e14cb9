"""Small series whose truth is known, and a quick way to train on them."""

import numpy as np
import pandas as pd

import leadtime_models

QUICK = {"estimator": {"kind": "mlp", "n_latent": 8}, "training": {"epochs": 1}}
SHOPS = {"target": "units", "series": "store", "horizon": 4, "known_future": ["promo"], "static": ["region"]}


def fit(frame, **spec):
    return leadtime_models.train(frame, {"target": "y", "horizon": 2} | QUICK | spec, threads=1).model


def along(times, **columns):
    """One noisy series at the given times."""
    values = 50 + np.random.default_rng(0).normal(size=len(times))
    return pd.DataFrame({"t": times, "y": values, **columns})


def shops(weeks=120, stores=("a", "b", "c", "d", "e", "f"), seed=0):
    """Weekly sales that follow the season and promotions. `visits` is noise, and known only afterwards."""
    random, parts = np.random.default_rng(seed), []
    season = 1 + 0.2 * np.sin(2 * np.pi * np.arange(weeks) / 52)
    for place, store in enumerate(stores):
        promo = (random.random(weeks) < 0.25).astype(int)
        columns = {
            "week": pd.date_range("2022-01-03", periods=weeks, freq="W-MON").date,
            "store": store,
            "region": "north" if place % 2 else "south",
            "promo": promo,
            "visits": random.normal(size=weeks),
            "weather": random.choice(["wet", "dry"], weeks),
            "units": (100 + 20 * place) * season * (1 + 0.5 * promo) + random.normal(0, 3, weeks),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def weeks(frame, start, stop):
    """The rows of the frame's distinct weeks from `start` up to `stop`."""
    return frame[frame.week.isin(sorted(set(frame.week))[start:stop])]


def codes(result):
    return {warning.code for warning in result.warnings}


def message(result, code):
    return next(warning.message for warning in result.warnings if warning.code == code)
