"""Small tables whose truth is known, and a quick way to train on them."""

import numpy as np
import pandas as pd

import leadtime_models

SMALL_MLP = {"kind": "mlp", "n_latent": 32, "dropout_p": 0}
QUICK = {"epochs": 15, "learning_rate": 0.01}


def inputs(rows=600, names=("a", "b"), seed=0):
    """Daily rows of standard normal features, and the generator for whatever the test adds."""
    random = np.random.default_rng(seed)
    columns = {name: random.normal(size=rows) for name in names}
    return pd.DataFrame({"day": pd.date_range("2020-01-01", periods=rows), **columns}), random


def curved(rows=600, seed=0, noise=0.2):
    frame, random = inputs(rows, seed=seed)
    return frame.assign(y=2 * abs(frame.a) + frame.b + noise * random.normal(size=rows))


def train(frame, estimator=None, training=None, prior=None, **spec):
    spec = {
        "target": "y",
        "estimator": SMALL_MLP | (estimator or {}),
        "training": QUICK | (training or {}),
    } | spec
    return leadtime_models.train(frame, spec, threads=1, prior=prior)


def fit(frame, **options):
    return train(frame, **options).model


def predict(model, frame):
    values = model.predict(frame).values
    return values[:, 0] if values.shape[1] == 1 else values


def codes(warnings):
    return {warning.code for warning in warnings}


def message(warnings, code):
    return next(warning.message for warning in warnings if warning.code == code)
