"""Generated monthly signals and forward returns. `value` predicts them, and `sentiment` does not."""

import numpy as np
import pandas as pd

MONTHS = pd.period_range("2007-01", "2026-12", freq="M")
ASSETS = [f"asset_{number:02}" for number in range(1, 21)]
SPAN = 6
PERSISTENCE = 0.95
PREMIUM = 0.015  # a month, at the best `value`


def tables(seed: int = 0) -> dict[str, pd.DataFrame]:
    """A row's signals are known as its month begins. Its return is empty until the six months are over."""
    random = np.random.default_rng(seed)
    value, sentiment = _signal(random), _signal(random)
    market = random.normal(0.005, 0.02, (len(MONTHS), 1))
    premium = PREMIUM * np.sin(1.5 * value)  # it fades at the extremes, which a line cannot follow
    monthly = pd.DataFrame(market + premium + random.normal(0, 0.05, value.shape))
    forward = monthly.rolling(SPAN).sum().shift(1 - SPAN).to_numpy()
    rows = pd.MultiIndex.from_product([MONTHS, ASSETS], names=["month", "asset"]).to_frame(index=False)
    columns = {"value": value, "sentiment": sentiment, "return_6m": forward}
    return {"returns": rows.assign(**{name: cells.ravel().round(4) for name, cells in columns.items()})}


def _signal(random: np.random.Generator) -> np.ndarray:
    signal = random.normal(size=(len(MONTHS), len(ASSETS)))
    for month in range(1, len(MONTHS)):
        signal[month] = PERSISTENCE * signal[month - 1] + np.sqrt(1 - PERSISTENCE**2) * signal[month]
    return signal
