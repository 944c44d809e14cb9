"""A table model for each branch that a checkpoint can take, and the calls to make on it."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

LEVELS = [0.001, 0.1, 0.5, 0.77, 0.999]
FEATURES = ["price", "lag", "spread", "rare", "fixed", "promo", "seen", "shop", "item", "code"]
FRESH_ROWS = 80


def shop_rows(count):
    """`lag` is in the unit of `units`, so it anchors it, and `spread` grows with both."""
    random = np.random.default_rng(0)
    item, price = random.integers(0, 40, count), random.normal(5, 1, count).round(2)
    promo, noise = random.random(count) < 0.2, random.normal(size=(4, count))
    size = np.exp(np.random.default_rng(1).normal(3, 1, 40))[item]
    signal = 0.3 * promo - 0.2 * (price - 5) + 0.1 * np.sin(3 * price) + np.linspace(0, 0.3, count)
    frame = pd.DataFrame(
        {
            "day": pd.Timestamp("2022-01-01") + pd.to_timedelta(np.arange(count) // 4, "D"),
            "shop": np.array(["a", "b", "c", "d"])[np.arange(count) % 4],
            "item": [f"item {each}" for each in item],
            "code": item % 5,
            "price": price,
            "promo": promo,
            "seen": pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, 20_000, count), "h"),
            "lag": size * np.exp(0.2 * noise[0]),
            "spread": 0.1 * size * np.exp(0.2 * noise[1]),
            "rare": (random.random(count) < 0.05) * random.exponential(100, count),
            "fixed": 3.0,
            "weight": random.integers(0, 4, count).astype(float),
            "units": size * np.exp(signal + 0.1 * noise[2]),
            "change": signal + 0.1 * (item % 5) + 0.1 * (1 + 3 * promo) * noise[3] - 0.4,
            "orders": random.poisson(0.05 * size * np.exp(signal)).astype(float),
            "share": 1 / (1 + np.exp(-3 * signal - 0.3 * noise[3])),
        }
    ).round(dict.fromkeys(["lag", "spread", "rare", "units", "change", "share"], 3))
    for name in ("price", "lag", "item"):
        frame.loc[random.random(count) < 0.05, name] = None
    return frame


def odd_rows(frame):
    """Empty, unseen and extreme values."""
    frame = frame.head(12).reset_index(drop=True)
    frame.loc[0, ["price", "lag", "spread", "rare", "seen", "item"]] = None
    frame.loc[1, ["shop", "item", "code"]] = "new", "new", 99
    frame.loc[2:5, "price"] = -20.0, 40.0, 1e4, 0.0
    frame.loc[6:8, "lag"] = 0.0, -50.0, 3000.0
    frame.loc[9:10, ["fixed", "rare"]] = [[4.0, 1e3], [-100.0, 1e7]]
    frame.loc[11, "seen"] = pd.Timestamp("2031-07-01")
    return frame


@dataclass
class TableCase:
    target: object
    spec: dict = field(default_factory=dict)
    count: int = 600
    levels: tuple = tuple(LEVELS)

    @property
    def full_spec(self):
        roles = {"target": self.target, "time": "day", "features": FEATURES, "categorical": ["code"]}
        return roles | self.spec

    def build(self):
        """The training rows, and the calls."""
        frame = shop_rows(self.count + FRESH_ROWS)
        fresh = frame[self.count :]
        moved = fresh.assign(price=fresh.price + 0.7, shop="a", lag=fresh.lag.where(fresh.promo))
        odd = odd_rows(fresh[FEATURES])
        calls = {
            "fresh": ("predict", {"rows": _table(fresh[FEATURES][:30]), "quantiles": self.levels}),
            "one": ("predict", {"rows": _table(fresh[FEATURES][:1])}),
            "odd": ("predict", {"rows": _table(odd[:4]), "quantiles": self.levels[1:2]}),
            "extreme": ("predict", {"rows": _table(odd[4:]), "quantiles": self.levels[1:2]}),
            "evaluate": ("evaluate", {"rows": _table(fresh)}),
            "evaluate-moved": ("evaluate", {"rows": _table(moved)}),
        }
        times = [] if self.full_spec["time"] else ["day", "seen"]
        return _table(frame[: self.count].drop(columns=times)), calls


class FarRows(TableCase):
    """Enough rows for the trees' batch scorer, and values past the limits of the scalers."""

    def build(self):
        table, calls = super().build()
        fresh = calls["evaluate"][1]["rows"].to_pandas()[FEATURES]
        calls["batch"] = "predict", {"rows": _table(pd.concat([fresh, odd_rows(fresh)[:2]]))}
        for column in ("price", "lag", "rare"):
            for far in (1e9, -1e9, 1e120):
                rows = _table(fresh[:2].assign(**{column: far}))
                calls[f"{column}-{far:g}"] = "predict", {"rows": rows, "quantiles": [0.9]}
        every_far = fresh[:8].assign(
            price=[1e9, -1e9] * 4, rare=[1e9, 1e9, -1e9, -1e9] * 2, fixed=[1e9] * 4 + [-1e9] * 4
        )
        for row in range(len(every_far)):
            calls[f"every-far-{row}"] = "predict", {"rows": _table(every_far[row : row + 1])}
        calls["far-tails"] = "predict", {"rows": _table(fresh[:3]), "quantiles": [1e-7, 1 - 1e-7]}
        return table, calls


