"""Retrains a model: the champion's spec, on its data as they are when the job starts."""

from functools import partial

from sqlalchemy import update
from sqlalchemy.orm import Session

from leadtime.actuals.data import ModelData
from leadtime.actuals.state import DataState, read_state
from leadtime.datasets.records import Dataset
from leadtime.datasets.store import save_dataset
from leadtime.jobs.records import Job, Json
from leadtime.operations.retraining import retrained_lineage
from leadtime.tables.expected import named_columns
from leadtime.tables.raw import ReadTable
from leadtime.worker.attempt import Attempt, Finish
from leadtime.worker.publishing import fit, judge, train_and_publish
from leadtime.worker.task import Task


def run(attempt: Attempt) -> None:
    arguments = attempt.job.arguments
    state = attempt.resources.read(partial(read_state, name=attempt.job.model, ref=arguments["version"]))
    retrain(attempt, state, arguments, attempt.succeed)


def retrain(attempt: Attempt, state: DataState, arguments: Json, finish: Finish) -> None:
    """The new version comes from the same table as the old, so that no revision is baked in."""
    dataset_id = state.version.dataset_id or attempt.resources.retry(
        partial(_keep_stored_rows, attempt, state)
    )

    def hold_dataset(_session: Session, job: Job) -> None:
        job.dataset_id = job.dataset = dataset_id

    attempt.write(hold_dataset)
    attempt.data = {"state": state.pinned(), "named": named_columns(arguments["spec"])}
    train_and_publish(
        attempt, arguments["spec"], rule=arguments["promote"], lineage=retrained_lineage(state), finish=finish
    )


def _keep_stored_rows(attempt: Attempt, state: DataState) -> str | None:
    """An imported version's rows become a dataset that is as old as the import."""
    database = attempt.resources.database
    data = ModelData.load(database, state)
    if (rows := data.uploaded()) is None:
        return None
    dataset = save_dataset(database, ReadTable(rows.table, [], data.version.reading), inline=True)
    with database.write() as session:
        session.execute(update(Dataset).filter_by(id=dataset.id).values(created_at=state.uploaded_at))
    return dataset.id


TASK = Task(run, (fit, judge))
