"""Generated sales of many items, for the benchmarks of speed."""

import numpy as np
import pandas as pd


def _long(times: pd.DatetimeIndex, **columns: np.ndarray) -> pd.DataFrame:
    """From [series, steps]."""
    series = len(columns["units"])
    items = [f"item-{number:06}" for number in range(series)]
    keys = {
        "item": pd.Categorical.from_codes(np.arange(series).repeat(len(times)), items),
        "day": np.tile(times, series),
    }
    return pd.DataFrame(keys | {name: values.ravel() for name, values in columns.items()})


def _demand(random: np.random.Generator, series: int, days: np.ndarray) -> np.ndarray:
    """With a weekly and a yearly season, from fast sellers to mostly zero."""
    weekly = random.uniform(0.7, 1.3, (series, 7))[:, days % 7]
    yearly = 1 + 0.3 * np.sin(2 * np.pi * (days / 365 + random.random((series, 1))))
    return random.lognormal(1.5, 1.3, (series, 1)) * weekly * yearly


def steady_sales(series: int, steps: int) -> pd.DataFrame:
    """A wandering level, a weekly season and noise, which leave a learner nothing to add to the smoother."""
    random = np.random.default_rng(0)
    wandering = np.exp(np.cumsum(random.normal(0, 0.01, (series, steps)), 1))
    weekly = random.uniform(0.7, 1.3, (series, 7))[:, np.arange(steps) % 7]
    units = random.poisson(random.lognormal(3, 1, (series, 1)) * weekly * wandering)
    return _long(pd.date_range("2023-01-02", periods=steps), units=units)


def seasonal_sales(series: int, steps: int, days_a_step: int = 1) -> pd.DataFrame:
    random = np.random.default_rng(0)
    units = random.poisson(_demand(random, series, days_a_step * np.arange(steps)))
    return _long(pd.date_range("2023-01-02", periods=steps, freq=f"{days_a_step}D"), units=units)


def promoted_sales(series: int, steps: int) -> pd.DataFrame:
    """With weeks of promotion, which lift weekends most and are followed by a dip, and with paydays."""
    random, times = np.random.default_rng(0), pd.date_range("2023-01-02", periods=steps)
    weeks = random.random((series, steps // 7 + 2)) < 0.12
    promotion, after = (weeks[:, np.arange(steps) // 7 + later] for later in (1, 0))
    lift = random.lognormal(0, 0.2, (series, 1)) * np.where(times.dayofweek >= 5, 1.4, 0.4)
    effects = np.where(promotion, 1 + lift, 1 - 0.25 * after) * np.where(times.day <= 3, 1.25, 1)
    units = random.poisson(_demand(random, series, np.arange(steps)) * effects)
    return _long(times, units=units, promotion=promotion.astype(np.int8))
