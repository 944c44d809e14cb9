"""Windows of a panel, gathered by index when they are needed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields

import numpy as np

from leadtime_models.arrays import Integers
from leadtime_models.series.forecasters.covariates import Covariates
from leadtime_models.series.forecasters.features import Features, Named, of_known, of_past, squash
from leadtime_models.series.forecasters.protocol import Floats, Indexes
from leadtime_models.series.forecasters.reach import Reach
from leadtime_models.series.forecasters.regressors import regressors_of
from leadtime_models.series.forecasters.smoothing import History, Smoothed, Smoother
from leadtime_models.series.forecasters.warping import Habits, Warp, level_and_spread
from leadtime_models.series.panel import Panel

CHUNK_CELLS = 100_000  # windows x steps of history that are read at once


@dataclass(frozen=True)
class Inputs:
    """What every kind of learner is given. Each predicts the baseline's error, in units of its spread."""

    steps: Floats  # [windows, horizon, features]
    dates: Indexes  # [windows, horizon, calendar categories]
    summary: Floats  # [windows, features]
    recent: Floats  # [windows, steps, channels], oldest first
    codes: Indexes  # [windows, categories]: the target, the series, then static ones; 0 is unknown

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, windows: Integers | slice) -> Inputs:
        return Inputs(*(getattr(self, part.name)[windows] for part in fields(self)))

    @classmethod
    def join(cls, pieces: list[Inputs]) -> Inputs:
        return cls(*(np.concatenate([getattr(piece, part.name) for piece in pieces]) for part in fields(cls)))


@dataclass(frozen=True)
class Windows:
    inputs: Inputs
    warp: Warp
    smoothed: Smoothed
    counts: Indexes  # [windows]: values in the history, as far as it is read in full
    names: list[str]  # of the step features, then the summary's

    def error_of(self, values: Floats) -> Floats:
        """From the target's unit to the learners', for [windows, horizon]."""
        return np.asarray((self.warp.apply(values) - self.smoothed.mean) / self.smoothed.spread)

    def value_of(self, errors: Floats) -> Floats:
        """From the learners' unit to the target's, for [windows, horizon, levels]."""
        return self.warp.undo(self.smoothed.mean[..., None] + self.smoothed.spread[..., None] * errors)


def history_rows(panel: Panel, series: Indexes, origins: Indexes, before: int, after: int = 0) -> Indexes:
    """The rows around each origin. A series' first row stands in for the steps before it began."""
    steps = np.maximum(origins[:, None] + np.arange(-before, after), 0)
    return np.asarray(panel.offsets[series][:, None] + steps)


@dataclass
class _Gathered:
    """Features side by side along the last axis, with their names."""

    blocks: list[Floats] = field(default_factory=list)
    names: list[str] = field(default_factory=list)

    def add_each(self, named: Named) -> None:
        self.blocks += [feature[..., None] for feature in named.values()]
        self.names += named

    def add_blocks(self, columns: Sequence[str], by_suffix: Named) -> None:
        self.blocks += by_suffix.values()
        self.names += [column + suffix for suffix in by_suffix for column in columns]

    def array(self) -> Floats:
        return squash(np.concatenate(self.blocks, -1, dtype=np.float32))


