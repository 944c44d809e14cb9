"""Choosing the parts that are served, and each target's blend of them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import spaced
from leadtime_models.series.arrays import Floats
from leadtime_models.series.blend.calibration import calibrate, keep_mean, smoothing_shape
from leadtime_models.series.blend.totals import Totals
from leadtime_models.series.blend.weights import COMBINATION, SMOOTHING, Blend, ByPart, Outcomes, weigh
from leadtime_models.series.features.samples import WindowSample
from leadtime_models.series.parts.problem import SeriesProblem

BASELINES = {
    "naive": "towards last value",
    "seasonal_naive": "towards last season",
    "median": "towards median",
}


def error_shape(problem: SeriesProblem, whole: WindowSample, target: int) -> Floats:
    train, horizon = _some(whole, target), problem.panel.horizon
    if not train.n_values or train.errors.shape[1] < horizon:
        return np.tile(problem.grid.normal, (horizon, 1))
    return smoothing_shape(Outcomes.of(problem.grid, train))


def _some(sample: WindowSample, target: int) -> WindowSample:
    own, count = (
        sample.of_target(target),
        max(presets.Sampling.validation_cells // sample.errors.shape[1], 64),
    )
    return sample.take(own[spaced(len(own), count)])


def choose_blends(
    problem: SeriesProblem, validation: WindowSample, by_part: ByPart
) -> list[tuple[Blend, Totals]]:
    """For each target. Among many series, where a part costs much, it is dropped unless it shows a gain."""
    targets = [_Target(problem, validation, by_part, place) for place in range(len(problem.spec.targets))]
    names = [name for name in by_part if name != SMOOTHING]
    if len(names) == 1:
        return [target.calibrated(Blend.alone(names[0], target.by_part)) for target in targets]

    def weighed(names: list[str]) -> tuple[float, list[Blend]]:
        blends = [target.weighed(names) for target in targets]
        return sum(map(_Target.loss, targets, blends)), blends

    loss, blends = weighed(names)
    if problem.panel.n_series >= presets.Lookback.many_series:
        for part in reversed([name for name in names if name not in BASELINES]):
            fewer = [name for name in names if name != part]
            without, simpler = weighed(fewer)
            if without <= loss * (1 + presets.Blending.least_gain):
                names, blends = fewer, simpler
    return list(map(_Target.calibrated, targets, blends))


def _trust(problem: SeriesProblem, names: list[str]) -> tuple[dict[str, float], float]:
    """Each part's share before any validation, and the network's share of the bands.

    The network and the trees get more, the more they had to learn from.
    """
    preset, windows = presets.Blending, problem.separate_windows
    most = preset.most_trust if problem.panel.n_series < preset.panel_series else preset.panel_trust
    earned = 1 / (1 + (preset.half_trust / windows) ** 2)
    trust = preset.least_trust + (most - preset.least_trust) * earned
    trees = preset.least_trees + (preset.most_trees - preset.least_trees) * earned
    learners = {
        name: share for name, share in {"network": 1 - trees, "trees": trees}.items() if name in names
    }
    shares = {name: trust * share / sum(learners.values()) for name, share in learners.items()}
    if COMBINATION in names:
        shares[COMBINATION] = preset.combined * (1 - trust)
    return shares, most / (1 + preset.half_spread_trust / windows)


class _Target:
    """One target's validation windows."""

    def __init__(self, problem: SeriesProblem, validation: WindowSample, by_part: ByPart, place: int) -> None:
        own, train = validation.of_target(place), problem.train
        self._problem, self._place, self._outcomes = (
            problem,
            place,
            Outcomes.of(problem.grid, validation.take(own)),
        )
        self.by_part = {name: quantiles[own] for name, quantiles in by_part.items()}
        self._has_values = self._outcomes.weights.any() and train.weights[train.of_target(place)].any()

    def weighed(self, names: list[str]) -> Blend:
        if not self._has_values:
            return Blend.alone(SMOOTHING, self.by_part)
        preset, parts = presets.Blending, {name: self.by_part[name] for name in [SMOOTHING, *names]}
        blend = weigh(parts, self._outcomes, *_trust(self._problem, names))
        # No prior may keep a blend that a baseline clearly beats.
        rival = min((replace(blend, median_weights={name: 1.0}) for name in BASELINES), key=self.loss)
        windows = max(self._outcomes.independent, 1)
        margin = 1.02 + preset.baseline_margin / np.sqrt(windows) + preset.few_windows_margin / windows
        return rival if self.loss(blend) > margin * self.loss(rival) else blend

    def loss(self, blend: Blend) -> float:
        return self._outcomes.loss(blend.quantiles(self.by_part)) if self._has_values else 0.0

    def calibrated(self, blend: Blend) -> tuple[Blend, Totals]:
        problem, parts, outcomes = self._problem, self.by_part, self._outcomes
        prior = Totals.expected_by(problem.featurizer.smoothers[self._place], problem.grid)
        if not self._has_values:
            return Blend.alone(SMOOTHING, parts), prior
        if (longest := int(problem.sampler.stretch.counts.max())) < problem.panel.horizon:
            blend = replace(blend, learned_steps=longest)
        cut_off = (
            list(blend.spread_weights) == [SMOOTHING] and problem.featurizer.profiles[self._place].sparse
        )
        blend = keep_mean(blend, parts, outcomes) if cut_off else blend
        blend = calibrate(blend, parts, outcomes, problem.train.independent)
        blend = keep_mean(blend, parts, outcomes) if cut_off else blend
        return blend, prior.updated(
            outcomes.errors, blend.quantiles(parts), outcomes.weights > 0, outcomes.independent
        )
