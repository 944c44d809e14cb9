"""Generated weekly sales of a small chain, with trend, season, price response and promotions."""

from datetime import date

import numpy as np
import pandas as pd

STORES = ("airport", "centre", "harbour", "hillside", "market", "riverside", "station", "university")
FIRST_WEEK = date(2024, 1, 1)
WEEKS = 157
HORIZON = 13


def generate_sales(seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Three years of history, and the prices and promotions planned for the next quarter."""
    random = np.random.default_rng(seed)
    weeks = pd.date_range(FIRST_WEEK, periods=WEEKS + HORIZON, freq="W-MON")
    rows = pd.concat(_store(name, weeks, random) for name in STORES).sort_values(["week", "store"])
    is_past = rows["week"] < weeks[WEEKS]
    return rows[is_past].reset_index(drop=True), rows[~is_past].drop(columns="units").reset_index(drop=True)


def _store(name: str, weeks: pd.DatetimeIndex, random: np.random.Generator) -> pd.DataFrame:
    years = np.arange(len(weeks)) / 52.18
    promo = random.random(len(weeks)) < 0.15
    list_price = random.uniform(4.5, 5.5) * 1.03 ** np.floor(years)
    discount = promo * random.choice([0.1, 0.15, 0.2], len(weeks))

    level = random.uniform(5, 6.3) + random.normal(0.05, 0.04) * years
    wander = random.normal(0, 0.008, len(weeks)).cumsum()
    summer = -random.uniform(0.1, 0.25) * np.cos(2 * np.pi * years)
    christmas = 0.3 * np.exp(-(((weeks.day_of_year.to_numpy() - 352) / 10) ** 2))
    response = 0.1 * promo - 1.5 * np.log(1 - discount)
    noise = random.normal(0, 0.03, len(weeks))
    units = random.poisson(np.exp(level + wander + summer + christmas + response + noise))

    price = (list_price * (1 - discount)).round(2)
    return pd.DataFrame(
        {"week": weeks, "store": name, "promo": promo.astype(int), "price": price, "units": units}
    )


def tables() -> dict[str, pd.DataFrame]:
    return dict(zip(("sales", "future"), generate_sales(), strict=True))