@dataclass(frozen=True)
class Reader:
    """Turns places in a panel into windows."""

    reach: Reach
    covariates: Covariates
    habits: list[Habits]  # for each target
    smoothers: list[Smoother]

    @property
    def chunk(self) -> int:
        width = 1 + (self.covariates.known.width + self.covariates.past.width + len(self.habits)) // 32
        return max(CHUNK_CELLS // (width * (self.reach.near + self.reach.horizon)), 1)

    def read(self, panel: Panel, series: Indexes, origins: Indexes, target: int) -> Windows:
        reach, covariates, smoother = self.reach, self.covariates, self.smoothers[target]
        targets = panel.history(series, origins, reach.context)
        values = targets[:, -reach.near :, target]
        warp = self.habits[target].warp(values)
        warped = warp.apply(targets[..., target])
        rows = history_rows(panel, series, origins, reach.near, reach.horizon)
        known = offered = covariates.read_known(panel, series, rows)
        if (smoother.regressors[:, 0] >= known.shape[2]).any():
            offered = np.concatenate([known, covariates.read_slow_waves(panel, rows)], 2)
        typical = warp.apply(np.full((len(series), 1), self.habits[target].typical))
        history = History.of(warped[:, -reach.near :], regressors_of(offered, smoother.regressors), typical)
        features = Features(reach, history, smoother.forecast(history))
        times = panel.time_index[rows[:, reach.near :, None]]

        steps, summary = _Gathered(), _Gathered()
        steps.add_each(features.of_target() | features.of_far_season(warped[:, ::-1]) | features.of_steps())
        if known.shape[2]:
            steps.add_blocks(covariates.known_names(panel), of_known(reach, known, smoother.main_filter))
        waves = [panel.calendar.number_names[wave] for wave in covariates.waves]
        steps.add_blocks(waves, {"": panel.calendar.numbers[times, covariates.waves]})
        of_window = features.of_window() | self._of_scale(values, warp, features, target)
        summary.add_each({name: column[:, 0] for name, column in of_window.items()})
        if (past := self._past(panel, series, origins, targets)).shape[2]:
            others = [f"target {number + 1}" for number in range(past.shape[2] - covariates.past.width)]
            summary.add_blocks(covariates.past.names(panel.past) + others, of_past(reach, past))
        summary.add_blocks(panel.static.number_names, {"": covariates.read_static(panel, series)})

        codes = [np.full(len(series), target), panel.series_codes[series], panel.static.codes[series]]
        dates = panel.calendar.codes[times, covariates.dates].astype(np.int64)
        inputs = Inputs(steps.array(), dates, summary.array(), features.recent(), np.column_stack(codes))
        return Windows(inputs, warp, features.smoothed, history.seen.sum(1), steps.names + summary.names)

    def _past(self, panel: Panel, series: Indexes, origins: Indexes, targets: Floats) -> Floats:
        """The last steps of the past-only columns and, where there are several, of every target."""
        steps = min(4 * self.reach.stretch, self.reach.near)
        past = self.covariates.read_past(panel, series, history_rows(panel, series, origins, steps))
        if targets.shape[2] == 1:
            return past
        level, spread, _ = level_and_spread(targets[:, -steps:])
        scaled = (targets[:, -steps:] - level) / (spread + 1e-6 * np.abs(level) + 1e-30)
        return np.concatenate([past, np.nan_to_num(scaled)], 2, dtype=np.float32)

    def _of_scale(self, values: Floats, warp: Warp, features: Features, target: int) -> Named:
        habits, stretch = self.habits[target], self.reach.stretch
        level = features.level(stretch)
        noise = features.noise * warp.slope(level)
        named = {
            "noise": np.log(features.noise / self.smoothers[target].usual_noise),
            "level over noise": 0.5 * np.arcsinh(warp.undo(level) / noise) - 1,
        }
        if not self.reach.many:
            named = {}  # these change slowly, so in a few series they would merely tell the date
        if habits.sparse:
            sold = np.abs(values[:, ::-1]) > 0
            named["size"] = np.log(noise / habits.least_spread)
            named["share above 0"] = 3 * sold.sum(1, keepdims=True) / features.history.lengths[:, None]
            named["recent share above 0"] = 3 * sold[:, :stretch].mean(1, keepdims=True)
            quiet = np.where(sold.any(1), sold.argmax(1), features.history.lengths)
            named["steps at 0"] = np.log1p(quiet[:, None]) - 1
        elif any(other.sparse for other in self.habits):
            named |= dict.fromkeys(["size", "share above 0", "recent share above 0", "steps at 0"], 0 * level)
        return named
