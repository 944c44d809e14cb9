"""From a panel to its forecasters: fit the smoother, fit the kind's parts to its errors, blend, calibrate."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from leadtime_models import presets
from leadtime_models.learners.spec import TrainingSpec
from leadtime_models.learners.time_limit import TimeLimit
from leadtime_models.monitor import Monitor
from leadtime_models.notices import Notice
from leadtime_models.report import Epoch, PartScore, Weights
from leadtime_models.series.blend.choosing import BASELINES, choose_blends, error_shape
from leadtime_models.series.blend.describing import (
    event_sizes,
    holiday_warnings,
    leaning_warnings,
    part_scores,
)
from leadtime_models.series.blend.forecaster import Forecaster
from leadtime_models.series.blend.slow_sellers import with_fair_means
from leadtime_models.series.blend.totals import Totals
from leadtime_models.series.blend.weights import SMOOTHING, Blend, Outcomes
from leadtime_models.series.features.featurizer import Featurizer
from leadtime_models.series.features.fitting import fit_featurizer, fit_zero_rules
from leadtime_models.series.features.samples import Origins, WindowSampler
from leadtime_models.series.features.zeros import ZeroRules
from leadtime_models.series.panel import Panel, PanelSplit
from leadtime_models.series.parts.part import Part, ReferencePart, SmoothingPart
from leadtime_models.series.parts.problem import SeriesKind, SeriesProblem
from leadtime_models.series.quantiles import QuantileGrid

_FEWEST_STEPS = 8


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
    grid, featurizer = QuantileGrid(presets.QUANTILE_GRID), fit_featurizer(panel, split.train_ends, threads)
    early = WindowSampler(panel, featurizer, Origins(np.ones_like(panel.lengths), split.train_ends), threads)
    late = WindowSampler(
        panel, featurizer, Origins(np.maximum(split.validation_starts, 1), panel.lengths), threads
    )
    train = early.draw(presets.Sampling.training_cells, random)
    validation = late.draw(presets.Sampling.validation_cells, random, whole=True)
    zeros = fit_zero_rules(panel, split.train_ends, featurizer.lookback)
    if train is None or validation is None or train.n_values < _FEWEST_STEPS:
        return _smoothing_alone(grid, featurizer, zeros, monitor)

    is_thinned = train.errors.shape[1] < panel.horizon
    stopping = (is_thinned and late.draw(presets.Sampling.validation_cells, random)) or validation
    whole = (is_thinned and early.draw(presets.Sampling.validation_cells, random, whole=True)) or train
    problem = SeriesProblem(spec, grid, early, train, stopping, monitor, threads, random, time_limit)
    fitted = kind.fit_parts(problem)
    monitor.stage("calibrating")
    targets = range(len(featurizer.profiles))
    parts: dict[str, Part] = {
        SMOOTHING: SmoothingPart(np.stack([error_shape(problem, whole, target) for target in targets]))
    }
    parts |= {name: part.held_out for name, part in fitted.items()}
    if len(fitted) > 1:
        parts |= {name: ReferencePart(train.names.index(feature)) for name, feature in BASELINES.items()}
    by_part = {name: part.quantiles(validation.inputs) for name, part in parts.items()}
    blends, totals = zip(*choose_blends(problem, validation, by_part), strict=True)
    used = {name for blend in blends for name in blend.median_weights | blend.spread_weights}
    by_part = {name: own for name, own in by_part.items() if name in used or name not in BASELINES}
    parts = {name: part for name, part in parts.items() if name in used}
    held_out = Forecaster(grid, featurizer, parts, list(blends), list(totals), zeros)
    held_out = served = with_fair_means(held_out, panel, split.train_ends)
    if spec.training.refit:
        parts = parts | problem.refitted({name: part for name, part in fitted.items() if name in used})
        zeros = fit_zero_rules(panel, panel.lengths, featurizer.lookback)
        served = replace(held_out, featurizer=problem.final_featurizer, parts=parts, zeros=zeros)
        served = with_fair_means(served, panel, panel.lengths)

    scores = part_scores(held_out.blends, by_part, Outcomes.of(grid, validation)) if len(fitted) > 1 else []
    details: dict[str, Any] = {
        "scales": {name: one.shape for name, one in zip(spec.targets, featurizer.profiles, strict=True)}
    }
    for name, part in fitted.items():
        details |= part.describe(served.parts.get(name, part.held_out))
    details["events"] = {
        name: event_sizes(own) for name, own in zip(spec.targets, served.featurizer.effects, strict=True)
    }
    if featurizer.leaders:
        columns = [*spec.targets, *featurizer.covariates.past.names(panel.past)]
        details["leaders"] = {
            name: own.lags_by_name(columns)
            for name, own in zip(spec.targets, featurizer.leaders, strict=True)
        }
    first = next(iter(fitted.values()))
    weights: Weights = ("blend" if scores else "refit") if spec.training.refit else "best_epoch"
    warnings = leaning_warnings(scores, panel) + holiday_warnings(panel) + time_limit.notices()
    return SeriesFit(served, held_out, weights, first.best_epoch, first.epochs, scores, details, warnings)


def _smoothing_alone(
    grid: QuantileGrid, featurizer: Featurizer, zeros: list[ZeroRules | None], monitor: Monitor
) -> SeriesFit:
    totals = [Totals.expected_by(smoother, grid) for smoother in featurizer.smoothers]
    part = SmoothingPart(np.tile(grid.normal, (len(totals), featurizer.lookback.horizon, 1)))
    blends = [Blend({SMOOTHING: 1.0}, {SMOOTHING: 1.0})] * len(totals)
    forecaster = Forecaster(grid, featurizer, {SMOOTHING: part}, blends, totals, zeros)
    epoch = Epoch(epoch=1, train_loss=None, validation_loss=None)
    monitor.epoch(epoch)
    message = "The series are too short to train on, so this forecast is seasonal smoothing alone."
    scores = [PartScore(name=SMOOTHING, weight=1, validation_error=None)]
    warnings = [Notice(code="leans_on_baseline", message=message)]
    return SeriesFit(forecaster, forecaster, "best_epoch", 1, [epoch], scores, warnings=warnings)
