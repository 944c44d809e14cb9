"""Score a spec at several origins. Each fold trains only on its own past."""

import pyarrow as pa
from pydantic import Field

from leadtime.http.examples import TRAIN_SERIES
from leadtime.jobs.kind import JobKind, JobRequest
from leadtime.limits import Limits
from leadtime_models import resolve
from leadtime_models.errors import InputError
from leadtime_models.spec import Spec
from leadtime_models.workflows.backtest.folds import DEFAULT_FOLDS, plan_folds


class BacktestRequest(JobRequest):
    """Train and score at several origins, each on its own past, beside the baselines. Makes no version."""

    folds: int = Field(DEFAULT_FOLDS, ge=1, description="How many origins.")
    step: int | None = Field(
        None, ge=1, description="Times between origins. By default, folds do not overlap."
    )

    def check(self, table: pa.Table, limits: Limits) -> list[Spec]:
        limits.check_option("max_folds", self.folds, "folds")
        if self.prior_version is not None:
            raise InputError(
                "A prior version may have learnt from the rows that a fold is scored on. "
                "Give the prior as coefficients, or leave it out.",
                ("training", "penalties"),
            )
        resolved = resolve(self.spec, table)
        plan_folds(table, resolved, self.folds, self.step)
        return [resolved]


KIND = JobKind("backtest", "Backtest a spec", BacktestRequest, TRAIN_SERIES | {"folds": 2})
