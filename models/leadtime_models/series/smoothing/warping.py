"""Each window's own scale: straight, log-like for multiplicative data, or squashed for spiky data.

The smoother works on that scale, which makes it a warped Gaussian process (Snelson et al. 2003).
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy.special import ndtr

from leadtime_models import presets
from leadtime_models.presets import WarpSettings
from leadtime_models.series.arrays import Floats, arcsinh, sinh

Shape = Literal["straight", "root", "log", "spiky", "rank"]


@dataclass(frozen=True)
class Warp:
    """z = gain * asinh((y - centre) / width). It keeps order, so quantiles pass through it unchanged.

    Well beyond the window's own values it goes on straight, so that no trend or tail can explode.
    """

    centre: Floats  # [windows, 1]
    width: Floats
    gain: float
    limit: Floats  # of (y - centre) / width

    @classmethod
    def around(cls, history: Floats, centre: Floats, width: Floats, gain: float, headroom: float) -> Warp:
        farthest = np.fmax.reduce(np.abs(history - centre), 1, keepdims=True, initial=0)
        return cls(centre, width, gain, headroom * farthest / width + headroom)

    def apply(self, values: Floats) -> Floats:
        beyond = (values - self.centre) / self.width
        inside = _within(beyond, self.limit)
        beyond -= inside
        beyond /= np.hypot(1, self.limit)
        beyond += arcsinh(inside)
        beyond *= self.gain
        return np.asarray(beyond, np.float32)

    def undo(self, warped: Floats) -> Floats:
        """Takes [windows, steps] or [windows, steps, levels], and keeps its order in memory."""
        ends = (np.arcsinh(self.limit).astype(warped.dtype), np.hypot(1, self.limit).astype(warped.dtype))
        centre, width, bend, slope = (
            # Spelt out for each step, they let NumPy take a whole level in one run.
            part.repeat(warped.shape[1], 1)[..., None] if warped.ndim == 3 else part
            for part in (self.centre, self.width, *ends)
        )
        beyond = warped / self.gain
        inside = _within(beyond, bend)
        beyond -= inside
        beyond *= slope
        values = sinh(inside.astype(np.float64))
        values += beyond
        values *= width
        values += centre
        return values

    def slope(self, warped: Floats) -> Floats:
        """Units of the target for each unit of z."""
        rising = np.exp(_within(warped / self.gain, np.arcsinh(self.limit)))
        return np.asarray(self.width / (2 * self.gain) * (rising + 1 / rising))


def _within(values: Floats, limit: Floats) -> Floats:
    """With arrays for its bounds, `clip` takes twice as long."""
    limit = limit.astype(values.dtype)
    inside = np.minimum(values, limit)
    return np.asarray(np.maximum(inside, -limit, out=inside))


@dataclass(frozen=True)
class RankWarp(Warp):
    """A Gaussian copula (Wilson and Ghahramani 2010): it makes a window's own values about normal.

    So a forecast inherits their skew, their floor and their modes. It bends the plain warp at some knots.
    """

    plain: Floats  # [windows, knots]: the window's quantiles on the plain scale
    ranked: Floats  # [windows, knots]: and on this one
    step: float

    @classmethod
    def bending(cls, warp: Warp, history: Floats, settings: WarpSettings) -> RankWarp:
        scores, ordered = np.array(settings.rank_scores, np.float32), np.sort(warp.apply(history))
        places = ndtr(scores) * np.maximum((~np.isnan(ordered)).sum(1, keepdims=True) - 1, 0)
        below, above = (
            np.take_along_axis(ordered, end(places).astype(int), 1) for end in (np.floor, np.ceil)
        )
        plain = np.nan_to_num(below + (above - below) * (places % 1).astype(np.float32))
        unit = (plain[:, -1:] - plain[:, :1]) / np.ptp(scores)
        ranked = settings.rank_share * unit * scores + (1 - settings.rank_share) * plain
        return cls(warp.centre, warp.width, warp.gain, warp.limit, plain, ranked, settings.rank_step)

    def apply(self, values: Floats) -> Floats:
        return _bend(super().apply(values), self.plain, self.ranked)

    def undo(self, warped: Floats) -> Floats:
        flat = _bend(warped.reshape(len(warped), -1), self.ranked, self.plain)
        return super().undo(flat).reshape(warped.shape)

    def slope(self, warped: Floats) -> Floats:
        """Over a usual deviation either way, since it is 0 across a value that often recurs."""
        rise = self.undo(warped + self.step) - self.undo(warped - self.step)
        return np.asarray(rise / (2 * self.step) + 0.02 * self.width / self.gain)


def _bend(values: Floats, knots: Floats, images: Floats) -> Floats:
    """Each window's piecewise linear map, with a slope of 1 beyond its knots. A tie goes to its middle."""
    bent = values - values.clip(knots[:, :1], knots[:, -1:]) + images[:, :1]
    halves, rises = np.diff(knots).T[..., None] / 2, np.diff(images).T[..., None] / 2
    for start, half, rise in zip(knots.T[..., None], halves, rises, strict=False):
        bent += rise * (1 + ((values - (start + half)) / (half + 1e-6)).clip(-1, 1))
    return np.asarray(bent)


