"""A whole backtest in this process. The service spreads the same steps over its workers."""

from typing import Any

import pyarrow as pa

from leadtime_models.data.rows import as_table
from leadtime_models.spec import Spec
from leadtime_models.workflows.backtest.plan import FoldOptions, plan_folds
from leadtime_models.workflows.backtest.pooling import pool
from leadtime_models.workflows.backtest.results import BacktestResult
from leadtime_models.workflows.backtest.scoring import run_fold


def backtest(
    table: Any, spec: Spec | dict[str, Any], threads: int | None = None, **origins: Any
) -> tuple[BacktestResult, pa.Table]:
    """The scores and the predictions, from an Arrow table or a DataFrame. `origins` are `FoldOptions`."""
    table, spec = as_table(table), Spec.model_validate(spec)
    plan = plan_folds(table, spec, FoldOptions(**origins))
    results = [run_fold(table, spec, fold, threads=threads) for fold in plan.folds]
    pooled = pool(table, plan, [each.summary for each in results], [each.for_pooling for each in results])
    return pooled, pa.concat_tables([each.predictions for each in results])
