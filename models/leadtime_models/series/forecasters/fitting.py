"""From a panel to its forecasters: fit the baseline, train learners on its errors, blend and calibrate."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from leadtime_models.arrays import spaced
from leadtime_models.monitor import Monitor
from leadtime_models.notices import Notice
from leadtime_models.report import Epoch, Part
from leadtime_models.series.forecasters.blending import (
    Blend,
    Opinions,
    Outcomes,
    calibrate,
    keep_mean,
    shape_baseline,
    weigh,
)
from leadtime_models.series.forecasters.examples import Examples, Source, Stretch, fit_reader
from leadtime_models.series.forecasters.learners import Learners
from leadtime_models.series.forecasters.learning import learn
from leadtime_models.series.forecasters.lesson import TRAINING_CELLS, VALIDATION_CELLS, Lesson
from leadtime_models.series.forecasters.linear_learning import coefficients_of
from leadtime_models.series.forecasters.model import BlendedForecaster
from leadtime_models.series.forecasters.points import Line
from leadtime_models.series.forecasters.protocol import Fitted
from leadtime_models.series.forecasters.totals import Totals
from leadtime_models.series.forecasters.windows import Reader
from leadtime_models.series.panel import Panel, Split
from leadtime_models.spec import Spec
from leadtime_models.training.time_limit import TimeLimit

FEWEST_STEPS = 8
CELLS_PER_THREAD = 3_000_000  # on less work than this, LightGBM's threads mostly wait for each other
HALF_TRUST = 100  # separate training windows, at which the learners are trusted half as much as they can be


def fit(panel: Panel, split: Split, spec: Spec, monitor: Monitor, threads: int | None = None) -> Fitted:
    time_limit, random = TimeLimit(spec.training.max_seconds), np.random.default_rng(spec.training.seed)
    monitor.stage("smoothing")
    reader = fit_reader(panel, split.train_ends)
    early = Source(panel, reader, Stretch(np.ones_like(panel.lengths), split.train_ends))
    late = Source(panel, reader, Stretch(np.maximum(split.validation_starts, 1), panel.lengths))
    train, validation = early.draw(TRAINING_CELLS, random), late.draw(VALIDATION_CELLS, random)
    if train is None or validation is None or np.count_nonzero(train.weights) < FEWEST_STEPS:
        return _baseline_alone(reader, monitor)
    threads = min(threads or 1, 1 + train.inputs.steps.size // CELLS_PER_THREAD)
    lesson = Lesson(spec, early, train, validation, monitor, threads, random, time_limit)
    learned = learn(lesson)

    monitor.stage("calibrating")
    opinions = learned.held_out.opinions(validation.inputs)
    blends, totals = zip(
        *(_settle(lesson, opinions, target) for target in range(len(reader.habits))), strict=True
    )
    held_out = BlendedForecaster(reader, learned.held_out, list(blends), list(totals))
    served = replace(held_out, learners=learned.refit()) if spec.training.refit else held_out
    parts = _parts(held_out.blends, opinions, validation)
    return Fitted(
        served=served,
        held_out=held_out,
        weights=("blend" if parts else "refit") if spec.training.refit else "best_epoch",
        best_epoch=learned.best_epoch,
        validation_loss=learned.epochs[learned.best_epoch - 1].validation_loss,
        n_parameters=served.learners.n_parameters,
        epochs=learned.epochs,
        parts=parts,
        details=_details(lesson, served.learners),
        warnings=_warnings(parts) + time_limit.notices(),
    )


def _outcomes(examples: Examples) -> Outcomes:
    return Outcomes(examples.errors, examples.weights, examples.floors, examples.independent)


def _settle(lesson: Lesson, opinions: Opinions, target: int) -> tuple[Blend, Totals]:
    """One target's blend and totals."""
    prior, own = Totals.expected_by(lesson.reader.smoothers[target]), lesson.train.of_target(target)
    train = lesson.train.take(own[spaced(len(own), max(VALIDATION_CELLS // lesson.panel.horizon, 64))])
    own = lesson.validation.of_target(target)
    opinions, outcomes = opinions.take(own), _outcomes(lesson.validation.take(own))
    if not (outcomes.weights.any() and train.weights.any()):
        return Blend.normal(lesson.panel.horizon), prior
    blend = shape_baseline(_outcomes(train))
    if opinions.knots is None:
        blend = replace(blend, points=1.0)
    elif opinions.points is None:
        blend = replace(blend, network=1.0, network_shape=1.0)
    else:
        blend = weigh(blend, opinions, outcomes, 0.9 * train.independent / (train.independent + HALF_TRUST))
    cut_off = opinions.knots is None and lesson.reader.habits[target].sparse
    blend = keep_mean(blend, opinions, outcomes) if cut_off else blend
    blend = calibrate(blend, opinions, outcomes, train.independent)
    blend = keep_mean(blend, opinions, outcomes) if cut_off else blend
    knots, seen = blend.knots(opinions), outcomes.weights > 0
    return blend, prior.updated(outcomes.errors, knots, seen, outcomes.independent)


def _parts(blends: list[Blend], opinions: Opinions, validation: Examples) -> list[Part]:
    """Of a blend; a kind with one learner has none."""
    if opinions.knots is None or opinions.points is None:
        return []
    network, trees = np.mean([(blend.network, blend.points) for blend in blends], 0)
    baseline = np.mean([blend.baseline for blend in blends], 0)
    alone = {
        "smoothing": (max(1 - network - trees, 0), Blend(baseline)),
        "network": (network, Blend(baseline, network=1, network_shape=1)),
        "trees": (trees, Blend(baseline, points=1)),
    }
    return [
        Part(name=name, weight=share, validation_error=_outcomes(validation).loss(blend.knots(opinions)))
        for name, (share, blend) in alone.items()
    ]


def _details(lesson: Lesson, learners: Learners) -> dict[str, Any]:
    shapes = [habits.shape for habits in lesson.reader.habits]
    details: dict[str, Any] = {"scales": dict(zip(lesson.spec.targets, shapes, strict=True))}
    if isinstance(learners.points, Line):
        details["coefficients"] = coefficients_of(learners.points, lesson)
    return details


def _warnings(parts: list[Part]) -> list[Notice]:
    warnings = []
    if parts and parts[0].weight > 0.5:
        message = (
            f"Seasonal smoothing makes up {parts[0].weight:.0%} of this forecast: on these series, "
            "validation gave too little reason to trust the network and the trees more. "
            "More or longer series would help."
        )
        warnings.append(Notice(code="leans_on_baseline", message=message))
    return warnings


def _baseline_alone(reader: Reader, monitor: Monitor) -> Fitted:
    totals = [Totals.expected_by(smoother) for smoother in reader.smoothers]
    forecaster = BlendedForecaster(
        reader, Learners(), [Blend.normal(reader.reach.horizon)] * len(totals), totals
    )
    epoch = Epoch(epoch=1, train_loss=None, validation_loss=None)
    monitor.epoch(epoch)
    message = "The series are too short to train on, so this forecast is seasonal smoothing alone."
    parts = [Part(name="smoothing", weight=1, validation_error=None)]
    warnings = [Notice(code="leans_on_baseline", message=message)]
    return Fitted(forecaster, forecaster, "best_epoch", 1, None, 0, [epoch], parts, warnings=warnings)
