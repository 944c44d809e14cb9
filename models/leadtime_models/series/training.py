"""From a table that has been laid out to a series model: fit, then judge."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from leadtime_models.arrays import spaced
from leadtime_models.data.roles import column_types_of, features_of
from leadtime_models.errors import TrainingError
from leadtime_models.metrics.overlap import heeding_warnings
from leadtime_models.monitor import Monitor
from leadtime_models.report import Report, SamplePoint
from leadtime_models.series.blend.fitting import SeriesFit, fit_forecaster
from leadtime_models.series.blend.forecaster import Forecaster
from leadtime_models.series.data.history import StoredHistory
from leadtime_models.series.data.prepare import Prepared
from leadtime_models.series.data.warnings import training_warnings
from leadtime_models.series.drift import CovariateDrift
from leadtime_models.series.groups.fitting import fit_groups
from leadtime_models.series.hierarchy.reconciling import Reconciled
from leadtime_models.series.launches.model import Launches
from leadtime_models.series.model import SeriesModel
from leadtime_models.series.parts.problem import SeriesKind
from leadtime_models.series.scores.baselines import baseline_context
from leadtime_models.series.scores.importance import importance
from leadtime_models.series.scores.levels import Validated, level_scores, with_levels
from leadtime_models.series.scores.windows import ScoredWindows, judge, score_windows

_SAMPLE_POINTS = 500
_HORIZONS_KEPT = 8  # for plots of history beside a forecast


def train_series(
    prepared: Prepared, kind: SeriesKind, monitor: Monitor, threads: int
) -> tuple[SeriesModel, SeriesModel]:
    """The model to serve, and the one whose weights never trained on the validation rows."""

    spec, frame, panel, split = prepared.spec, prepared.frame, prepared.panel, prepared.split
    fitted = fit_forecaster(panel, split, spec, kind, monitor, threads)
    grouped = None
    if spec.groups:
        monitor.stage("reconciling")
        with np.errstate(all="ignore"):
            grouped = fit_groups(prepared, fitted.held_out, threads)
    monitor.stage("evaluating")
    features, keys = features_of(spec, prepared.given), frame.keys()
    kept = max(fitted.served.context, baseline_context(panel.seasons), _HORIZONS_KEPT * panel.horizon)
    trained = split.train_ends > 0
    data_end = int(keys[panel.time_index[panel.offsets[:-1] + panel.lengths - 1]].max())
    with np.errstate(all="ignore"):
        held_out = SeriesModel(
            spec=spec,
            report=_report(prepared, fitted, grouped.validated if grouped else [], threads),
            features=features,
            column_types=column_types_of(spec, prepared.given, features),
            forecaster=fitted.held_out,
            stored=StoredHistory.tail_of(frame, kept),
            drift=CovariateDrift.fit(frame),
            trained_until=int(
                keys[panel.time_index[(panel.offsets[:-1] + split.train_ends - 1)[trained]]].max()
            ),
            data_end=data_end,
            launches=Launches.fit(frame),
            groups=grouped.held_out if grouped else None,
        )
    if fitted.served is fitted.held_out:
        return held_out, held_out
    groups = grouped.served if grouped else None
    return replace(held_out, forecaster=fitted.served, groups=groups, trained_until=data_end), held_out


def _report(prepared: Prepared, fitted: SeriesFit, validated: Sequence[Validated], threads: int) -> Report:
    spec, frame, panel, split = prepared.spec, prepared.frame, prepared.panel, prepared.split
    windows = ScoredWindows.of(
        panel, frame.keys(), split.series, split.origins, panel.horizon, prepared.benchmark
    )
    forecaster = Reconciled.by(fitted.held_out, (reconciliation for _, reconciliation in validated))
    card = score_windows(forecaster, windows, threads)
    if not np.isfinite(card.by_target[:, 0]).all():
        raise TrainingError("diverged", "The model's forecasts are not finite. Lower training.learning_rate.")
    judged = judge(card, spec.targets)
    last_time = frame.timeline[0][panel.time_index[panel.offsets[:-1] + panel.lengths - 1].max()]
    return Report(
        n_parameters=fitted.served.n_parameters,
        best_epoch=fitted.best_epoch,
        weights=fitted.weights,
        metrics={
            "validation": {"loss": fitted.epochs[fitted.best_epoch - 1].validation_loss} | judged.metrics
        },
        baselines=judged.baselines,
        verdict=heeding_warnings(prepared.notices, judged.verdict),
        warnings=[*prepared.notices, *training_warnings(frame, panel, split), *fitted.warnings],
        parts=fitted.parts,
        by_level=level_scores(with_levels(card, validated), spec.groups),
        details=fitted.details | {"series": panel.n_series, "seasons": panel.seasons},
        epochs=fitted.epochs,
        importance=importance(fitted.held_out, windows, spec.features or [], spec.series_columns),
        data_end=frame.layout.clock.spell_one(last_time),
        validation_sample=_sample(prepared, forecaster, windows),
    )


def _sample(prepared: Prepared, forecaster: Forecaster, windows: ScoredWindows) -> list[SamplePoint]:
    panel, frame = prepared.panel, prepared.frame
    few = windows[spaced(len(windows.series), -(-_SAMPLE_POINTS // windows.horizon))]
    actual, predicted = panel.targets[few.rows], few.predict(forecaster).mean
    cells = np.argwhere(~np.isnan(actual))
    window, step, target = cells[spaced(len(cells), _SAMPLE_POINTS)].T
    times = frame.layout.clock.spell(frame.timeline[0][panel.time_index[few.rows[window, step]]])
    values = (part[window, step, target].tolist() for part in (actual, predicted))
    return [
        SamplePoint(target=prepared.spec.targets[place], time=time, actual=happened, predicted=forecast)
        for place, time, happened, forecast in zip(target.tolist(), times, *values, strict=True)
    ]
