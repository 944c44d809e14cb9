"""From a panel to its forecasters: fit the smoother, fit the kind's parts to its errors, blend, calibrate."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import spaced
from leadtime_models.learners.spec import TrainingSpec
from leadtime_models.learners.time_limit import TimeLimit
from leadtime_models.monitor import Monitor
from leadtime_models.notices import Notice
from leadtime_models.report import Epoch, PartScore, Weights
from leadtime_models.series.arrays import Floats
from leadtime_models.series.blend.calibration import calibrate, keep_mean, smoothing_shape
from leadtime_models.series.blend.forecaster import Forecaster
from leadtime_models.series.blend.totals import Totals
from leadtime_models.series.blend.weights import SMOOTHING, Blend, ByPart, Outcomes, weigh
from leadtime_models.series.features.featurizer import Featurizer
from leadtime_models.series.features.samples import Origins, WindowSampler, fit_featurizer
from leadtime_models.series.panel import Panel, PanelSplit
from leadtime_models.series.parts.part import Part, SmoothingPart
from leadtime_models.series.parts.problem import SeriesKind, SeriesProblem
from leadtime_models.series.quantiles import QuantileGrid

_FEWEST_STEPS = 8
_CELLS_PER_THREAD = 3_000_000  # on less work than this, LightGBM's threads mostly wait for each other


@dataclass(frozen=True)
class SeriesFit:
    served: Forecaster
    held_out: Forecaster  # its weights never saw the validation steps
    weights: Weights
    best_epoch: int
    epochs: list[Epoch]
    parts: list[PartScore] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)


def fit_forecaster(
    panel: Panel, split: PanelSplit, spec: TrainingSpec, kind: SeriesKind, monitor: Monitor, threads: int = 1
) -> SeriesFit:
    time_limit, random = TimeLimit(spec.training.max_seconds), np.random.default_rng(spec.training.seed)
    monitor.stage("smoothing")
    grid, featurizer = QuantileGrid(presets.QUANTILE_GRID), fit_featurizer(panel, split.train_ends)
    early = WindowSampler(panel, featurizer, Origins(np.ones_like(panel.lengths), split.train_ends))
    late = WindowSampler(panel, featurizer, Origins(np.maximum(split.validation_starts, 1), panel.lengths))
    train = early.draw(presets.Sampling.training_cells, random)
    validation = late.draw(presets.Sampling.validation_cells, random)
    if train is None or validation is None or train.n_values < _FEWEST_STEPS:
        return _smoothing_alone(grid, featurizer, monitor)

    threads = min(threads, 1 + train.inputs.steps.size // _CELLS_PER_THREAD)
    problem = SeriesProblem(spec, grid, early, train, validation, monitor, threads, random, time_limit)
    fitted = kind.fit_parts(problem)
    monitor.stage("calibrating")
    targets = range(len(featurizer.profiles))
    parts: dict[str, Part] = {
        SMOOTHING: SmoothingPart(np.stack([_shape(problem, target) for target in targets]))
    }
    parts |= {name: part.held_out for name, part in fitted.items()}
    by_part = {name: part.quantiles(validation.inputs) for name, part in parts.items()}
    blends, totals = zip(*(_blend(problem, by_part, target) for target in targets), strict=True)
    held_out = served = Forecaster(grid, featurizer, parts, list(blends), list(totals))
    if spec.training.refit:
        served = replace(held_out, parts=parts | {name: part.refit() for name, part in fitted.items()})

    scores = _part_scores(held_out.blends, by_part, Outcomes.of(grid, validation)) if len(fitted) > 1 else []
    details: dict[str, Any] = {
        "scales": {name: one.shape for name, one in zip(spec.targets, featurizer.profiles, strict=True)}
    }
    for name, part in fitted.items():
        details |= part.describe(served.parts[name])
    first = next(iter(fitted.values()))
    weights: Weights = ("blend" if scores else "refit") if spec.training.refit else "best_epoch"
    warnings = _warnings(scores) + time_limit.notices()
    return SeriesFit(served, held_out, weights, first.best_epoch, first.epochs, scores, details, warnings)


def _shape(problem: SeriesProblem, target: int) -> Floats:
    own, horizon = problem.train.of_target(target), problem.panel.horizon
    train = problem.train.take(own[spaced(len(own), max(presets.Sampling.validation_cells // horizon, 64))])
    if not train.n_values:
        return np.tile(problem.grid.normal, (horizon, 1))
    return smoothing_shape(Outcomes.of(problem.grid, train))


def _blend(problem: SeriesProblem, by_part: ByPart, target: int) -> tuple[Blend, Totals]:
    prior = Totals.expected_by(problem.featurizer.smoothers[target], problem.grid)
    own, learned_from = problem.validation.of_target(target), problem.train.independent
    by_part = {name: quantiles[own] for name, quantiles in by_part.items()}
    outcomes = Outcomes.of(problem.grid, problem.validation.take(own))
    if not (outcomes.weights.any() and problem.train.weights[problem.train.of_target(target)].any()):
        return Blend.alone(SMOOTHING, by_part), prior
    learners = [name for name in by_part if name != SMOOTHING]
    trust = presets.Blending.most_trust * learned_from / (learned_from + presets.Blending.half_trust)
    blend = weigh(by_part, outcomes, trust) if len(learners) > 1 else Blend.alone(learners[0], by_part)
    cut_off = list(blend.spread_weights) == [SMOOTHING] and problem.featurizer.profiles[target].sparse
    blend = keep_mean(blend, by_part, outcomes) if cut_off else blend
    blend = calibrate(blend, by_part, outcomes, learned_from)
    blend = keep_mean(blend, by_part, outcomes) if cut_off else blend
    return blend, prior.updated(
        outcomes.errors, blend.quantiles(by_part), outcomes.weights > 0, outcomes.independent
    )


def _part_scores(blends: list[Blend], by_part: ByPart, outcomes: Outcomes) -> list[PartScore]:
    return [
        PartScore(
            name=name,
            weight=float(np.mean([blend.median_weights.get(name, 0) for blend in blends])),
            validation_error=outcomes.loss(Blend.alone(name, by_part).quantiles(by_part)),
        )
        for name in by_part
    ]


def _warnings(parts: list[PartScore]) -> list[Notice]:
    if not parts or parts[0].weight <= 0.5:
        return []
    message = (
        f"Seasonal smoothing makes up {parts[0].weight:.0%} of this forecast: on these series, "
        "validation gave too little reason to trust the network and the trees more. "
        "More or longer series would help."
    )
    return [Notice(code="leans_on_baseline", message=message)]


def _smoothing_alone(grid: QuantileGrid, featurizer: Featurizer, monitor: Monitor) -> SeriesFit:
    totals = [Totals.expected_by(smoother, grid) for smoother in featurizer.smoothers]
    part = SmoothingPart(np.tile(grid.normal, (len(totals), featurizer.lookback.horizon, 1)))
    blends = [Blend({SMOOTHING: 1.0}, {SMOOTHING: 1.0})] * len(totals)
    forecaster = Forecaster(grid, featurizer, {SMOOTHING: part}, blends, totals)
    epoch = Epoch(epoch=1, train_loss=None, validation_loss=None)
    monitor.epoch(epoch)
    message = "The series are too short to train on, so this forecast is seasonal smoothing alone."
    scores = [PartScore(name=SMOOTHING, weight=1, validation_error=None)]
    warnings = [Notice(code="leans_on_baseline", message=message)]
    return SeriesFit(forecaster, forecaster, "best_epoch", 1, [epoch], scores, warnings=warnings)
