"""The two families of model, for tables and for series, behind the same calls."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, TypeAlias

from threadpoolctl import threadpool_limits

from leadtime_models.columns.rows import as_table
from leadtime_models.defaults import resolve
from leadtime_models.evaluation.promotion import compare_tables, keep_champion
from leadtime_models.monitor import Monitor, Silent
from leadtime_models.report import Comparison
from leadtime_models.series_model import SeriesModel
from leadtime_models.spec import Spec
from leadtime_models.table_model import TableModel
from leadtime_models.table_training import train_table

Model: TypeAlias = TableModel | SeriesModel

_CELLS_A_THREAD = 500_000  # on less of a table, LightGBM's threads would mostly wait for each other


@dataclass(frozen=True)
class Trained:
    model: Model  # what is served
    held_out: Model  # its weights never trained on the validation rows; the same model if there was no refit


def train(
    table: Any,
    spec: Spec | dict[str, Any],
    monitor: Monitor | None = None,
    threads: int | None = None,
    prior: Model | None = None,
) -> Trained:
    """Train on an Arrow table or a DataFrame. `prior` is the model that `spec.prior_version` names."""
    from leadtime_models.training.loop import torch_threads

    table = as_table(table)
    spec, monitor, threads = resolve(spec, table), monitor or Silent(), threads or os.cpu_count() or 1
    useful = min(threads, max(1, table.num_rows * table.num_columns // _CELLS_A_THREAD))
    # NumPy's idle threads spin, and would take the cores from torch's and LightGBM's.
    with torch_threads(threads), threadpool_limits(1, user_api="blas"):
        if spec.horizon is None:
            return Trained(*train_table(table, spec, monitor, useful, prior))
        from leadtime_models.series.training import train_series

        return Trained(*train_series(table, spec, monitor, useful))


def compare(trained: Trained, champion: Model, table: Any) -> Comparison:
    """Decide `promote: if_better` for a model just trained on `table`."""
    challenger = trained.held_out
    if isinstance(challenger, TableModel) and isinstance(champion, TableModel):
        return compare_tables(challenger, champion, as_table(table))
    if isinstance(challenger, TableModel) or isinstance(champion, TableModel):
        return keep_champion("one is a table model and the other a series model, so they cannot be compared.")
    from leadtime_models.series.comparison import compare_series

    return compare_series(challenger, champion, as_table(table))
