"""Issues a forecast. Each worker takes a share of the series, and stores its chunks as they are made."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial, reduce
from itertools import count
from operator import or_

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from leadtime.actuals.state import read_state
from leadtime.datasets.store import find_dataset
from leadtime.jobs.records import Job, Worker
from leadtime.names import CHAMPION
from leadtime.operations import forecasts
from leadtime.operations.issuing import issue_batches, series_cells, with_plan
from leadtime.operations.records import ForecastChunk, ForecastRecord
from leadtime.operations.schemas import IssueRequest
from leadtime.worker.attempt import Attempt, Finish
from leadtime.worker.channel import Json, Message
from leadtime.worker.context import JobContext
from leadtime.worker.fan_out import FinishedPart, fan_out
from leadtime.worker.task import Task
from leadtime_models import SeriesModel
from leadtime_models.errors import InputError, TrainingError
from leadtime_models.notices import Notice
from leadtime_models.operating.issued import ForecastSummary
from leadtime_models.operating.issuing import can_be_shared
from leadtime_models.series.data.warnings import merged_warnings

_CELLS_A_SHARE = 50_000  # for fewer, another worker would spend longer loading the version than forecasting


def run(attempt: Attempt) -> None:
    issue(attempt, attempt.job.arguments["spec"], attempt.job.arguments["tables"], attempt.succeed)


def issue(attempt: Attempt, members: Json, tables: dict[str, str], finish: Finish) -> None:
    """`tables` gives the dataset of each member that is a table."""
    job, body = attempt.job, IssueRequest.model_validate(members)
    state = attempt.resources.read(partial(read_state, name=job.model, ref=body.version or CHAMPION)).at(
        body.revision
    )
    workers = (
        attempt.resources.read(lambda session: session.scalar(select(func.count()).select_from(Worker))) or 1
    )
    shares = (
        max(1, min(workers, series_cells(state) // _CELLS_A_SHARE)) if can_be_shared(members | tables) else 1
    )
    attempt.write(lambda session, _: session.execute(delete(ForecastChunk).filter_by(forecast_id=job.id)))

    whole = {
        "data": state.pinned(),
        "members": members,
        "tables": tables,
        "plan": state.plan,
        "shares": shares,
    }
    results = _run_shares(attempt, [whole | {"share": share} for share in range(shares)])
    if not (
        summaries := [ForecastSummary(**summary) for result in results for summary in result["summaries"]]
    ):
        raise InputError("There is nothing to forecast: every series has ended.")
    plan = tables.get("future") or (state.plan if results[0]["used_plan"] else None)
    warnings = merged_warnings([Notice(**warning) for result in results for warning in result["warnings"]])

    def store(session: Session, _job: Job) -> Json:
        forecast = ForecastRecord(
            id=job.id,
            model=job.model,
            version=state.version.number,
            revision=state.revision,
            plan=plan and find_dataset(session, plan).id,
            rows=sum(result["rows"] for result in results),
            members=members,
            summary=reduce(or_, summaries).model_dump(mode="json"),
            warnings=[warning.model_dump(mode="json") for warning in warnings],
        )
        forecasts.add_forecast(session, forecast)
        return {"forecast": forecast.id}

    finish(store)


def _run_shares(attempt: Attempt, shares: list[Json]) -> list[Json]:
    attempt.report("forecasting", 0, len(shares))
    if len(shares) == 1:
        return [attempt.compute(issue_share, shares[0], store_chunk).data]
    unstarted, results = iter(shares), {}

    def tell(part: FinishedPart) -> None:
        if part.error or part.result is None:
            raise TrainingError(**part.error or {})
        results[part.arguments["share"]] = part.result
        attempt.report("forecasting", len(results), len(shares))

    fan_out(attempt, lambda: next(unstarted, None), tell)
    return [results[share] for share in sorted(results)]


def issue_share(context: JobContext, arguments: Json) -> Message:
    data, share = context.load_data(arguments["data"]), arguments["share"]
    reads = {name: context.load_dataset(dataset_id) for name, dataset_id in arguments["tables"].items()}
    given = IssueRequest.model_validate(arguments["members"]).arguments() | {
        name: read.table for name, read in reads.items()
    }
    members = context.patiently(lambda: with_plan(data, given, arguments["plan"]))
    threads = {"threads": context.threads} if isinstance(data.version, SeriesModel) else {}
    warnings, summaries, rows = [each for read in reads.values() for each in read.warnings], [], 0
    batches = context.patiently(lambda: issue_batches(data, members | threads, share, arguments["shares"]))
    positions, sending = count(), list[Future[None]]()
    with ThreadPoolExecutor(1) as sender:  # so that the next batch is made while the worker stores this one
        for batch in batches:
            packed = [forecasts.pack_chunk(chunk) for chunk in batch.rows.chunks()]
            for sent in sending:
                sent.result()
            outputs = (
                Message({"share": share, "position": next(positions), "index": index}, blob)
                for index, blob in packed
            )
            sending = [sender.submit(context.output, output) for output in outputs]
            rows += batch.rows.rows.num_rows
            warnings += batch.warnings
            summaries += [batch.summary.model_dump(mode="json")] if batch.summary else []
    for sent in sending:
        sent.result()
    told = [dict(warning) for warning in warnings + data.warnings]
    return Message(
        {"rows": rows, "summaries": summaries, "warnings": told, "used_plan": members is not given}
    )


def store_chunk(attempt: Attempt, output: Message) -> None:
    forecast_id = attempt.job.parent_id or attempt.job.id
    attempt.write(
        lambda session, _: forecasts.store_chunk(session, forecast_id, packed=output.blob, **output.data)
    )


TASK = Task(run, (), issue_share, store_chunk)
