"""Backtests: rolling origins, each fold trained only on its past. Folds cross processes as JSON."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Integers
from leadtime_models.data.ordering import Roles
from leadtime_models.data.rows import as_table
from leadtime_models.data.spec import Validation
from leadtime_models.errors import InputError
from leadtime_models.monitor import Monitor
from leadtime_models.series.data.prepare import prepare
from leadtime_models.series.data.splitting import default_validation
from leadtime_models.spec import Spec
from leadtime_models.workflows.backtest.results import BacktestResult, Fold, FoldResult, summarise
from leadtime_models.workflows.backtest.scoring import score_fold
from leadtime_models.workflows.resolve import resolve
from leadtime_models.workflows.train import train

__all__ = ["BacktestResult", "Fold", "FoldResult", "backtest", "plan_folds", "run_fold", "summarise"]

DEFAULT_FOLDS = 3


def backtest(
    table: Any, spec: Spec | dict[str, Any], folds: int = DEFAULT_FOLDS, step: int | None = None
) -> BacktestResult:
    """The whole backtest in this process, on an Arrow table or a DataFrame."""
    table = as_table(table)
    resolved = resolve(spec, table)
    return summarise([run_fold(table, resolved, fold) for fold in plan_folds(table, resolved, folds, step)])


def plan_folds(table: pa.Table, spec: Spec, folds: int, step: int | None = None) -> list[Fold]:
    """Oldest first; the last ends where the table does. Raises InputError if the first could not train.

    A series fold forecasts one horizon, which is also the default `step`. A table fold predicts the next
    `step` times; by default the folds together cover the later half.
    """
    if folds < 1 or (step is not None and step < 1):
        raise InputError("folds and step must be at least 1.", ("folds" if folds < 1 else "step",))
    roles, validation = Roles.read(table, spec), spec.validation
    if spec.horizon is None:
        edges = np.unique(roles.keys[roles.usable])
        step = length = step or max(len(edges) // (2 * folds), 1)
        gap = validation.gap
    else:
        edges, validation = _series_steps(table, spec, roles)
        step, length, gap = step or spec.horizon, spec.horizon, 0
    first = len(edges) - length - (folds - 1) * step
    if first - gap < 2:
        raise InputError(
            f"{folds} folds, {step:,} apart and {length:,} long, leave nothing to train on: the table has "
            f"{len(edges):,} times. Use fewer folds or a shorter step.",
            ("folds",),
        )
    keys = [*edges.tolist(), int(roles.keys[roles.usable].max()) + 1]
    planned = [
        Fold(fold=k, train_stop=keys[at - gap], start=keys[at], stop=keys[at + length], validation=validation)
        for k, at in enumerate(range(first, first + folds * step, step), 1)
    ]
    _check_first(table, spec, roles.keys, planned[0])
    return planned


def run_fold(
    table: pa.Table,
    spec: Spec,
    fold: Fold,
    monitor: Monitor | None = None,
    threads: int | None = None,
) -> FoldResult:
    keys = Roles.read(table, spec).keys
    past, fold_spec = _training_part(table, spec, keys, fold)
    model = train(past, fold_spec, monitor, threads).model
    with np.errstate(all="ignore"):
        return score_fold(model, table, keys, fold)


def _series_steps(table: pa.Table, spec: Spec, roles: Roles) -> tuple[Integers, Validation]:
    """The time key at which each step of the grid begins, and the validation that folds should use."""
    frame = prepare(table, spec).frame
    ticks, keys = frame.layout.grid.ticks(frame.timeline[0]), frame.keys()
    edges = keys[np.r_[True, np.diff(ticks) > 0] & (keys <= roles.keys[roles.usable].max())]
    # A default was chosen for the whole table's length, so each fold chooses it again for its own.
    unchosen = Validation(gap=spec.validation.gap)
    return edges, unchosen if spec.validation == default_validation(frame, unchosen) else spec.validation


def _training_part(table: pa.Table, spec: Spec, keys: Integers, fold: Fold) -> tuple[pa.Table, Spec]:
    return table.filter(keys < fold.train_stop), spec.model_copy(update={"validation": fold.validation})


def _check_first(table: pa.Table, spec: Spec, keys: Integers, fold: Fold) -> None:
    past, fold_spec = _training_part(table, spec, keys, fold)
    try:
        resolve(fold_spec, past)
    except InputError as error:
        message = (
            f"The first fold has {past.num_rows:,} rows to train on, so use fewer folds or a shorter step."
        )
        raise InputError(f"{message} {error.message}", ("folds",)) from error
