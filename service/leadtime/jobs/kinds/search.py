"""Try kinds and their options, and train the best as a version."""

import pyarrow as pa
from pydantic import Field

from leadtime.http.examples import TRAIN_TABLE
from leadtime.jobs.kind import JobKind, JobRequest
from leadtime.limits import Limits
from leadtime_models.errors import InputError
from leadtime_models.spec import Spec
from leadtime_models.workflows.search.plan import plan_search


class SearchRequest(JobRequest):
    """Compare kinds and their options on the rows before the validation part. The winner becomes a version,
    whose metrics come from rows that the search never saw. Options that the body sets stay fixed.
    """

    kinds: list[str] | None = Field(
        None,
        min_length=1,
        description="By default the kind of `estimator`, or with none, all that can honour the spec.",
    )
    trials: int = Field(50, ge=1, description="The most to run. The first are each kind's defaults.")
    max_seconds: float | None = Field(
        None,
        gt=0,
        description="For the trials and the winner's training. Allow ten times a plain training. A kind "
        "with no `training.max_seconds` can overrun it.",
    )

    def check(self, table: pa.Table, limits: Limits) -> list[Spec]:
        limits.check_option("max_trials", self.trials, "trials")
        starts = plan_search(table, self.spec, self.kinds)
        if self.kinds and self.trials < len(starts):
            raise InputError(f"Trying {len(starts)} kinds takes at least {len(starts)} trials.", ("trials",))
        return [Spec.model_validate(start.resolved) for start in starts]


EXAMPLE = {name: TRAIN_TABLE[name] for name in ("table", "target")} | {
    "kinds": ["linear", "boosting"],
    "trials": 2,
}
KIND = JobKind("search", "Search for the best kind and options", SearchRequest, EXAMPLE)
