"""A small table, and quick specs for it."""

import pandas as pd

from leadtime.http.examples import ROWS, SALES

__all__ = ["QUICK_SPEC", "ROWS", "sales"]

QUICK_SPEC = {
    "target": "units",
    "features": ["price", "promo", "store"],
    "estimator": {"kind": "mlp", "n_latent": [8]},
    "training": {"epochs": 5},
}


def sales():
    frame = pd.DataFrame(SALES["data"], columns=SALES["columns"])
    return frame.assign(week=pd.to_datetime(frame["week"]))
