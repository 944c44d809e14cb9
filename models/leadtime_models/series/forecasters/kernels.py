"""The parts that a series is taken to be a sum of, each as a covariance by lag."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from leadtime_models.series.forecasters.protocol import Floats, Indexes

UNKNOWN_LEVEL = 1e4  # so wide a prior on the level that the data alone set it


class Group(IntEnum):
    NOISE = 0
    WANDER = 1
    LEVEL = 2
    TREND = 3
    SEASON = 4
    SEASON_CHANGE = 5


@dataclass(frozen=True)
class Kernels:
    by_lag: Floats  # [kernels, steps]
    groups: Indexes  # [kernels]
    usual: Floats  # [kernels]: the variances to assume where there is little data


def kernels(steps: int, periods: list[int]) -> Kernels:
    lag = np.arange(steps, dtype=np.float64)
    parts = [
        (1.0 * (lag == 0), Group.NOISE, 0.3),
        (5 * steps * np.exp(-lag / (10 * steps)), Group.LEVEL, 0.03),
    ]
    parts += [
        (np.exp(-lag / memory), Group.WANDER, 0.05) for memory in (1.5, 5, 16, 50) if 3 * memory < steps
    ]
    # A slope of unit variance that fades over `memory` steps: a damped trend.
    for memory, usual in ((3, 2e-3), (steps / 5, 0.02 / steps), (5 * steps, 0.3 / steps)):
        parts.append((memory**2 * (1 + lag / memory) * np.exp(-lag / memory), Group.TREND, usual))
    for period in periods:
        for pattern in _patterns(lag, period):
            parts.append((pattern, Group.SEASON, 0.3))
            parts.append((pattern * np.exp(-lag / (8 * period)), Group.SEASON_CHANGE, 0.03))
            if steps > 6 * period:
                parts.append((pattern * np.exp(-lag / (1.5 * period)), Group.SEASON_CHANGE, 0.02))
    by_lag, groups, variances = zip(*parts, strict=True)
    return Kernels(np.array(by_lag), np.array(groups), np.array(variances))


def _patterns(lag: Floats, period: int) -> list[Floats]:
    """Seasonal patterns from jagged to smooth: in a smooth one, neighbouring steps inform each other."""
    distance = period / np.pi * np.sin(np.pi * lag / period)
    widths = [1.5] * (period >= 12) + [period / 8] * (period >= 24)
    return [1.0 * (lag % period == 0), *(np.exp(-0.5 * (distance / width) ** 2) for width in widths)]
