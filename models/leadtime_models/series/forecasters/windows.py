"""Windows of a panel, gathered by index when they are needed."""

from __future__ import annotations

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
MOST_RECENT = 48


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
    lengths: Indexes  # [windows]: steps of history, as far as they are read in full
    names: list[str] = field(default_factory=list)  # of the step features, then the summary's

    def error_of(self, values: Floats) -> Floats:
        """From the target's unit to the learners', for [windows, horizon]."""
        return (self.warp.apply(values) - self.smoothed.mean) / self.smoothed.spread

    def value_of(self, errors: Floats) -> Floats:
        """From the learners' unit to the target's, for [windows, horizon, levels]."""
        return self.warp.undo(self.smoothed.mean[..., None] + self.smoothed.spread[..., None] * errors)


def history_rows(panel: Panel, series: Indexes, origins: Indexes, before: int, after: int = 0) -> Indexes:
    """The rows around each origin. A series' first row stands in for the steps before it began."""
    return panel.offsets[series][:, None] + np.maximum(origins[:, None] + np.arange(-before, after), 0)


@dataclass(frozen=True)
class Reader:
    """Turns places in a panel into windows."""

    reach: Reach
    covariates: Covariates
    habits: list[Habits]  # for each target
    smoothers: list[Smoother]

    @property
    def chunk(self) -> int:
        return max(CHUNK_CELLS // (self.reach.near + self.reach.horizon), 1)

    def read(self, panel: Panel, series: Indexes, origins: Indexes, target: int) -> Windows:
        reach, habits = self.reach, self.habits[target]
        targets = panel.history(series, origins, reach.context)
        values = targets[:, -reach.near :, target]
        warp = habits.warp(values)
        warped = warp.apply(targets[..., target])
        rows = history_rows(panel, series, origins, reach.near, reach.horizon)
        known = self.covariates.read_known(panel, series, rows)
        regressors = self.smoothers[target].regressors
        waved = (regressors[:, 0] >= known.shape[2]).any()
        offered = np.concatenate([known, self.covariates.read_slow_waves(panel, rows)], 2) if waved else known
        history = History.of(warped[:, -reach.near :], regressors_of(offered, regressors))
        smoothed = self.smoothers[target].forecast(history)
        features, times = Features(reach, history, smoothed), panel.time_index[rows[:, reach.near :]]

        steps = features.of_target() | features.of_far_season(warped[:, ::-1]) | _of_steps(smoothed)
        summary = features.of_window() | self._of_scale(values, warp, features, target)
        step_blocks, summary_blocks = [np.stack(list(steps.values()), 2)], list(summary.values())
        step_names, summary_names = list(steps), list(summary)
        if known.shape[2]:
            columns = self.covariates.known_names(panel)
            for suffix, block in of_known(reach, known, self.smoothers[target].main_filter).items():
                step_blocks.append(block)
                step_names += [name + suffix for name in columns]
        past = self._past(panel, series, origins, targets)
        if past.shape[2]:
            columns = self.covariates.past.names(panel.past)
            columns += [f"target {number + 1}" for number in range(past.shape[2] - len(columns))]
            for suffix, block in of_past(reach, past).items():
                summary_blocks.append(block)
                summary_names += [name + suffix for name in columns]
        step_blocks.append(panel.calendar.numbers[times[..., None], self.covariates.waves])
        summary_blocks.append(self.covariates.read_static(panel, series))
        codes = [np.full(len(series), target), panel.series_codes[series], panel.static.codes[series]]
        inputs = Inputs(
            steps=squash(np.concatenate(step_blocks, 2, dtype=np.float32)),
            dates=panel.calendar.codes[times[..., None], self.covariates.dates].astype(np.int64),
            summary=squash(np.concatenate(summary_blocks, 1, dtype=np.float32)),
            recent=features.recent(min(features.changes.shape[1], MOST_RECENT)).astype(np.float32),
            codes=np.column_stack(codes),
        )
        step_names += [panel.calendar.number_names[wave] for wave in self.covariates.waves]
        names = [*step_names, *summary_names, *panel.static.number_names]
        return Windows(inputs, warp, smoothed, history.lengths, names)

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


def _of_steps(smoothed: Smoothed) -> Named:
    spread = smoothed.spread
    ahead = np.arange(spread.shape[1], dtype=np.float32) + 0 * spread
    return {
        "step": 2 * ahead / spread.shape[1] - 1,
        "first steps": 2 / (1 + ahead),
        "spread": np.log(spread / spread[:, :1]),
    }
