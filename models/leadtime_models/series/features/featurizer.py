"""Turning places in a panel into windows: scale each, smooth it, then gather its features by their tags."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import or_

import numpy as np

from leadtime_models.arrays import unlocked_property
from leadtime_models.presets import FeatureSettings
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.effects.effects import Effects
from leadtime_models.series.features.analogs import from_long_history
from leadtime_models.series.features.blocks import Block, by_column, each, joined
from leadtime_models.series.features.covariates import Covariates
from leadtime_models.series.features.formulas import (
    Features,
    Named,
    mean_of_cycles,
    median_of_cycles,
    of_known,
    of_past,
)
from leadtime_models.series.features.leaders import Leaders
from leadtime_models.series.features.lookback import Lookback
from leadtime_models.series.features.ranges import Ranges
from leadtime_models.series.features.references import (
    extremes_and_moves,
    medians,
    on_other_scale,
    similar_steps,
)
from leadtime_models.series.features.windows import WindowInputs, Windows, adjusted_history, history_rows
from leadtime_models.series.panel import Panel
from leadtime_models.series.smoothing.context import Context
from leadtime_models.series.smoothing.process import Smoother
from leadtime_models.series.smoothing.regressors import regressors_of
from leadtime_models.series.smoothing.warping import Shape, TargetProfile, level_and_spread

# Smaller pieces fit the processor's cache better, but threads then spend their time passing the GIL.
_CHUNK_CELLS = 400_000  # windows x steps of history that are read at once


@dataclass(frozen=True)
class Featurizer:
    lookback: Lookback
    covariates: Covariates
    profiles: list[TargetProfile]  # for each target
    smoothers: list[Smoother]
    settings: FeatureSettings
    effects: list[Effects | None]  # for each target
    ranges: list[Ranges | None]
    clock_shares: Floats  # [targets, hours of the day]: how much of each moves with the clocks
    leaders: list[Leaders]  # for each target, or empty

    @property
    def chunk(self) -> int:
        width = 1 + (self.covariates.known.width + self.covariates.past.width + len(self.profiles)) // 32
        return max(_CHUNK_CELLS // (width * (self.lookback.near + self.lookback.horizon)), 1)

    def read(
        self, panel: Panel, series: Indexes, origins: Indexes, target: int, leads: Indexes | None = None
    ) -> Windows:
        """With `leads`, the inputs hold only those steps ahead, counted from 0."""
        source = _Source(self, panel, series, origins, target)
        features = source.features
        return Windows(
            partial(self._inputs, source, panel, series, target, leads),
            source.history,
            features.history.seen.sum(1),
            source.adjustment,
            source.warp,
            features.smoothed,
            source.widening(),
        )

    def _inputs(
        self, source: _Source, panel: Panel, series: Indexes, target: int, leads: Indexes | None
    ) -> tuple[WindowInputs, list[str]]:
        horizon, quick = self.lookback.horizon, self.settings.quick_squash
        kept = slice(None) if leads is None else leads
        step_names, steps = _gather(source, self.settings.by_step, kept, quick)
        window_names, summary = _gather(source, self.settings.by_window, slice(None), quick)
        inputs = WindowInputs(
            steps=steps,
            progress=np.broadcast_to((np.arange(horizon, dtype=np.float32) / horizon)[kept], steps.shape[:2]),
            dates=panel.calendar.codes[source.times[:, kept], self.covariates.dates].astype(np.int64),
            summary=summary,
            recent=source.features.recent(self.settings.most_recent, quick),
            codes=np.column_stack(
                [np.full(len(series), target), panel.series_codes[series], panel.static.codes[series]]
            ),
        )
        return inputs, step_names + window_names


class _Source:
    """Some windows of one target, smoothed. Each method gives the features of one tag."""

    def __init__(
        self, featurizer: Featurizer, panel: Panel, series: Indexes, origins: Indexes, target: int
    ) -> None:
        self._panel, self._series, self._origins, self._target = panel, series, origins, target
        self._profiles, self._settings, self._ranges = (
            featurizer.profiles,
            featurizer.settings,
            featurizer.ranges[target],
        )
        self._lookback = lookback = featurizer.lookback
        self._covariates = covariates = featurizer.covariates
        self._smoother = smoother = featurizer.smoothers[target]
        self._profile = profile = featurizer.profiles[target]
        self._targets = panel.history(series, origins, lookback.context)
        self.history = self._targets[..., target]
        self._effects = featurizer.effects[target]
        self._values, self.adjustment = adjusted_history(
            self._effects, panel, series, origins, self.history[:, -lookback.near :]
        )
        self.warp = profile.warp(self._values)

        rows = history_rows(panel, series, origins, lookback.near, lookback.horizon)
        self.times = panel.time_index[rows[:, lookback.near :, None]]
        self._known = offered = covariates.read_known(panel, series, rows)
        self._beyond: Floats | None = None
        if self._ranges is not None:
            offered, self._known, self._beyond = self._ranges.confine(offered, lookback.near)
        if (smoother.regressors[:, 0] >= offered.shape[2]).any():
            offered = np.concatenate([offered, covariates.read_slow_waves(panel, rows)], 2)
        regressors = regressors_of(offered, smoother.regressors, smoother.settings.slow_steps)
        typical = self.warp.apply(np.full((len(series), 1), profile.typical))
        history = Context.of(self.warp.apply(self._values), regressors, typical)
        self._regressors = regressors
        self.features = Features(lookback, history, smoother.forecast(history))
        self._led: Named = {}
        if featurizer.leaders:
            past = covariates.read_past(panel, series, rows[:, : lookback.near], empty=np.nan)
            candidates = np.concatenate([self._targets[:, -lookback.near :], past], 2)
            move = featurizer.leaders[target].move(self.features, candidates, smoother)
            smoothed = replace(self.features.smoothed, mean=self.features.smoothed.mean + move)
            self.features, self._led = Features(lookback, history, smoothed), {"no leaders": -move}

    def _warped(self, ages: Indexes) -> Floats:
        """[windows, ages]: any steps of the context, by how far they lie before the newest."""
        values = self.history[:, -1 - ages]
        if self._effects is not None:
            steps = np.maximum(self._origins[:, None] - 1 - ages, 0)
            rows = self._panel.offsets[self._series, None] + steps
            values = self._effects.read(self._panel, self._series, rows).remove(values)
        return self.warp.apply(values)

    def widening(self) -> Floats | None:
        """For the uncertain size of an event, and for covariates outside their range."""
        smoothed, widening = self.features.smoothed, None
        if self.adjustment is not None:
            added = self.adjustment.uncertainty(self.warp.undo(smoothed.mean)) / self.warp.slope(
                smoothed.mean
            )
            widening = np.sqrt(1 + (added / smoothed.spread) ** 2)
        if self._ranges is not None and self._beyond is not None:
            widening = self._ranges.widening(self._beyond) * (1 if widening is None else widening)
        return widening

    @unlocked_property
    def _references(self) -> tuple[Named, Named]:
        features, lookback, settings = self.features, self._lookback, self._settings
        found = [medians(features, settings), (self._led, {})]
        if steps := lookback.analog_steps:
            others = np.delete(self._targets[:, -steps:], self._target, 2)[..., : settings.analog_targets]
            found.append(from_long_history(features, self._warped(np.arange(steps)[::-1]), others, settings))
        if lookback.thorough:
            shape: Shape = "straight" if self._profile.shape == "rank" else "rank"
            other = replace(self._profile, shape=shape).warp(self._values)
            smoothed = self._smoother.forecast(Context.of(other.apply(self._values), self._regressors))
            found.append(
                on_other_scale(features, smoothed, lambda z: self.warp.apply(other.undo(z)), settings)
            )
            found.append(extremes_and_moves(features))
            if self._known.shape[2]:
                found.append(similar_steps(features, settings))
        distances, spreads = (reduce(or_, named) for named in zip(*found, strict=True))
        return distances, spreads

    def references(self) -> list[Block]:
        """These come first, so that a part can find them."""
        spread = self.features.smoothed.spread
        return each({f"towards {name}": distance / spread for name, distance in self._references[0].items()})

    def spreads(self) -> list[Block]:
        spread = self.features.smoothed.spread
        return each({name: np.log(size / spread + 0.05) for name, size in self._references[1].items()})

    def events(self) -> list[Block]:
        if self.adjustment is None:
            return each({"events": np.zeros_like(self.features.smoothed.spread)})
        unit = (
            0.2
            if self.adjustment.multiplies
            else self.features.noise * self.warp.slope(self.features.smoothed.mean)
        )
        return each({"events": self.adjustment.events / unit})

    def shifts(self) -> list[Block]:
        return [([name], column) for name, column in self.features.of_shifts().items()]

    def far_season(self, typical: Callable[[Floats], Floats], reads_all: bool = False) -> list[Block]:
        return each(self.features.of_far_season(self._warped, typical, reads_all))

    def lags(self) -> list[Block]:
        return each(self.features.of_target())

    def levels(self) -> list[Block]:
        return each(self.features.of_levels())

    def lead(self) -> list[Block]:
        return each(self.features.of_steps())

    def known(self) -> list[Block]:
        if not self._known.shape[2]:
            return []
        by_suffix = of_known(self._lookback, self._known, self._smoother.main_filter)
        return by_column(self._covariates.known_names(self._panel), by_suffix)

    def waves(self) -> list[Block]:
        calendar, waves = self._panel.calendar, self._covariates.waves
        by_wave = calendar.numbers.T[waves].take(self.times[..., 0], 1)
        return [([calendar.number_names[wave] for wave in waves], by_wave.transpose(1, 2, 0))]

    def changes(self) -> list[Block]:
        return [([name], column) for name, column in self.features.of_window().items()]

    def scale(self) -> list[Block]:
        features, profile, stretch = self.features, self._profile, self._lookback.stretch
        level = features.level(stretch)
        noise, named = features.noise * self.warp.slope(level), {}
        if self._lookback.many:  # these change slowly, so in a few series they would merely tell the date
            named["noise"] = np.log(features.noise / self._smoother.usual_noise)
            named["level over noise"] = 0.5 * np.arcsinh(self.warp.undo(level) / noise) - 1
        if profile.sparse:
            sold = np.abs(self._values[:, ::-1]) > 0
            named["size"] = np.log(noise / profile.least_spread)
            named["share above 0"] = 3 * sold.sum(1, keepdims=True) / features.history.lengths[:, None]
            named["recent share above 0"] = 3 * sold[:, :stretch].mean(1, keepdims=True)
            quiet = np.where(sold.any(1), sold.argmax(1), features.history.lengths)
            named["steps at 0"] = np.log1p(quiet[:, None]) - 1
        elif any(other.sparse for other in self._profiles):
            named |= dict.fromkeys(["size", "share above 0", "recent share above 0", "steps at 0"], 0 * level)
        return [([name], column) for name, column in named.items()]

    def past(self) -> list[Block]:
        """Of the last steps of the past-only columns and, where there are several, of every target."""
        panel, series, steps = self._panel, self._series, min(4 * self._lookback.stretch, self._lookback.near)
        past = self._covariates.read_past(panel, series, history_rows(panel, series, self._origins, steps))
        names = self._covariates.past.names(panel.past)
        if len(self._profiles) > 1:
            level, spread, _ = level_and_spread(self._targets[:, -steps:])
            scaled = (self._targets[:, -steps:] - level) / (spread + 1e-6 * np.abs(level) + 1e-30)
            past = np.concatenate([past, np.nan_to_num(scaled)], 2, dtype=np.float32)
            names += [f"target {number + 1}" for number in range(len(self._profiles))]
        return by_column(names, of_past(self._lookback, past)) if names else []

    def static(self) -> list[Block]:
        return [
            (list(self._panel.static.number_names), self._covariates.read_static(self._panel, self._series))
        ]


_BY_TAG: dict[str, Callable[[_Source], list[Block]]] = {
    "lags": _Source.lags,
    "levels": _Source.levels,
    "far_season": partial(_Source.far_season, typical=mean_of_cycles, reads_all=True),
    "usual_far_season": partial(_Source.far_season, typical=median_of_cycles),
    "references": _Source.references,
    "spreads": _Source.spreads,
    "events": _Source.events,
    "shifts": _Source.shifts,
    "lead": _Source.lead,
    "known": _Source.known,
    "waves": _Source.waves,
    "changes": _Source.changes,
    "scale": _Source.scale,
    "past": _Source.past,
    "static": _Source.static,
}
_UNSQUASHED = {"plain_lead": _Source.lead, "plain_waves": _Source.waves}  # small as they are; they come last


def _gather(source: _Source, tags: Sequence[str], kept: slice | Indexes, quick: bool) -> Block:
    blocks = [block for tag in tags if tag not in _UNSQUASHED for block in _BY_TAG[tag](source)]
    squashed = sum(len(names) for names, _ in blocks)
    blocks += [block for tag in tags if tag in _UNSQUASHED for block in _UNSQUASHED[tag](source)]
    return joined(blocks, squashed, kept, quick)