class FarDrift(TableCase):
    """More rows than drift reads, and a move past the highest score."""

    def build(self):
        table, _ = super().build()
        price = np.random.default_rng(0).integers(0, 900, 12_000)
        rows = pd.DataFrame({"price": price.astype(float), "change": 0.0})
        far = rows[:20].assign(price=1e9)
        return table, {
            "many": ("evaluate", {"rows": _table(rows)}),
            "far": ("evaluate", {"rows": _table(far)}),
        }


class Wide(TableCase):
    """Past 200 columns, the networks see only some."""

    def build(self):
        numbers = np.random.default_rng(0).integers(0, 9, (self.count + 10, 210)).astype(float)
        frame = pd.DataFrame(numbers).add_prefix("x").assign(y=numbers[:, :3].sum(1) * numbers[:, 3])
        rows = _table(frame[self.count :].drop(columns="y"))
        return _table(frame[: self.count]), {"fresh": ("predict", {"rows": rows, "quantiles": self.levels})}

    @property
    def full_spec(self):
        return {"target": self.target} | self.spec


def _table(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


def mlp(target, loss="mse", **options):
    estimator = {"kind": "mlp", "n_latent": [6]} | options
    return TableCase(target, {"estimator": estimator, "training": {"epochs": 8, "loss": loss}})


def boosting(target, loss="mse"):
    estimator = {"kind": "boosting", "n_leaves": 6}
    return TableCase(target, {"estimator": estimator, "training": {"epochs": 15, "loss": loss}})


def positions(loss):
    spec = mlp("change", loss, head_activation="tanh").spec | {"series": "shop"}
    return TableCase("change", spec, levels=())


CASES = {
    "anchors": TableCase("units", {"series": "shop", "weight": "weight"}),
    "several-targets": TableCase(["units", "change", "orders"]),
    "poisson": TableCase("orders", {"training": {"loss": "poisson"}}),
    "category-means": TableCase("units", {"features": ["price", "promo", "item", "code"]}),
    "no-time": TableCase("units", {"features": ["price", "lag"], "categorical": [], "time": None}),
    "numbers-only": TableCase("change", {"features": ["price", "rare"], "categorical": []}),
    "edge-ensemble": FarRows(["units", "change"], {"training": {"epochs": 5}}),
    "edge-linear": FarRows("change", {"estimator": {"kind": "linear", "l1_ratio": 0.0}}),
    "edge-boosting": FarRows("orders", boosting("orders").spec),
    "edge-ramps": FarRows("change", {"training": {"epochs": 5}}, count=1000),
    "edge-logarithm": FarRows("orders", mlp("orders", "poisson").spec),
    "edge-drift": FarDrift(
        "change", {"estimator": {"kind": "linear"}, "features": ["price"], "categorical": []}
    ),
    "wide": Wide("y", {"training": {"epochs": 5}}, count=200),
    "few-rows": TableCase("units", count=24),
    "linear": TableCase(["units", "change"], {"estimator": {"kind": "linear"}}),
    "ridge-bounds": TableCase("units", {"estimator": {"kind": "linear", "l1_ratio": 0.0}, "bounds": [9, 60]}),
    "categories-only": TableCase("units", {"estimator": {"kind": "linear"}, "features": ["item", "code"]}),
    "forest": TableCase(["units", "change"], {"estimator": {"kind": "forest", "n_trees": 5, "n_leaves": 16}}),
    "boosting": boosting(["units", "change"]),
    "boosting-mae": boosting("units", "mae"),
    "boosting-huber": boosting("change", "huber"),
    "boosting-quantile": boosting("units", {"kind": "quantile", "quantile": 0.8}),
    "boosting-poisson": boosting("orders", "poisson"),
    "boosting-tweedie": boosting("orders", "tweedie"),
    "mlp": mlp(["units", "change"], n_latent=[8, 8, 5], skip_connections=True),
    "mlp-cost": mlp("units", {"kind": "cost", "under": 3, "over": 1}, encoder_activation="tanh"),
    "mlp-poisson": mlp("orders", "poisson", encoder_activation="sigmoid"),
    "mlp-tweedie-relu": mlp("orders", "tweedie", head_activation="relu"),
    "mlp-sigmoid": mlp("share", "huber", head_activation="sigmoid"),
    "mlp-bare": mlp("change", "mae", fit_encoder_intercept=False, fit_head_intercept=False),
    "mlp-sharpe": positions("sharpe"),
    "mlp-correlation": positions("correlation"),
}
