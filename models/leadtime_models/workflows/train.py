"""Training a model of either family."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from threadpoolctl import threadpool_info, threadpool_limits

from leadtime_models.data.rows import as_table
from leadtime_models.families import Model
from leadtime_models.monitor import Monitor, Silent
from leadtime_models.series.data.prepare import Prepared
from leadtime_models.series.training import train_series
from leadtime_models.spec import Spec
from leadtime_models.table.training import train_table
from leadtime_models.workflows.resolve import resolve_with_panel

_CELLS_A_THREAD = 500_000  # on less of a table, LightGBM's threads would mostly wait for each other


@dataclass(frozen=True)
class Trained:
    model: Model  # what is served
    held_out: Model  # its weights never trained on the validation rows; the same model if there was no refit
    asked: Spec  # before its defaults were filled in
    prior: Model | None
    prepared: Prepared | None  # a series model's table, as it was laid out


def train(
    table: Any,
    spec: Spec | dict[str, Any],
    monitor: Monitor | None = None,
    threads: int | None = None,
    prior: Model | None = None,
) -> Trained:
    """Train on an Arrow table or a DataFrame. `prior` is the model that `spec.prior_version` names."""
    from leadtime_models.learners.loop import torch_threads  # imports torch

    table = as_table(table)
    monitor, threads = monitor or Silent(), threads or os.cpu_count() or 1
    if _openmp_would_crash():
        threads = 1
    monitor.stage("preparing")
    asked = Spec.model_validate(spec)
    spec, prepared = resolve_with_panel(asked, table)
    table = table if prepared is None else prepared.table
    useful = min(threads, max(1, table.num_rows * table.num_columns // _CELLS_A_THREAD))
    # NumPy's idle threads spin, and would take the cores from torch's and LightGBM's.
    with torch_threads(threads), threadpool_limits(1, user_api="blas"):
        if prepared is None:
            models: tuple[Model, Model] = train_table(table, spec, spec.estimator, monitor, useful, prior)
        else:
            models = train_series(prepared, spec.estimator, monitor, threads)
    models[0].report.given_options = [name for name, value in asked.training if value is not None]
    return Trained(*models, asked, prior, prepared)


def _openmp_would_crash() -> bool:
    """On macOS, two copies of libomp crash a process once either starts threads (pytorch#191933)."""
    if sys.platform != "darwin":
        return False
    import_module("lightgbm")  # torch has loaded its copy
    return len({pool["filepath"] for pool in threadpool_info() if pool["user_api"] == "openmp"}) > 1
