"""Score a spec at several origins. Each fold trains only on its own past."""

import pyarrow as pa
from pydantic import Field

from leadtime.http.examples import TRAIN_SERIES
from leadtime.jobs.attempt import Attempt
from leadtime.jobs.channel import Json, Message
from leadtime.jobs.fan_out import FinishedPart, fan_out
from leadtime.jobs.kind import JobKind, JobRequest
from leadtime.jobs.workbench import Workbench
from leadtime.limits import Limits
from leadtime_models import resolve
from leadtime_models.errors import InputError, TrainingError
from leadtime_models.evaluation.backtest import (
    DEFAULT_FOLDS,
    Fold,
    FoldResult,
    plan_folds,
    run_fold,
    summarise,
)
from leadtime_models.spec import Spec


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


def plan(bench: Workbench, arguments: Json) -> Message:
    given = Spec.model_validate(arguments["spec"])
    resolved = resolve(given, bench.table)
    folds = plan_folds(bench.table, resolved, arguments["folds"], arguments["step"])
    # These defaults depend on the rows, so each fold chooses them from its own.
    spec = resolved.model_copy(update={"bounds": given.bounds, "training": given.training}).model_dump(
        mode="json"
    )
    return Message({"parts": [{"spec": spec, "fold": fold.model_dump(mode="json")} for fold in folds]})


def run(attempt: Attempt) -> None:
    parts = attempt.compute(plan, attempt.job.arguments).data["parts"]
    unstarted = iter(parts)
    results: list[FoldResult] = []

    def tell(part: FinishedPart) -> None:
        if error := part.error:
            raise TrainingError(error["code"], f"Fold {part.arguments['fold']['fold']}: {error['message']}")
        results.append(FoldResult.model_validate(part.result))
        attempt.report("folds", len(results), len(parts))

    attempt.report("folds", 0, len(parts))
    fan_out(attempt, lambda: next(unstarted, None), tell)
    summary = summarise(results).model_dump(mode="json")
    attempt.succeed(lambda _session, _job: summary)


def run_part(bench: Workbench, arguments: Json) -> Message:
    spec, fold = Spec.model_validate(arguments["spec"]), Fold.model_validate(arguments["fold"])
    return Message(run_fold(bench.table, spec, fold, bench, bench.threads).model_dump(mode="json"))


KIND = JobKind("backtest", "Backtest a spec", BacktestRequest, TRAIN_SERIES | {"folds": 2}, run, run_part)
