"""Generated order lines of a small chain, with promotions, returns, stock-outs and a slow mover."""

import numpy as np
import pandas as pd

STORES = {"airport": 0.7, "centre": 1.4, "harbour": 1.0, "market": 0.9}  # their size
ITEMS = {"coffee": (30, 2), "filters": (8, 3), "grinder": (0.8, 4), "mugs": (5, 4), "tea": (18, 2)}
WEEKS = pd.date_range("2025-01-05", periods=117, freq="W-SUN")
PAST_WEEKS = 104
RETURN_SHARE = 0.02


def tables(seed: int = 0) -> dict[str, pd.DataFrame]:
    """Two years of lines, the week after them, the promotions ahead, and each item's stock and lead time."""
    random = np.random.default_rng(seed)
    weeks = _weeks(random)
    lines = _lines(weeks, random)
    end, next_end = WEEKS[PAST_WEEKS - 1], WEEKS[PAST_WEEKS]
    stock = weeks.loc[weeks["week"] == end, ["store", "item", "lead_time", "rate"]]
    stock["on_hand"] = random.poisson(2.5 * stock.pop("rate"))
    planned = weeks.loc[weeks["week"] > end, ["week", "store", "item", "promo"]]
    return {
        "orders": lines[lines["date"] <= end],
        "next_week": lines[lines["date"].between(end, next_end, inclusive="right")],
        "promotions": planned.rename(columns={"week": "date"}),
        "stock": stock,
    }


def _weeks(random: np.random.Generator) -> pd.DataFrame:
    """Each series' rate of lines in each week. `ITEMS` has the usual rate and the weeks to cover."""
    rows = pd.MultiIndex.from_product([WEEKS, STORES, ITEMS], names=["week", "store", "item"])
    weeks = rows.to_frame(index=False)
    usual, weeks["lead_time"] = zip(*weeks["item"].map(ITEMS), strict=True)
    weeks["promo"] = (random.random(len(weeks)) < 0.12).astype(int)
    winter = 1 + 0.2 * np.cos(2 * np.pi * weeks["week"].dt.day_of_year / 365)
    weeks["rate"] = weeks["store"].map(STORES) * usual * winter * (1 + 0.8 * weeks["promo"])
    weeks["in_stock"] = (random.random(len(weeks)) > 0.03).astype(int)
    return weeks


def _lines(weeks: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """A stock-out sells little, and has one more line, of no units, that marks it."""
    counts = random.poisson(weeks["rate"] * np.where(weeks["in_stock"], 1, 0.2))
    sold = weeks.loc[weeks.index.repeat(counts)].assign(in_stock=1)
    units = random.choice([1, 2, 3], len(sold), p=[0.8, 0.15, 0.05])
    sold["units"] = np.where(random.random(len(sold)) < RETURN_SHARE, -1, units)
    lines = pd.concat([sold, weeks[weeks["in_stock"] == 0].assign(units=0)], ignore_index=True)
    lines["date"] = lines["week"] - pd.to_timedelta(random.integers(0, 7, len(lines)), unit="D")
    return lines.sort_values("date", kind="stable")[["date", "store", "item", "units", "promo", "in_stock"]]
