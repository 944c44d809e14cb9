"""Steps that are certain to be 0: a place in the season that always is, and a series that has stopped."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import Flags
from leadtime_models.series.arrays import Floats
from leadtime_models.series.smoothing.warping import level_and_spread


@dataclass(frozen=True)
class ZeroRules:
    """A rule holds where chance would hardly give so many zeros to a series that sells as this one does."""

    season: int  # 0 where the rule proved wrong in training
    cycles: int  # of the season that must all have had a 0 there
    stopped: int  # the fewest steps at 0 that make a stop; 0 where the rule proved wrong
    year: int  # in steps; 0 if there is none
    chance: float

    @classmethod
    def fit(cls, histories: Floats, actual: Floats, seasons: Sequence[int], year: int) -> ZeroRules:
        """From training windows [windows, steps] and what followed them."""
        preset, horizon = presets.Zeros, actual.shape[1]
        stopped = max(
            horizon,
            preset.fewest_steps,
            year // 2 if year < 100 else 0,
            min(8 * seasons[0], 336) * (seasons[0] != year),
        )
        seasonal = cls(seasons[0] * (seasons[0] > 1), preset.cycles, 0, year, preset.chance)
        stops = replace(seasonal, season=0, stopped=stopped)
        sizes = level_and_spread(np.where(histories != 0, np.abs(histories), np.nan))[0]

        def holds(rules: ZeroRules) -> bool:
            cells = rules.certain(histories, horizon) & ~np.isnan(actual) & (sizes > 0)
            return bool(
                (np.abs(actual) / np.where(sizes > 0, sizes, 1))[cells].sum()
                <= preset.most_missed * cells.sum()
            )

        return replace(seasonal, season=seasonal.season * holds(seasonal), stopped=stopped * holds(stops))

    def certain(self, histories: Floats, horizon: int) -> Flags:
        """[windows, horizon], from [windows, steps], oldest first."""
        certain = np.zeros((len(histories), horizon), bool)
        _, sold = _zero_and_sold(histories[:, -max(self.cycles * self.season, self.stopped, 1) :])
        # Few windows have been without a sale for long enough, and only those are looked into.
        if self.season and sold.shape[1] >= (steps := self.cycles * self.season):
            by_place = sold[:, :steps].reshape(len(sold), self.cycles, self.season)
            if len(rows := np.flatnonzero(~np.all(by_place.any(1), 1))):
                ages = self.season - 1 - np.arange(horizon) % self.season
                certain[rows] = self._seasonal(*_zero_and_sold(histories[rows]))[:, ages]
        if self.stopped and len(rows := np.flatnonzero(~sold[:, : self.stopped].any(1))):
            certain[rows] |= self._stopped(*_zero_and_sold(histories[rows]))[:, None]
        return certain

    def _seasonal(self, zero: Flags, sold: Flags) -> Flags:
        cycles = min(zero.shape[1] // self.season, 4 * self.cycles)
        zero, sold = (
            part[:, : cycles * self.season].reshape(len(part), cycles, self.season) for part in (zero, sold)
        )
        run = (zero & ~np.logical_or.accumulate(sold, 1)).sum(1)
        always = run >= self.cycles
        rate = (sold.sum(1) * ~always).sum(1) / (((sold | zero).sum(1) * ~always).sum(1) + 1)
        # Neighbouring places that are always 0, as a night's hours are, bear each other out.
        company = 1 + np.roll(always, 1, 1).astype(int) + np.roll(always, -1, 1)
        return np.asarray(always & ((1 - rate[:, None]) ** (run * company) < self.chance))

    def _stopped(self, zero: Flags, sold: Flags) -> Flags:
        quiet = ~np.logical_or.accumulate(sold, 1)
        run, life = (zero & quiet).sum(1), np.logical_or.accumulate(sold[:, ::-1], 1)[:, ::-1] & ~quiet
        rate = sold.sum(1) / ((life & (sold | zero)).sum(1) + 1)
        never_sold = quiet[:, -1] & (run >= max(self.year, self.stopped) // (1 + (self.year > 100)))
        stopped = (run >= self.stopped) & ((1 - rate) ** run < self.chance) & (sold.sum(1) >= self.cycles)
        if 0 < self.year < zero.shape[1]:  # an item for one season was quiet at this time last year too
            before = quiet[:, : -self.year]
            stopped &= (run >= self.year) | (
                2 * (sold[:, self.year :] & before).sum(1)
                >= rate * ((sold | zero)[:, self.year :] & before).sum(1)
            )
        return np.asarray(stopped | never_sold)


def _zero_and_sold(histories: Floats) -> tuple[Flags, Flags]:
    """Newest first. A gap is neither."""
    return (histories == 0)[:, ::-1], (np.abs(histories) > 0)[:, ::-1]
