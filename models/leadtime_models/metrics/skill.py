"""Whether one forecaster's gain on another could be chance.

It is the test of Diebold and Mariano (1995) on losses summed by time, since rows of one time share their
luck. Neighbouring times share theirs too, so the variance comes from the slowest few cosines of the gains,
and the statistic is read from Student's t (Lazarus, Lewis, Stock and Watson 2018).
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from leadtime_models.arrays import Floats
from leadtime_models.presets import SkillTest


@dataclass(frozen=True)
class Measure:
    """The loss that a contest goes by."""

    metric: str  # its name among the metrics
    title: str  # and in a sentence
    squared: bool = False  # ratios are of its root
    signed: bool = False  # it is a negated score of either sign, so it has no ratio


ABSOLUTE_ERROR = Measure("mae", "MAE")


@dataclass(frozen=True)
class Contest:
    """A model's loss beside a rival's, on the same rows."""

    measure: Measure
    own: float
    theirs: float
    gains: Floats  # the rival's loss less the model's, for each time or each equal run of times, in order
    rows: int
    times: int
    span: int = 1  # this many neighbouring times share an error: a horizon, or a target's span
    breadth: float = 1.0  # how many independent errors the rows of one time are worth
    least_gain: float = SkillTest.least_gain

    def reversed(self) -> Contest:
        return replace(self, own=self.theirs, theirs=self.own, gains=-self.gains)

    @property
    def ratio(self) -> float | None:
        if self.measure.signed or math.isnan(self.own) or math.isnan(self.theirs):
            return None
        if not self.theirs > 0:
            return math.inf if self.own > 0 else 1.0
        return math.sqrt(self.own / self.theirs) if self.measure.squared else self.own / self.theirs

    @property
    def is_thin(self) -> bool:
        """Whether a useful gain could well go unproven."""
        return self.rows < SkillTest.ample_rows or self.times < SkillTest.ample_spans * self.span

    @property
    def is_one_occasion(self) -> bool:
        """A day or two of a panel, or one forecast of what errs as one series, cannot show a habit."""
        is_one_forecast = self.times < SkillTest.fewest_spans * self.span
        return self.times < SkillTest.fewest_times or (is_one_forecast and not self._is_broad)

    @property
    def _is_broad(self) -> bool:
        return self.breadth > SkillTest.least_breadth

    @cached_property
    def is_won(self) -> bool:
        """Whether the model is shown to be better."""
        if self.rows < SkillTest.fewest_rows or not self.own < self.theirs:
            return False
        ratio = self.ratio
        if ratio is None:
            return self.times >= SkillTest.ample_spans * self.span and self.p_value < SkillTest.level
        # One lucky turn of a random walk favours a forecast at every step, so steadiness alone is no proof.
        evidence = -math.log(ratio or 1e-300) * max(self.times / self.span, 1) * self.breadth
        if ratio >= 1 - self.least_gain or evidence <= SkillTest.luck:
            return False
        # The test by time is weak where a few errors are huge, or many series have few times.
        is_shared = self._is_broad and ratio < SkillTest.broad_ratio and evidence > SkillTest.broad_evidence
        if ratio < SkillTest.plain_ratio or is_shared:
            return self.times < SkillTest.fewest_times or self.p_value < SkillTest.plain_level
        return self.p_value < SkillTest.level

    @cached_property
    def p_value(self) -> float:
        """The chance of so steady a gain where there is none on average."""
        from scipy.fft import dct  # predictions do without SciPy
        from scipy.special import stdtr

        count = len(self.gains)
        if count < SkillTest.fewest_times or not np.isfinite(self.gains).all() or not self.gains.any():
            return 1.0
        gains = self.gains / abs(self.gains).max()
        cosines, degrees = dct(gains, norm="ortho"), self._degrees_of_freedom(gains)
        spread = math.sqrt(np.mean(cosines[1 : degrees + 1] ** 2))
        return float(stdtr(degrees, -cosines[0] / max(spread, 1e-12)))

    def _degrees_of_freedom(self, gains: Floats) -> int:
        """How many cosines are slower than whatever ties neighbouring times together."""
        centred = gains - gains.mean()
        correlation = max(float(centred[1:] @ centred[:-1] / max(centred @ centred, 1e-300)), 0.0)
        independent_times = len(gains) * (1 - correlation) / (1 + correlation)
        degrees = min(
            SkillTest.cosines * self.times ** (2 / 3), self.times / self.span, independent_times / 3
        )
        return min(max(int(degrees), SkillTest.fewest_cosines), len(gains) - 1)
