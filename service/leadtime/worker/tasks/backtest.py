"""Runs a backtest: its folds are spread over the workers."""

from leadtime.worker.attempt import Attempt
from leadtime.worker.channel import Json, Message
from leadtime.worker.context import JobContext
from leadtime.worker.fan_out import FinishedPart, fan_out
from leadtime.worker.task import Task
from leadtime_models import resolve
from leadtime_models.errors import TrainingError
from leadtime_models.spec import Spec
from leadtime_models.workflows.backtest.folds import Fold, FoldResult, plan_folds, run_fold, summarise


def plan(context: JobContext, arguments: Json) -> Message:
    given = Spec.model_validate(arguments["spec"])
    resolved = resolve(given, context.table)
    folds = plan_folds(context.table, resolved, arguments["folds"], arguments["step"])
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


def run_part(context: JobContext, arguments: Json) -> Message:
    spec, fold = Spec.model_validate(arguments["spec"]), Fold.model_validate(arguments["fold"])
    return Message(run_fold(context.table, spec, fold, context, context.threads).model_dump(mode="json"))


TASK = Task(run, (plan,), run_part)
