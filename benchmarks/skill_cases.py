"""Generated cases whose truth is known: nothing can be forecast, or one spec is no better than another."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from leadtime_models.metrics.skill import ABSOLUTE_ERROR, Contest

Case = tuple[pd.DataFrame, dict[str, Any]]  # its times are the whole numbers in `t`
Random = np.random.Generator


def tied_losses(random: Random, times: int, span: int, persistence: float, gain: float = 0.0) -> Contest:
    """Two forecasters whose losses differ by `gain` on average, and by noise that neighbours share."""
    shocks = lfilter([1], [1, -persistence], random.normal(size=times + span + 99))
    noise = np.convolve(shocks, np.ones(span), "valid")[-times:] * np.sqrt((1 - persistence**2) / span)
    gains = gain + 0.3 * noise
    return Contest(ABSOLUTE_ERROR, max(1 - gains.mean(), 1e-3), 1.0, gains, times, times, span)


def _shocks(random: Random, times: int, series: int) -> np.ndarray:
    """[times, series], alone or correlated."""
    shared = random.choice([0.0, 0.3, 0.9])
    return np.sqrt(shared) * random.normal(size=(times, 1)) + np.sqrt(1 - shared) * random.normal(
        size=(times, series)
    )


def _long(**columns: np.ndarray) -> pd.DataFrame:
    times, series = np.indices(columns["y"].shape)
    return pd.DataFrame(
        {"t": times.ravel(), "id": series.ravel()} | {k: v.ravel() for k, v in columns.items()}
    )


def _series(random: Random, walks: bool) -> Case:
    times, series = random.choice([50, 120, 300]), random.choice([1, 1, 5, 30])
    shocks = _shocks(random, times, series)
    spec = {"target": "y", "time": "t", "series": "id", "horizon": int(random.choice([1, 4, 12]))}
    return _long(y=100 + (shocks.cumsum(0) if walks else shocks)), spec


def random_walks(random: Random) -> Case:
    return _series(random, walks=True)


def series_of_noise(random: Random) -> Case:
    return _series(random, walks=False)


def _table(random: Random, span: int, lengths: list[int], lags: tuple[int, ...] = ()) -> pd.DataFrame:
    """Sums of future noise, beside slow features that have nothing to do with it."""
    times, series = random.choice(lengths), random.choice([1, 1, 5])
    totals = np.vstack([np.zeros(series), _shocks(random, times + span - 1, series).cumsum(0)])
    features = {
        f"x{place}": lfilter([1], [1, -persistence], _shocks(random, times, series), axis=0)
        for place, persistence in enumerate((0.0, 0.9, 0.98))
    }
    rows = _long(y=totals[span:] - totals[:-span], **features)
    return rows.assign(**{f"y_{lag}": rows.groupby("id").y.shift(lag) for lag in lags})


_TABLE = {"target": "y", "time": "t", "series": "id"}


def table_of_noise(random: Random) -> Case:
    return _table(random, 1, [60, 150, 500]), _TABLE


def overlap_with_span(random: Random) -> Case:
    span = int(random.choice([3, 12]))
    return _table(random, span, [150, 300, 600], (span,)), _TABLE | {"target_span": span}


def overlap_with_gap(random: Random) -> Case:
    span = int(random.choice([3, 12]))
    return _table(random, span, [150, 300, 600]), _TABLE | {"validation": {"gap": span}}


def overlap_with_lags(random: Random) -> Case:
    """No gap, no span, and lags of the target that reach into the future."""
    return _table(random, int(random.choice([3, 12])), [150, 300, 600], (1, 2, 3)), _TABLE


WITHOUT_SKILL = {
    case.__name__: case
    for case in (
        random_walks,
        series_of_noise,
        table_of_noise,
        overlap_with_span,
        overlap_with_gap,
        overlap_with_lags,
    )
}


def regression(random: Random, rows: int, signal: float) -> pd.DataFrame:
    """Stationary. Only `x0` matters."""
    x = random.normal(size=(rows, 5))
    frame = pd.DataFrame(x, columns=[f"x{place}" for place in range(5)])
    return frame.assign(t=np.arange(rows), y=signal * x[:, 0] + random.normal(size=rows))


def seasonal(random: Random, times: int, series: int) -> pd.DataFrame:
    """Stationary: a season of 12 steps under noise that lingers."""
    noise = lfilter([1], [1, -0.5], random.normal(size=(times, series)), axis=0)
    return _long(y=20 + 2 * np.sin(np.arange(times) * np.pi / 6)[:, None] + noise)
