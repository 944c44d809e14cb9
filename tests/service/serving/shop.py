"""A small table with every type of feature."""

import numpy as np
import pandas as pd

FEATURES = ["price", "promo", "open", "store"]
QUICK = {"estimator": {"kind": "mlp", "n_latent": [8]}, "training": {"epochs": 3}}
SHOP_SPEC = {"target": "units", "features": FEATURES, **QUICK}


def shop_rows(count, seed=0, start="2024-01-01"):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "day": pd.date_range(start, periods=count, freq="D"),
            "price": random.uniform(5, 15, count).round(2),
            "promo": random.integers(2, size=count),
            "open": random.random(count) < 0.7,
            "store": random.choice(["north", "007", "7", "Köln"], count),
        }
    )
    level = frame.store.map({"north": 100, "007": 150, "7": 200, "Köln": 250})
    return frame.assign(units=level - 3 * frame.price + 20 * frame.promo + random.normal(0, 2, count))


def named(frame):
    return frame.to_dict("split", index=False)


def predictions(response):
    assert response.status_code == 200, response.text
    return np.array(response.json()["predictions"])


def refusal(response, status=422):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()["detail"]
