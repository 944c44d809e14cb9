"""Runs a backtest: its folds are spread over the workers, and then pooled."""

from functools import partial

from sqlalchemy.orm import Session

from leadtime.datasets import chunks
from leadtime.jobs import predictions
from leadtime.jobs.records import BacktestChunk, Job
from leadtime.worker.attempt import Attempt
from leadtime.worker.channel import Json, Message
from leadtime.worker.context import JobContext
from leadtime.worker.fan_out import FinishedPart, fan_out
from leadtime.worker.task import Task
from leadtime_models.errors import TrainingError
from leadtime_models.spec import Spec
from leadtime_models.workflows.backtest.plan import FoldOptions, FoldPlan, plan_folds
from leadtime_models.workflows.backtest.pooling import pool
from leadtime_models.workflows.backtest.results import FoldSummary
from leadtime_models.workflows.backtest.scoring import run_fold
from leadtime_models.workflows.folds import Fold


def plan(context: JobContext, arguments: Json) -> Message:
    spec, origins = Spec.model_validate(arguments["spec"]), FoldOptions.model_validate(arguments)
    return Message(plan_folds(context.table, spec, origins).model_dump(mode="json"))


def run(attempt: Attempt) -> None:
    job = attempt.job
    planned = attempt.compute(plan, job.arguments).data
    unstarted = ({"spec": job.arguments["spec"], "fold": fold} for fold in planned["folds"])
    summaries: list[Json] = []

    def tell(part: FinishedPart) -> None:
        if error := part.error:
            raise TrainingError(error["code"], f"Fold {part.arguments['fold']['fold']}: {error['message']}")
        attempt.write(lambda session, _: predictions.adopt(session, job.id, part.id))
        summaries.append(part.result or {})
        attempt.report("folds", len(summaries), len(planned["folds"]))

    attempt.write(lambda session, _: predictions.discard(session, job.id))  # an earlier attempt's
    attempt.report("folds", 0, len(planned["folds"]))
    fan_out(attempt, lambda: next(unstarted, None), tell)
    result = attempt.compute(pool_folds, {"job": job.id, "plan": planned, "folds": summaries}).data

    def finish(session: Session, _job: Job) -> Json:
        predictions.discard(session, job.id, only_pooled=True)
        return result

    attempt.succeed(finish)


def run_part(context: JobContext, arguments: Json) -> Message:
    spec, fold = Spec.model_validate(arguments["spec"]), Fold.model_validate(arguments["fold"])
    result = run_fold(context.table, spec, fold, context, context.threads)
    for position, content in predictions.pieces_for_pooling(result.for_pooling):
        context.output(Message({"fold": fold.fold, "position": position, "rows": 0}, content))
    for position, rows in chunks.split(result.predictions):
        context.output(
            Message({"fold": fold.fold, "position": position, "rows": len(rows)}, chunks.encode(rows))
        )
    return Message(result.summary.model_dump(mode="json"))


def store_chunk(attempt: Attempt, output: Message) -> None:
    """A fold that is restarted makes the same chunks again, which replace these."""
    chunk = BacktestChunk(job_id=attempt.job.id, content=output.blob, **output.data)
    attempt.write(lambda session, _: session.merge(chunk))


def pool_folds(context: JobContext, arguments: Json) -> Message:
    folds = sorted(map(FoldSummary.model_validate, arguments["folds"]), key=lambda summary: summary.fold)
    parts = (
        context.read(partial(predictions.for_pooling, job_id=arguments["job"], fold=f.fold)) for f in folds
    )
    return Message(
        pool(context.table, FoldPlan.model_validate(arguments["plan"]), folds, parts).model_dump(mode="json")
    )


TASK = Task(run, (plan, pool_folds), run_part, store_chunk)