@dataclass(frozen=True)
class TargetProfile:
    """What a target looked like in training."""

    shape: Shape
    typical: float  # stands in for the level of a window with no value at all
    least_spread: float  # the spread of the quieter series
    relative_spread: float  # the usual spread, as a share of the level
    sparse: bool  # often exactly 0
    whole: bool  # only whole numbers
    settings: WarpSettings
    rising: bool = False  # never falls, as a running total

    def warp(self, history: Floats) -> Warp:
        """Takes [windows, steps] with NaN gaps."""
        level, spread, count = level_and_spread(history, self.typical)
        settings, around = self.settings, partial(Warp.around, history, headroom=self.settings.headroom)
        if self.sparse:
            spread = spread + settings.sparse_spread * self.least_spread
        else:
            # A few values say little about the spread, so the usual one makes up for them.
            usual = np.where(level == 0, self.least_spread, self.relative_spread * np.abs(level))
            spread = spread + usual / np.maximum(count, 1) ** 2 * (
                (count < settings.own_spread) | (spread == 0)
            )
        if self.shape == "straight":
            return around(level, settings.straight * spread, settings.straight)
        if self.shape == "rank":
            centre = np.where(count > 0, _median(history, count), level)
            plain = around(centre, settings.rank_tails * spread, settings.rank_tails, headroom=1.0)
            return RankWarp.bending(plain, history, settings)
        if self.shape == "spiky":
            # Medians, or the spikes would set the very scale that is to tame them.
            centre = np.where(count > 0, _median(history, count), level)
            deviation = np.nan_to_num(_median(np.abs(history - centre), count))
            return around(
                centre,
                settings.spiky_deviations * deviation + settings.spiky_spread * spread,
                settings.spiky_gain,
            )
        size = np.abs(level) + spread
        offset = settings.log_offset if self.shape == "log" else settings.root_offset
        return around(-offset * size, settings.log_offset * size, 1.0)

    def snap(self, quantiles: Floats) -> Floats:
        """Where 0 is common, a quantile just beside it would shut it out of the interval."""
        if not self.sparse:
            return quantiles
        if self.whole:
            return quantiles.round() + 0.0
        return np.where(np.abs(quantiles) < self.settings.near_zero * self.least_spread, 0, quantiles)


def level_and_spread(values: Floats, fallback: float = 0.0) -> tuple[Floats, Floats, Floats]:
    """The mean, mean absolute deviation and count of the values along axis 1, which is kept."""
    seen = ~np.isnan(values)
    count = seen.sum(1, keepdims=True)
    divisor = np.maximum(count, 1)
    level = np.where(seen, values, 0).sum(1, keepdims=True, dtype=np.float64) / divisor
    level[count == 0] = fallback
    spread = np.where(seen, np.abs(values - level), 0).sum(1, keepdims=True) / divisor
    return level, spread, count


def profile_of(histories: Floats) -> TargetProfile:
    """Takes a sample of training windows, [windows, steps]; the shape is chosen later."""
    level, spread, _ = level_and_spread(histories)
    values = histories[~np.isnan(histories)]
    varied, changes = spread > 0, np.diff(histories)
    relative = spread[varied] / np.maximum(np.abs(level[varied]), spread[varied])
    return TargetProfile(
        shape="straight",
        typical=float(np.median(values)) if len(values) else 0.0,
        least_spread=float(np.quantile(spread[varied], 0.25)) if varied.any() else 1e-6,
        relative_spread=float(np.median(relative)) if varied.any() else 1e-3,
        sparse=bool(len(values) and np.mean(values == 0) > 0.2),
        whole=bool(np.all(values == np.round(values))),
        settings=WarpSettings(),
        rising=bool((changes > 0).sum(1).max() >= presets.Smoothing.fewest_rises and not (changes < 0).any()),
    )


def _median(values: Floats, count: Floats) -> Floats:
    """The upper one of an even count."""
    return np.take_along_axis(np.sort(values, 1), count // 2, 1).astype(np.float64)
