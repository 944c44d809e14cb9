"""Generated hourly load of a German town, in local time, with weather, holidays and a rival's forecast."""

import holidays
import numpy as np
import pandas as pd

ZONE = "Europe/Berlin"
FIRST_HOUR, ISSUED_AT, LAST_HOUR = "2026-09-01 00:00", "2027-03-27 10:00", "2027-03-28 23:00"


def tables(seed: int = 0) -> dict[str, pd.DataFrame]:
    """The readings up to the morning before the clocks go forward, the weather ahead, and what followed."""
    random = np.random.default_rng(seed)
    hours = pd.date_range(FIRST_HOUR, LAST_HOUR, freq="h", tz=ZONE)
    hour, count = hours.hour.to_numpy(), len(hours)
    winter = np.cos(2 * np.pi * (hours.day_of_year.to_numpy() - 20) / 365)
    temperature = 10 - 9 * winter - 3 * np.cos(2 * np.pi * (hour - 3) / 24) + _swings(random, count, 3)

    days_off = holidays.country_holidays("DE", years=set(hours.year))
    is_off = (hours.day_of_week >= 5) | np.array([day in days_off for day in hours.date])
    daytime = np.exp(-(((hour - 12) / 5.5) ** 4))
    evening = np.exp(-(((hour - 18.5) / 2.2) ** 2))
    heating = 4 * np.clip(15 - temperature, 0, None)
    expected = 300 + np.where(is_off, 60, 150) * daytime + 70 * evening + heating

    rows = pd.DataFrame(
        {
            "time": hours.strftime("%d.%m.%Y %H:%M"),
            "load": expected + _swings(random, count, 4) + random.normal(0, 3, count),
            "temperature": temperature + _swings(random, count, 0.5),  # as it was forecast
            "vendor": expected + _swings(random, count, 12),
        }
    ).round(1)
    is_past = hours < pd.Timestamp(ISSUED_AT, tz=ZONE)
    return {
        "load": rows[is_past],
        "weather": rows[~is_past][["time", "temperature"]],
        "metered": rows[~is_past],
    }


def _swings(random: np.random.Generator, count: int, size: float) -> np.ndarray:
    """Noise that lasts about a day, with this standard deviation."""
    warm_up = 100  # the average's first values swing far wider
    swings = pd.Series(random.normal(size=warm_up + count)).ewm(halflife=18).mean().to_numpy()[warm_up:]
    return np.asarray(size * swings / swings.std())
