"""Filling in a spec, and refusing early whatever is bound to fail."""

from typing import Any

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Floats
from leadtime_models.data.faults import first_fault, others
from leadtime_models.data.file_facts import row_number
from leadtime_models.data.ordering import Roles, number_columns, series_codes
from leadtime_models.data.roles import assign_roles, features_of
from leadtime_models.data.rows import as_table
from leadtime_models.data.splits import split_times
from leadtime_models.errors import InputError, listing
from leadtime_models.learners.spec import target_bounds
from leadtime_models.metrics.overlap import apparent_span
from leadtime_models.series.data.prepare import Prepared
from leadtime_models.spec import Spec
from leadtime_models.workflows.resolve_series import resolve_series

_SERIES_MEMBERS = (
    "known_future",
    "static",
    "groups",
    "frequency",
    "timezone",
    "holidays",
    "aggregate",
    "missing_rows",
    "through",
)


def resolve(spec: Spec | dict[str, Any], table: Any) -> Spec:
    """The spec with every default filled in for this table. Resolving it again changes nothing."""
    return resolve_with_panel(spec, as_table(table))[0]


def resolve_with_panel(spec: Spec | dict[str, Any], table: pa.Table) -> tuple[Spec, Prepared | None]:
    """Resolving a series spec lays the table out, and training goes on from there."""
    spec = Spec.model_validate(spec)
    if spec.horizon is None:
        return _resolve_for_table(assign_roles(spec, table), table), None
    if spec.target_span is not None:
        message = "target_span applies only to table models. For a sum over several steps, forecast `totals`."
        raise InputError(message, ("target_span",))
    prepared = resolve_series(spec, table)
    return spec.model_copy(update=dict(prepared.spec)), prepared


def _resolve_for_table(spec: Spec, table: pa.Table) -> Spec:
    kind = spec.estimator
    if spec.bounds is None and kind.output_range is None and (target_bounds(spec, table)[0] == 0).all():
        spec = spec.model_copy(update={"bounds": (0.0, None)})
    if not kind.for_tables:
        raise InputError(
            f"Kind {kind.kind!r} is for series. Give a horizon, or choose another kind.", ("estimator",)
        )
    if given := [member for member in _SERIES_MEMBERS if getattr(spec, member)]:
        raise InputError(
            f"{listing(given)} applies only to series models. Give a horizon, or remove it.", (given[0],)
        )
    if not spec.features:
        raise InputError(
            "There is no feature to predict from. Add one, or give a horizon to use the target's own past.",
            ("features",),
        )
    roles = Roles.read(table, spec)
    validation = spec.validation
    if not validation.is_chosen:
        validation = validation.model_copy(update={"fraction": 0.2})
    if "gap" not in validation.model_fields_set and roles.usable.any():
        # The last training row's target is then known by the first validation row's time.
        span = spec.target_span or apparent_span(table, spec, roles)
        validation = validation.model_copy(update={"gap": span - 1})
    if spec.benchmarks:
        number_columns(table, spec.benchmarks)
    training = spec.training.with_defaults(kind.training_defaults(spec, int(roles.usable.sum())), kind.kind)
    spec = spec.model_copy(update={"validation": validation, "training": training})
    _check_split(spec, roles)
    _check_targets(spec, table, roles.targets)
    _check_bounds(spec)
    _check_objective(spec, table, roles)
    kind.check(spec)
    return spec


def _check_split(spec: Spec, roles: Roles) -> None:
    seen = ~np.isnan(roles.targets) & roles.usable[:, None]
    for name, count in zip(spec.targets, seen.sum(0), strict=True):
        if not count:
            raise InputError(f"Target {name!r} has no value in any row that counts.", ("target",))
    if roles.times is None and spec.validation.start is not None:
        raise InputError(
            "validation.from needs a time column. Set time, or use fraction or last.", ("validation",)
        )
    split = split_times(roles.keys[roles.usable], spec.validation, roles.time_type)
    for name, count in zip(spec.targets, seen[roles.keys < split.train_stop].sum(0), strict=True):
        if not count:
            raise InputError(
                f"Target {name!r} is empty in every training row. Hold out fewer rows, or leave it out.",
                ("target",),
            )


def _check_targets(spec: Spec, table: pa.Table, targets: Floats) -> None:
    limits = []
    if spec.loss.positive:
        limits.append((0.0, np.inf, "this loss", "Choose another loss."))
    if spec.estimator.output_range is not None and not spec.loss.trading:
        limits.append(
            (*spec.estimator.output_range, "this head_activation", "Use 'identity', or rescale the target.")
        )
    for low, high, cause, mend in limits:
        if (outside := (targets < low) | (targets > high)).any():
            fault = first_fault(table, outside.any(1))
            place = outside[fault.place].argmax()
            raise InputError(
                f"Target {spec.targets[place]!r} is {targets[fault.place, place]:g} in row {fault.row}, "
                f"but {cause} needs it within {low:g} to {high:g}.{fault.others} {mend}",
                ("target",),
            )


def _check_bounds(spec: Spec) -> None:
    if spec.bounds is None or spec.estimator.output_range is None:
        return
    (low, high), (least, most) = spec.bounds, spec.estimator.output_range
    if (low is not None and low > most) or (high is not None and high < least):
        raise InputError(
            f"This head_activation predicts {least:g} to {most:g}, which is outside bounds. "
            "Use 'identity', or change bounds.",
            ("bounds",),
        )


def _check_objective(spec: Spec, table: pa.Table, roles: Roles) -> None:
    penalties = spec.training.penalties or []
    for penalty in penalties:
        penalty.check(spec, features_of(spec, table))
        if getattr(penalty, "version", None) not in (None, spec.prior_version):
            raise InputError("Prior penalties may name only one version.", ("training", "penalties"))
        if penalty.columns:
            number_columns(table, penalty.columns)
    if getattr(spec.loss, "turnover_cost", 0) or any(penalty.pairs_times for penalty in penalties):
        series, _ = series_codes(table, spec.series_columns)
        order = np.lexsort((roles.keys, series))
        order = order[roles.usable[order]]
        repeats = np.flatnonzero((np.diff(series[order]) == 0) & (np.diff(roles.keys[order]) == 0))
        if len(repeats):
            first, second = (row_number(table, order[repeats[0] + step]) for step in (0, 1))
            raise InputError(
                f"Rows {first} and {second} have the same time and series, so their order is "
                f"unknown.{others(len(repeats) - 1)} Set series to the columns that tell them apart.",
                ("series",),
            )
