"""What the learners see of a window: all of it relative to the smoother, and free of units.

Stored models rely on these formulas. To change one, add another under a new tag in `featurizer.py`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leadtime_models.arrays import Numeric, library_of, unlocked_property
from leadtime_models.series.arrays import Floats, Indexes, arcsinh, nan_median, sinh
from leadtime_models.series.features.lookback import Lookback
from leadtime_models.series.smoothing.context import Context
from leadtime_models.series.smoothing.process import Smoothed

Named = dict[str, Floats]


def squash(values: Floats, quick: bool = False) -> Floats:
    """Leaves ordinary values nearly as they are, and tames outliers."""
    squashed: Floats = (arcsinh if quick else np.arcsinh)(0.5 * values)
    squashed *= 2
    return squashed


def unsquash(features: Numeric) -> Numeric:
    library = library_of(features)
    return 2 * (sinh if library is np else library.sinh)(0.5 * features)


@dataclass
class Features:
    """Arrays of history are newest first."""

    lookback: Lookback
    history: Context
    smoothed: Smoothed

    @unlocked_property
    def base(self) -> Floats:
        """The smoother's forecast without the covariates' effect, to compare with the adjusted history."""
        return self.smoothed.mean - self.smoothed.effect

    @unlocked_property
    def noise(self) -> Floats:
        return self.smoothed.spread[:, :1]

    @unlocked_property
    def _by_age(self) -> Floats:
        """[steps, windows + 1], 0 before a series began. With the spare column, NumPy adds ages in order."""
        adjusted = self.smoothed.adjusted
        by_age = np.zeros((adjusted.shape[1], len(adjusted) + 1), adjusted.dtype)
        by_age[:, :-1] = (adjusted * self.history.inside).T
        return by_age

    def level(self, steps: int) -> Floats:
        """[windows, 1]: the mean of the last steps, or of as many as there are."""
        counts = np.minimum(self.history.lengths, steps)
        return np.asarray(self._by_age[:steps].sum(0)[:-1] / counts, np.float32)[:, None]

    @unlocked_property
    def changes(self) -> Floats:
        """Each step's change from a season before, in units of the window's noise."""
        season, adjusted = self.lookback.season, self.smoothed.adjusted
        steps = min(max(3 * season, 12), self.lookback.near - season)
        changes = adjusted[:, :steps] - adjusted[:, season : season + steps]
        return squash(changes * self.history.inside[:, season : season + steps] / self.noise)

    def of_target(self) -> Named:
        """[windows, horizon] each: earlier values and levels, as distances from the smoother's forecast."""
        lookback, base, adjusted = self.lookback, self.base, self.smoothed.adjusted
        level, seen = self.level(lookback.stretch), self.history.seen
        distances = {"last value": adjusted[:, :1] - base, "recent level": level - base}
        distances["slower level"] = self.level(3 * lookback.stretch) - level
        if lookback.many:
            distances["long-run level"] = self.level(lookback.near) - level
        distances["step change"] = base - np.concatenate([adjusted[:, :1], base[:, :-1]], 1)
        for period in lookback.periods or [1]:
            cycles = range(1, min(lookback.near // period, 3) + 1) if period > 1 else (2, 3, 4)
            matches = []
            for cycle in cycles:
                ages = lookback.ages(period, cycle)
                matches.append((adjusted[:, ages] - base) * seen[:, ages])
                distances[f"{cycle * period} steps back"] = matches[-1]
            if len(matches) == 3:
                low, high = np.minimum(*matches[:2]), np.maximum(*matches[:2])
                distances[f"median of {period}-step cycles"] = np.clip(matches[2], low, high)
        distances["covariates' effect"] = self.smoothed.effect
        return {name: distance / self.smoothed.spread for name, distance in distances.items()}

    def of_levels(self) -> Named:
        """[windows, horizon] each: the few of `of_target` that the plain forecasts do not stand in for."""
        level, spread = self.level(self.lookback.near), self.smoothed.spread
        return {
            "long-run level": (level - self.base) / spread,
            "covariates' effect": self.smoothed.effect / spread,
        }

    def of_far_season(
        self, read: Callable[[Indexes], Floats], typical: Callable[[Floats], Floats], reads_all: bool
    ) -> Named:
        """What happened over the same stretch a long season ago. `read` gives steps by age, with their gaps.

        `reads_all` changes only the rounding, which is enough to change a tree's way.
        """
        lookback, spread = self.lookback, self.smoothed.spread
        if not lookback.far_cycles:
            return {}
        cycles, width = np.arange(1, lookback.far_cycles + 1)[:, None], lookback.stretch
        ages = np.stack([lookback.ages(lookback.far_period, cycle) for cycle in cycles[:, 0]])
        origins, now = cycles * lookback.far_period, np.zeros((1, 1), np.int64)
        stretches = [
            (first.clip(0, lookback.context - steps), steps)
            for first, steps in (
                (ages - width // 2, width),
                (ages - 3 * width // 2, 3 * width),
                (now, width),
                (origins, width),
                (origins, 4 * width),
            )
        ]
        needed = np.full(lookback.context, reads_all)
        for first, steps in stretches:
            needed[first[..., None] + np.arange(steps)] = True
        warped, places = read(np.flatnonzero(needed)), np.cumsum(needed) - 1
        seen = ~np.isnan(warped)
        sums, counts = (
            np.cumsum(np.hstack([np.zeros((len(part), 1), np.float32), part]), 1)
            for part in ((warped, seen[:1]) if seen.all() else (np.where(seen, warped, 0), seen))
        )
        with np.errstate(invalid="ignore"):  # a stretch with no value has no mean
            around, month, recent, week_then, month_then = (
                (sums[:, places[first] + steps] - sums[:, places[first]])
                / (counts[:, places[first] + steps] - counts[:, places[first]])
                for first, steps in stretches
            )
        distances = {
            "long season's detail": warped[:, places[ages]] - around,
            "long season's turn": around - week_then,
            "long season's slow turn": month - month_then,
            "long season's level": month - recent,
        }
        return {name: typical(distance) / spread for name, distance in distances.items()}

    def of_window(self) -> Named:
        """[windows, 1] each: how the last steps went, and what kind of series this is."""
        changes, season, history = self.changes, self.lookback.season, self.history
        adjusted, sizes = self.smoothed.adjusted, np.abs(self.changes)
        stretch = self.lookback.stretch
        named = {f"change {age + 1} back": changes[:, age : age + 1] for age in range(3)}
        named["mean change"] = changes[:, :stretch].mean(1, keepdims=True)
        named["slow mean change"] = changes.mean(1, keepdims=True)
        named["last move"] = (adjusted[:, :1] - adjusted[:, 1:2]) / self.noise
        named["unrest"] = np.log(sizes[:, : max(season // 2, 4)].mean(1, keepdims=True) + 0.2)
        named["slow unrest"] = np.log(sizes.mean(1, keepdims=True) + 0.2)
        named["highest"] = (
            0.5 * (adjusted[:, : 2 * stretch].max(1, keepdims=True) - self.level(stretch)) / self.noise
        )
        named["lowest"] = (
            0.5 * (adjusted[:, : 2 * stretch].min(1, keepdims=True) - self.level(stretch)) / self.noise
        )
        named["recent gaps"] = 1 - history.seen[:, :stretch].mean(1, keepdims=True)
        if self.lookback.many:
            named["shortness"] = np.minimum(2 * stretch / history.lengths[:, None], 2)
        return named

    def of_shifts(self) -> Named:
        """[windows, 1] each: the changes of level that were taken out of the history, the newer the more."""
        shifts, ages = (
            self.smoothed.shifts / self.noise,
            np.arange(self.lookback.near, dtype=np.float32)[:, None],
        )
        fading, slowly = np.exp(-ages / self.lookback.horizon), np.exp(-ages / self.lookback.near)
        return {
            "new shifts": shifts @ fading / 4,
            "shifts": shifts @ slowly / 4,
            "shifting": np.log1p(np.abs(shifts) @ slowly / 4),
        }

    def of_steps(self) -> Named:
        """[windows, horizon] each: how far ahead a step is."""
        spread = self.smoothed.spread
        ahead = np.broadcast_to(np.arange(spread.shape[1], dtype=np.float32), spread.shape)
        return {
            "step": 2 * ahead / spread.shape[1] - 1,
            "first steps": 2 / (1 + ahead),
            "spread": np.log(spread / self.noise),
        }

    def recent(self, most: int, quick: bool) -> Floats:
        """[windows, steps, 2], oldest first: the history about its level, and its changes."""
        steps = min(self.changes.shape[1], most)
        about = (self.smoothed.adjusted[:, :steps] - self.level(self.lookback.stretch)) * self.history.seen[
            :, :steps
        ]
        about /= np.abs(about).mean(1, keepdims=True) + self.noise
        return np.stack([squash(about, quick), self.changes[:, :steps]], 2, dtype=np.float32)[:, ::-1]


def median_of_cycles(values: Floats) -> Floats:
    """A shock in one of them does not come back."""
    medians = nan_median(values.swapaxes(1, 2))
    medians[np.isnan(medians)] = 0
    return medians


def mean_of_cycles(values: Floats) -> Floats:
    seen = ~np.isnan(values)
    return np.asarray(np.where(seen, values, 0).sum(1) / np.maximum(seen.sum(1), 1))


def of_known(lookback: Lookback, known: Floats, main_filter: Floats) -> dict[str, Floats]:
    """[windows, horizon, columns] each. A step sees no later one, so a shorter horizon changes nothing."""
    near, span = lookback.near, max(lookback.season // 4, 3)
    sums = np.cumsum(known[:, near - span - 1 : -1], 1)
    named = {"": known[:, near:], " a step before": known[:, near - 1 : -1]}
    named[" lately"] = (sums[:, span:] - sums[:, :-span]) / span
    for period in lookback.periods:
        named[f" change over {period} steps"] = (
            known[:, near:] - known[:, near - 1 - lookback.ages(period, 1)]
        )
    # The smoother carries a column's past effect forward, as it would carry the column itself.
    expected = np.ascontiguousarray(main_filter[::-1].T) @ known[:, :near]
    return named | {
        " surprise": known[:, near:] - expected - (1 - main_filter.sum(0))[:, None] * known[:, near - 1, None]
    }


def of_past(lookback: Lookback, past: Floats) -> dict[str, Floats]:
    """[windows, columns] each, from [windows, steps, columns], oldest first."""
    recent = past[:, -lookback.stretch :].mean(1)
    return {
        " last": past[:, -1] - recent,
        " change": past[:, -1] - past[:, -1 - lookback.season],
        " move": past[:, -1] - past[:, -2],
        " level": recent - past.mean(1),
    }
