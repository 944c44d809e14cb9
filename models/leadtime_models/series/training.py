"""From a table and a resolved spec to a series model: lay out, fit, then judge."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import spaced
from leadtime_models.columns.roles import column_types_of, features_of
from leadtime_models.errors import TrainingError
from leadtime_models.evaluation.tally import MODEL
from leadtime_models.monitor import Monitor
from leadtime_models.report import Report, SamplePoint
from leadtime_models.series.baselines import baseline_context
from leadtime_models.series.cautions import training_cautions
from leadtime_models.series.drift import Watch
from leadtime_models.series.forecasters.protocol import Fitted
from leadtime_models.series.history import History
from leadtime_models.series.importance import importance
from leadtime_models.series.prepare import Prepared, prepare
from leadtime_models.series.scoring import Windows, judge, tally_windows
from leadtime_models.series_model import SeriesModel
from leadtime_models.spec import Spec

_SAMPLE_POINTS = 500
_HORIZONS_KEPT = 8  # for plots of history beside a forecast


def train_series(
    table: pa.Table, spec: Spec, monitor: Monitor, threads: int
) -> tuple[SeriesModel, SeriesModel]:
    """The model to serve, and the one whose weights never trained on the validation rows."""
    from leadtime_models.series.forecasters.fitting import fit  # imports torch

    monitor.stage("preparing")
    prepared = prepare(table, spec)
    tracks, panel, split = prepared.tracks, prepared.panel, prepared.split
    fitted = fit(panel, split, spec, monitor, threads)
    monitor.stage("evaluating")
    features, keys = features_of(spec, table), tracks.keys()
    kept = max(fitted.served.context, baseline_context(panel.season), _HORIZONS_KEPT * panel.horizon)
    trained = split.train_ends > 0
    data_end = int(keys[panel.time_index[panel.offsets[:-1] + panel.lengths - 1]].max())
    with np.errstate(all="ignore"):
        held_out = SeriesModel(
            spec=spec,
            report=_report(prepared, fitted),
            features=features,
            column_types=column_types_of(spec, table, features),
            forecaster=fitted.held_out,
            stored=History.tail_of(tracks, kept),
            watch=Watch.fit(tracks),
            trained_until=int(
                keys[panel.time_index[(panel.offsets[:-1] + split.train_ends - 1)[trained]]].max()
            ),
            data_end=data_end,
        )
    if fitted.served is fitted.held_out:
        return held_out, held_out
    return replace(held_out, forecaster=fitted.served, trained_until=data_end), held_out


def _report(prepared: Prepared, fitted: Fitted) -> Report:
    spec, tracks, panel, split = prepared.spec, prepared.tracks, prepared.panel, prepared.split
    windows = Windows.of(panel, split.series, split.origins, panel.horizon)
    tallies = tally_windows(fitted.held_out, windows)
    if not np.isfinite(tallies[MODEL].by_target).all():
        raise TrainingError("diverged", "The model's forecasts are not finite. Lower training.learning_rate.")
    judged = judge(tallies, spec.targets)
    last_time = tracks.timeline[0][panel.time_index[panel.offsets[:-1] + panel.lengths - 1].max()]
    return Report(
        n_parameters=fitted.n_parameters,
        best_epoch=fitted.best_epoch,
        weights=fitted.weights,
        metrics={"validation": {"loss": fitted.validation_loss} | judged.metrics},
        baselines=judged.baselines,
        verdict=judged.verdict,
        warnings=[*training_cautions(tracks, panel, split), *fitted.warnings],
        parts=fitted.parts,
        details=fitted.details | {"series": panel.n_series, "seasons": panel.seasons},
        epochs=fitted.epochs,
        importance=importance(fitted.held_out, windows, spec.features or [], spec.series_columns),
        data_end=tracks.layout.clock.spell_one(last_time),
        validation_sample=_sample(prepared, fitted, windows),
    )


def _sample(prepared: Prepared, fitted: Fitted, windows: Windows) -> list[SamplePoint]:
    panel, tracks = prepared.panel, prepared.tracks
    few = windows[spaced(len(windows.series), -(-_SAMPLE_POINTS // windows.horizon))]
    actual, predicted = panel.targets[few.rows], few.predict(fitted.held_out).mean
    cells = np.argwhere(~np.isnan(actual))
    window, step, target = cells[spaced(len(cells), _SAMPLE_POINTS)].T
    times = tracks.layout.clock.spell(tracks.timeline[0][panel.time_index[few.rows[window, step]]])
    values = (part[window, step, target].tolist() for part in (actual, predicted))
    return [
        SamplePoint(target=prepared.spec.targets[place], time=time, actual=happened, predicted=forecast)
        for place, time, happened, forecast in zip(target.tolist(), times, *values, strict=True)
    ]
