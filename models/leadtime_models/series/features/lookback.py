"""How far back a forecast looks, given the seasons and the horizon."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leadtime_models import presets
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.panel import Panel


@dataclass(frozen=True)
class Lookback:
    horizon: int
    near: int  # steps that are read in full
    periods: list[int]  # the seasons that repeat within those steps, shortest first
    far_period: int  # a longer season, of which only the matching stretches are read; 0 if none
    far_cycles: int
    many: bool  # whether there are enough series to learn how one sort differs from another
    analog_steps: int  # that are searched for similar windows; 0 if none are
    thorough: bool  # whether there are few enough series for the costlier reference forecasts

    @classmethod
    def of(cls, panel: Panel) -> Lookback:
        seasons, longest = sorted(s for s in panel.seasons if s > 1), int(panel.lengths.max())
        periods = [s for s in seasons if 2 * s <= presets.Lookback.longest and s <= 7 * seasons[0]]
        far_period = next((s for s in seasons if s not in periods and s < longest), 0)
        slowest = max(periods, default=1)
        plain, horizons = (
            (presets.LeanModel.plain_steps, 3) if is_lean(panel) else (presets.Lookback.plain_steps, 4)
        )
        wanted = max(
            3 * slowest, min(5 * slowest, 260), min(24 * slowest, plain), horizons * panel.horizon, 48
        )
        # There is no use in more steps than the data could soon hold.
        near = min(wanted, presets.Lookback.longest, max(longest + longest // 2, 2 * slowest, 16))
        cycles = (
            min(longest // far_period, 3 if panel.n_series < presets.Lookback.many_series else 1)
            if far_period
            else 0
        )
        return cls(
            panel.horizon,
            near,
            periods,
            far_period,
            cycles,
            panel.n_series >= presets.Lookback.enough_series,
            _analog_steps(panel),
            panel.n_series < presets.Lookback.many_series,
        )

    @property
    def season(self) -> int:
        return self.periods[0] if self.periods else 1

    @property
    def stretch(self) -> int:
        """The steps that make up a recent level: whole seasons, and at least four."""
        return self.season * -(-4 // self.season)

    @property
    def context(self) -> int:
        return max(
            self.near,
            self.analog_steps,
            self.far_period * self.far_cycles + 4 * self.stretch * bool(self.far_cycles),
        )

    def ages(self, period: int, cycle: int) -> Indexes:
        """For each step ahead, how many steps before the newest one lies its match, `cycle` periods back."""
        return cycle * period - 1 - np.arange(self.horizon) % period


def is_lean(panel: Panel) -> bool:
    """Whether a forecast of all is so large that its cost outweighs the last percent of loss."""
    steps = panel.n_series * panel.horizon
    return panel.n_series >= presets.Lookback.many_series and steps >= presets.LeanModel.fewest_steps


def _analog_steps(panel: Panel) -> int:
    """Analogs need many horizons to search, and are no guide where known numbers drive the target."""
    preset, longest = presets.Lookback, int(panel.lengths.max())
    is_driven = any(len(np.unique(column[:1000])) > 20 for column in panel.known.numbers.T)
    if is_driven or panel.n_series >= preset.analog_series or longest < max(12 * panel.horizon, 300):
        return 0
    steps = max(preset.analog_steps, 7 * panel.horizon)
    return min(longest, steps) if steps <= preset.most_analog_steps else 0
