"""The components that a series is taken to be a sum of, each as a covariance by lag."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import numpy as np

from leadtime_models import presets
from leadtime_models.series.arrays import Floats, Indexes


class Component(IntEnum):
    NOISE = 0
    WANDER = 1
    LEVEL = 2
    TREND = 3
    SEASON = 4
    SEASON_CHANGE = 5


@dataclass(frozen=True)
class Kernel:
    """A Matérn kernel times a periodic one (Rasmussen and Williams 2006, chapter 4)."""

    memory: float | None  # the steps over which it fades: 0 is noise, and None never fades
    scale: float = 1.0
    smooth: bool = False  # order 3/2, whose slope lasts, and not 1/2
    period: int = 1
    width: float = 0.0  # the steps over which neighbouring places in the period inform each other

    def by_lag(self, steps: int) -> Floats:
        lag = np.arange(steps, dtype=np.float64)
        if self.memory == 0:
            return np.asarray(self.scale * (lag == 0))
        faded = 0 * lag if self.memory is None else lag / self.memory
        pattern = 1.0 * (lag % self.period == 0)
        if self.width:
            pattern = np.exp(
                -0.5 * (self.period / np.pi * np.sin(np.pi * lag / self.period) / self.width) ** 2
            )
        return np.asarray(self.scale * (1 + self.smooth * faded) * np.exp(-faded) * pattern)


def by_lag_of(kernels: Sequence[Kernel], steps: int) -> Floats:
    """[kernels, steps]"""
    return np.array([kernel.by_lag(steps) for kernel in kernels])


@dataclass(frozen=True)
class KernelPrior:
    kernels: list[Kernel]
    components: Indexes  # [kernels]
    usual: Floats  # [kernels]: the variances to assume where there is little data
    by_lag: Floats  # [kernels, steps]
    count: float = presets.Smoothing.prior_count  # how strongly variances are pulled to the usual ones


def kernel_prior(steps: int, periods: list[int]) -> KernelPrior:
    rows = [(Kernel(0), Component.NOISE, 0.3), (Kernel(10 * steps, 5 * steps), Component.LEVEL, 0.03)]
    rows += [
        (Kernel(memory), Component.WANDER, 0.05) for memory in (1.5, 5, 16, 50, 150) if 3 * memory < steps
    ]
    # Without slow swings among them, a long season would stand in for those.
    swings = [2, 6, *(memory for memory in (18, 54) if 5 * memory < steps)]
    rows += [(Kernel(memory, smooth=True), Component.WANDER, 0.03) for memory in swings]
    # A slope of unit variance that fades over `memory` steps: a damped trend.
    for memory, usual in ((3, 2.5e-4), (steps / 5, 0.0025 / steps), (5 * steps, 0.04 / steps)):
        rows.append((Kernel(memory, memory**2, smooth=True), Component.TREND, usual))
    drift = 10 * steps  # so smooth a kernel has one slope throughout
    rows.append((Kernel(None, drift**2, period=100 * drift, width=drift), Component.TREND, 0.04 / steps))
    for period in periods:
        for width in [0.0] + [1.5] * (period >= 12) + [period / 8] * (period >= 24):
            season = partial(Kernel, period=period, width=width)
            rows += [
                (season(None), Component.SEASON, 0.3),
                (season(8 * period), Component.SEASON_CHANGE, 0.03),
            ]
            if steps > 6 * period:
                rows.append((season(1.5 * period), Component.SEASON_CHANGE, 0.02))
    if periods and periods[0] >= 12:  # a swing that lasts for about one season
        rows.append(
            (Kernel(0.6 * periods[0], period=periods[0], width=periods[0] / 8), Component.SEASON_CHANGE, 0.05)
        )
    kernels, components, variances = zip(*rows, strict=True)
    return KernelPrior(list(kernels), np.array(components), np.array(variances), by_lag_of(kernels, steps))
