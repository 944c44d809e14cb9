"""From a panel to its forecasters: fit the baseline, train the kind's learners on its errors, blend, calibrate."""

from __future__ import annotations

import time
from dataclasses import replace

import numpy as np

from leadtime_models.monitor import Monitor
from leadtime_models.notices import Notice
from leadtime_models.report import Epoch, Part
from leadtime_models.series.forecasters.blending import (
    Blend,
    Opinions,
    Outcomes,
    calibrate,
    plain_blend,
    weigh,
)
from leadtime_models.series.forecasters.examples import Examples, Source, Stretch, fit_reader
from leadtime_models.series.forecasters.learning import Taught, teach
from leadtime_models.series.forecasters.lesson import TRAINING_CELLS, VALIDATION_CELLS, Lesson
from leadtime_models.series.forecasters.model import BlendedForecaster, Learners
from leadtime_models.series.forecasters.protocol import Fitted
from leadtime_models.series.forecasters.totals import Totals, fit_totals
from leadtime_models.series.forecasters.windows import Reader
from leadtime_models.series.panel import Panel, Split
from leadtime_models.spec import Spec


def fit(panel: Panel, split: Split, spec: Spec, monitor: Monitor, threads: int | None = None) -> Fitted:
    started, random = time.monotonic(), np.random.default_rng(spec.training.seed)
    monitor.stage("smoothing")
    reader, first = fit_reader(panel, split.train_ends), np.ones_like(panel.lengths)
    early = Source(panel, reader, Stretch(first, split.train_ends))
    late = Source(panel, reader, Stretch(np.maximum(split.validation_starts, 1), panel.lengths))
    train, validation = early.draw(TRAINING_CELLS, random), late.draw(VALIDATION_CELLS, random)
    if train is None or validation is None:
        return _baseline_alone(reader, monitor)
    whole = Source(panel, reader, Stretch(first, panel.lengths))
    lesson = Lesson(spec, train, validation, early, whole, monitor, threads or 1, random, started)
    taught = teach(lesson)

    monitor.stage("calibrating")
    opinions = taught.held_out.opinions(validation.inputs)
    settled = [_settle(lesson, opinions, target) for target in range(len(reader.habits))]
    held_out = BlendedForecaster(
        reader, taught.held_out, [blend for blend, _ in settled], [t for _, t in settled]
    )
    served = replace(held_out, learners=taught.refit()) if spec.training.refit else held_out
    parts = _parts(held_out.blends, opinions, validation) if taught.blended else []
    return Fitted(
        served=served,
        held_out=held_out,
        weights=("blend" if taught.blended else "refit") if spec.training.refit else "best_epoch",
        best_epoch=taught.best_epoch,
        validation_loss=taught.epochs[taught.best_epoch - 1].validation_loss or 0.0,
        n_parameters=served.learners.n_parameters,
        epochs=taught.epochs,
        parts=parts,
        details={
            "scales": {name: habits.shape for name, habits in zip(spec.targets, reader.habits, strict=True)}
        }
        | taught.details(served.learners),
        warnings=_warnings(parts, taught),
    )


def _outcomes(validation: Examples, windows: np.ndarray) -> Outcomes:
    return Outcomes(
        validation.errors[windows],
        validation.weights[windows],
        validation.floors[windows],
        validation.independent,
    )


def _settle(lesson: Lesson, opinions: Opinions, target: int) -> tuple[Blend, Totals]:
    """One target's blend and totals."""
    own = lesson.validation.targets == target
    opinions, outcomes = opinions.take(own), _outcomes(lesson.validation, own)
    prior = lesson.train_source.reader.smoothers[target].error_correlation()
    if not outcomes.weights.any():
        return plain_blend(len(prior)), Totals(prior)
    if lesson.spec.estimator.kind == "ensemble":
        blend = weigh(opinions, outcomes, trust(lesson.train))
    else:
        blend = plain_blend(len(prior), float(opinions.knots is not None), float(opinions.points is not None))
    blend = calibrate(blend, opinions, outcomes)
    knots, seen = blend.knots(opinions), outcomes.weights > 0
    return blend, fit_totals(prior, outcomes.errors, knots, seen, outcomes.independent)


def trust(train: Examples) -> float:
    """The learners' share before validation: it grows with what they had to learn from."""
    return 0.9 * train.independent / (train.independent + 50)


def _parts(blends: list[Blend], opinions: Opinions, validation: Examples) -> list[Part]:
    horizon, outcomes = validation.errors.shape[1], _outcomes(validation, np.arange(len(validation)))
    network, trees = np.mean([(blend.network, blend.points) for blend in blends], 0)
    alone = {
        "smoothing": (1 - network - trees, plain_blend(horizon)),
        "network": (network, plain_blend(horizon, network=1)),
        "trees": (trees, plain_blend(horizon, points=1)),
    }
    return [
        Part(name=name, weight=share, validation_error=outcomes.loss(blend.knots(opinions)))
        for name, (share, blend) in alone.items()
    ]


def _warnings(parts: list[Part], taught: Taught) -> list[Notice]:
    warnings = []
    if parts and parts[0].weight > 0.5:
        message = (
            f"Seasonal smoothing makes up {parts[0].weight:.0%} of this forecast: on these series, validation "
            "gave too little reason to trust the network and the trees more. More or longer series would help."
        )
        warnings.append(Notice(code="leans_on_baseline", message=message))
    if taught.timed_out:
        warnings.append(Notice(code="max_seconds", message="Training stopped early, at `max_seconds`."))
    return warnings


def _baseline_alone(reader: Reader, monitor: Monitor) -> Fitted:
    totals = [Totals(smoother.error_correlation()) for smoother in reader.smoothers]
    forecaster = BlendedForecaster(
        reader, Learners(), [plain_blend(reader.reach.horizon)] * len(totals), totals
    )
    epoch = Epoch(epoch=1, train_loss=None, validation_loss=None)
    monitor.epoch(epoch)
    message = "The series are too short to train on, so this forecast is seasonal smoothing alone."
    parts = [Part(name="smoothing", weight=1, validation_error=None)]
    warnings = [Notice(code="leans_on_baseline", message=message)]
    return Fitted(forecaster, forecaster, "best_epoch", 1, 0.0, 0, [epoch], parts, warnings=warnings)
