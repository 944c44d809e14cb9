"""A model's standing plan. Each plan is a dataset, which stays for as long as a forecast was made with it."""

from dataclasses import replace
from datetime import timedelta

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from leadtime.actuals.records import PlanRecord
from leadtime.datasets.fingerprint import fingerprint
from leadtime.datasets.store import release_dataset, save_dataset
from leadtime.db.engine import Database
from leadtime.errors import NotFound
from leadtime.registry.lookup import get_model, lock_model
from leadtime.tables.raw import ReadTable
from leadtime_models import Model
from leadtime_models.notices import Notice
from leadtime_models.operating.plan import check_plan

_GRACE = timedelta(hours=1)  # for whoever has just learnt of a plan that is being replaced


class StoredPlan(BaseModel):
    dataset: str = Field(description="Where its rows are. An issued forecast names this as its `plan`.")
    rows: int
    warnings: list[Notice]


def put_plan(database: Database, name: str, model: Model, read: ReadTable) -> StoredPlan:
    table = read.table
    warnings, digest = read.warnings + check_plan(model, table), fingerprint(table)
    with database.read() as session:
        plan = session.get(PlanRecord, name)
    if plan is None or plan.fingerprint != digest:
        dataset = save_dataset(database, replace(read, table=table), inline=True)
        with database.write() as session:
            _release(session, name)
            plan = session.merge(PlanRecord(model=name, dataset_id=dataset.id, fingerprint=digest))
    return StoredPlan(dataset=plan.dataset_id, rows=table.num_rows, warnings=warnings)


def get_plan(session: Session, name: str) -> PlanRecord:
    get_model(session, name)
    if plan := session.get(PlanRecord, name):
        return plan
    raise NotFound(f"Model {name!r} has no plan. PUT a table to /v1/models/{name}/plan.")


def delete_plan(session: Session, name: str) -> None:
    _release(session, name)
    session.delete(get_plan(session, name))


def _release(session: Session, name: str) -> None:
    lock_model(session, name).data_changes += 1
    session.flush()
    if plan := session.get(PlanRecord, name):
        release_dataset(session, plan.dataset_id, _GRACE)
