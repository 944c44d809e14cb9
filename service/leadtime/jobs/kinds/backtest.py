"""Score a spec at several origins. Each fold trains only on its own past."""

import pyarrow as pa

from leadtime.http.examples import TRAIN_SERIES
from leadtime.jobs.kind import JobKind, JobRequest
from leadtime.limits import Limits
from leadtime_models.errors import InputError
from leadtime_models.spec import Spec
from leadtime_models.workflows.backtest.plan import FoldOptions, plan_folds


class BacktestRequest(JobRequest, FoldOptions):
    """Train and score at several origins, each on its own past, beside the baselines. Makes no version."""

    def check(self, table: pa.Table, limits: Limits) -> list[Spec]:
        limits.check_option("max_folds", self.folds or 1, "folds")
        if self.prior_version is not None:
            raise InputError(
                "A prior version may have learnt from the rows that a fold is scored on. "
                "Give the prior as coefficients, or leave it out.",
                ("training", "penalties"),
            )
        plan = plan_folds(table, self.spec, self)
        count = len(plan.folds)
        if reason := limits.excess("max_folds", count, f"The number of folds ({count:,})"):
            raise InputError(f"{reason} Use a later start or a longer step.", ("start",))
        return [plan.spec]


KIND = JobKind("backtest", "Backtest a spec", BacktestRequest, TRAIN_SERIES | {"folds": 2})
