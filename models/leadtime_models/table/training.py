"""From a table and a resolved spec to a table model: split, encode, fit, then judge."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Floats, spaced
from leadtime_models.data.encoder import Encoder, Vocabulary
from leadtime_models.data.examples import TableLayout
from leadtime_models.data.ordering import OrderedRows, number_columns
from leadtime_models.data.roles import column_types_of, features_of
from leadtime_models.data.rows import Inputs
from leadtime_models.data.splits import split_times
from leadtime_models.data.times import spell_times
from leadtime_models.data.types import Feature
from leadtime_models.errors import InputError, TrainingError, listing
from leadtime_models.learners.penalties.prior import PRIOR_PREDICTIONS
from leadtime_models.learners.predictor import predict_all
from leadtime_models.learners.spec import TrainingSpec, target_bounds
from leadtime_models.learners.time_limit import TimeLimit
from leadtime_models.metrics.baselines import Baselines, LastValues, lag_of, previous_values
from leadtime_models.metrics.drift import Reference
from leadtime_models.metrics.overlap import find_overlap
from leadtime_models.monitor import Monitor
from leadtime_models.notices import Notice
from leadtime_models.report import Report, SamplePoint
from leadtime_models.table.advice import advise
from leadtime_models.table.intervals.calibration import Intervals
from leadtime_models.table.model import TableModel
from leadtime_models.table.penalty_values import penalty_values
from leadtime_models.table.problem import Fit, TableKind, TableProblem
from leadtime_models.table.provenance import Provenance
from leadtime_models.table.scores.importance import importance
from leadtime_models.table.scores.scorer import Predictions, Scorer, benchmark_of

_SAMPLE_POINTS = 500


def train_table(
    table: pa.Table, spec: TrainingSpec, kind: TableKind, monitor: Monitor, threads: int, prior: Any
) -> tuple[TableModel, TableModel]:
    """The model to serve, and the one whose weights never trained on the validation rows."""
    features = features_of(spec, table)
    rows = OrderedRows.read(table, spec, features)
    problem = _pose(
        spec, kind, rows, features, _extras(table, spec, prior), target_bounds(spec, table), monitor, threads
    )
    fit = kind.fit_table(problem)
    if spec.prior_version is not None:
        fit.warnings += _prior_notices(spec, table.take(rows.order[-len(problem.validation) :]), prior)
    monitor.stage("evaluating")
    with np.errstate(all="ignore"):
        held_out = _held_out_model(problem, fit, table, rows, features)
        if fit.served is fit.held_out:
            return held_out, held_out
        layout, everything = problem.layout, problem.everything
        served = replace(
            held_out,
            predictor=fit.served,
            encoder=Encoder.fit(features, layout.levels, everything.inputs),
            baselines=Baselines.fit(everything, layout.refit_sizes, spec.loss, lag_of(spec)),
            provenance=Provenance.of(rows, len(everything)),
        )
    return served, held_out


def _extras(table: pa.Table, spec: TrainingSpec, prior: Any) -> dict[str, Floats]:
    extras = {name: number_columns(table, [name])[:, 0] for name in spec.extra_columns}
    if spec.prior_version is not None:
        check_prior(spec, table, prior)
        extras[PRIOR_PREDICTIONS] = prior.predict(table).values[
            :, [prior.targets.index(t) for t in spec.targets]
        ]
    return extras


def _prior_notices(spec: TrainingSpec, validation: pa.Table, prior: TableModel) -> list[Notice]:
    """What the prior learnt from the validation rows reaches the new weights through the penalty."""
    try:
        rows, _, _ = prior.read(validation, prior.spec_for(validation))
    except InputError:  # the rows lack one of its targets, so they are not the ones it learnt from
        return []
    message = (
        f"Version {spec.prior_version}, which the prior penalty names, trained on some of the validation "
        "rows, so these scores flatter this version. Validate on later rows."
    )
    return [Notice(code="in_sample", message=message)] if prior.provenance.trained_on(rows) else []


def check_prior(spec: TrainingSpec, table: pa.Table, prior: Any) -> None:
    """Raise InputError unless `prior` is a model that can stand as the belief for this spec and table."""
    name, loc = f"Version {spec.prior_version}, which the prior penalty names,", ("training", "penalties")
    if not isinstance(prior, TableModel) or not set(spec.targets) <= set(prior.targets):
        raise InputError(f"{name} must be a table model that predicts {listing(spec.targets)}.", loc)
    try:
        prior.predict(table.slice(0, 1))
    except InputError as error:
        raise InputError(f"{name} cannot predict this table. {error.message}", loc) from error


def _pose(
    spec: TrainingSpec,
    kind: TableKind,
    rows: OrderedRows,
    features: list[Feature],
    extras: dict[str, Floats],
    bounds: Floats,
    monitor: Monitor,
    threads: int,
) -> TableProblem:
    split = split_times(rows.keys, spec.validation, rows.roles.time_type)
    train_stop, validation_start = np.searchsorted(rows.keys, split).tolist()
    codes, levels, sizes = np.empty((len(rows.order), len(rows.raw.categories)), np.int32), [], []
    for place, cells in enumerate(rows.raw.categories):
        vocabulary, size = Vocabulary.fit(cells, train_stop)
        codes[:, place] = vocabulary.codes(cells)
        levels.append(vocabulary.levels)
        sizes.append(size)
    numbers = [feature.name for feature in features if feature.type != "category"]
    categories = [feature.name for feature in features if feature.type == "category"]
    layout = TableLayout(numbers, categories, spec.targets, levels, sizes, bounds)

    everything = rows.examples(Inputs(rows.raw.numbers, codes))
    weights = (
        None if everything.weights is None else everything.weights / everything.weights[:train_stop].mean()
    )
    everything = replace(everything, weights=weights, extras={k: v[rows.order] for k, v in extras.items()})
    train, validation = everything[:train_stop], everything[validation_start:].within(sizes)
    units = kind.units(spec, train)
    return TableProblem(
        spec,
        layout,
        train,
        validation,
        everything,
        units,
        monitor,
        threads,
        TimeLimit(spec.training.max_seconds),
    )


def _held_out_model(
    problem: TableProblem, fit: Fit, table: pa.Table, rows: OrderedRows, features: list[Feature]
) -> TableModel:
    spec, layout, train, validation = problem.spec, problem.layout, problem.train, problem.validation
    predicted = predict_all(fit.held_out, validation.inputs)
    served = predict_all(fit.served, validation.inputs[-1:])
    if not (np.isfinite(predicted).all() and np.isfinite(served).all()):
        raise TrainingError(
            "diverged",
            "The model's predictions are not finite. Lower training.learning_rate, "
            "and check the table for extreme values.",
        )
    baselines = Baselines.fit(train, layout.sizes, spec.loss, lag_of(spec))
    before = LastValues.fit(problem.everything[: -len(validation)], rows.series_names, lag_of(spec))
    rivals = baselines.predict(validation, previous_values(validation, lag_of(spec), before), spec.loss)
    rivals |= benchmark_of(table, spec, rows.order[-len(validation) :])
    scored = predicted if fit.cross_fitted is None else fit.cross_fitted
    refitted = fit.served is not fit.held_out
    learnt_from = problem.everything if refitted else train
    levels = [each[: size - 1] for each, size in zip(layout.levels, layout.sizes, strict=True)]
    return TableModel(
        spec=spec,
        report=_report(problem, fit, rows, Predictions(scored.clip(*layout.bounds), rivals)),
        column_types=column_types_of(spec, table, features),
        bounds=layout.bounds,
        predictor=fit.held_out,
        encoder=Encoder.fit(features, levels, train.inputs),
        units=problem.units,
        intervals=Intervals.fit(problem, fit.held_out, predicted, refitted),
        baselines=baselines,
        last_values=LastValues.fit(problem.everything, rows.series_names, lag_of(spec)),
        reference=Reference.fit([*layout.numbers, *layout.categories], learnt_from.inputs),
        provenance=Provenance.of(rows, len(train)),
    )


def _report(problem: TableProblem, fit: Fit, rows: OrderedRows, made: Predictions) -> Report:
    spec, layout, validation = problem.spec, problem.layout, problem.validation
    overlap, about_overlap = find_overlap(problem.everything, layout.numbers, spec)
    scorer_for = partial(Scorer.of, spec, problem.units, layout.bounds, overlap)
    judged = scorer_for(validation).judge(made)
    times = None if rows.roles.times is None else rows.roles.times.take(rows.order[-len(validation) :])
    return Report(
        n_parameters=fit.n_parameters,
        best_epoch=fit.best_epoch,
        weights=fit.weights,
        metrics={"validation": judged.metrics},
        baselines=judged.baselines,
        verdict=judged.verdict,
        warnings=about_overlap + advise(problem, rows.roles, fit),
        overlap=overlap,
        parts=fit.parts,
        details=fit.details | penalty_values(problem, fit),
        epochs=fit.epochs,
        importance=importance(fit.held_out, validation, [*layout.numbers, *layout.categories], scorer_for),
        data_end=None if times is None else spell_times(times[-1:])[0],
        validation_sample=_sample(layout.targets, times, validation.targets, made.values),
    )


def _sample(
    targets: list[str], times: pa.Array | None, actual: Floats, predicted: Floats
) -> list[SamplePoint]:
    cells = np.argwhere(~np.isnan(actual))
    cells = cells[spaced(len(cells), _SAMPLE_POINTS)]
    spelt = [None] * len(cells) if times is None else spell_times(times.take(cells[:, 0]))
    return [
        SamplePoint(
            target=targets[place], time=time, actual=actual[row, place], predicted=predicted[row, place]
        )
        for (row, place), time in zip(cells.tolist(), spelt, strict=True)
    ]
