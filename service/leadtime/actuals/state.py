"""Which table, revisions and plan make up a version's data at one moment. Nothing here reads their rows."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from leadtime.actuals.records import PlanRecord, Revision
from leadtime.datasets.store import find_dataset
from leadtime.errors import Conflict, Invalid
from leadtime.names import CHAMPION, LATEST
from leadtime.registry.lookup import find_number, get_model, get_version
from leadtime.registry.records import VersionRecord


@dataclass(frozen=True)
class DataState:
    version: VersionRecord
    uploaded_at: datetime  # of the version's table, or of the version itself where that was imported
    revisions: list[Revision]  # those that stand, oldest first
    plan: str | None  # a dataset
    changes: int  # the model's `data_changes`
    model_revision: int  # its `revision`, which counts changes of any kind
    own_rows_only: bool = False

    @property
    def name(self) -> str:
        return self.version.model

    @property
    def revision(self) -> int:
        return self.revisions[-1].number if self.revisions else 0

    @property
    def learnt(self) -> set[int]:
        """The revisions that the version was retrained on, and so has among its own rows."""
        return set(self.version.lineage.get("revisions", ()))

    @property
    def uploaded_end(self) -> str | int | None:
        """A retrained version's own rows go on past its table."""
        end: str | int | None = self.version.lineage.get(
            "uploaded_end", self.version.description.get("data_end")
        )
        return end

    @property
    def data_end(self) -> str | int | None:
        end = self.uploaded_end
        for revision in self.revisions:
            end = revision.data_end if is_later(revision.data_end, end) else end
        return end

    def at(self, revision: int | None) -> "DataState":
        """The state just after that revision, less those that have since been taken back."""
        if revision is None:
            return self
        if revision and revision not in (each.number for each in self.revisions):
            raise Invalid(
                f"Model {self.name!r} has no revision {revision}, or it has been taken back. "
                f"GET /v1/models/{self.name}/actuals/revisions lists those that stand.",
                ("body", "revision"),
            )
        earlier = [each for each in self.revisions if each.number <= revision]
        return replace(self, revisions=earlier, own_rows_only=not revision)

    def pinned(self) -> dict[str, Any]:
        """For `pinned_state`, so that every process of a job works on the same rows."""
        numbers = [revision.number for revision in self.revisions]
        return {"number": self.version.number, "revisions": None if self.own_rows_only else numbers}


def read_state(session: Session, name: str, ref: str | int | None = None) -> DataState:
    """By default the champion's, or the latest version's while there is no champion."""
    model = get_model(session, name)  # first, so that its counts are never newer than the rest
    counts = model.data_changes, model.revision
    version = get_version(session, name, ref or find_number(session, name, CHAMPION) or LATEST)
    uploaded_at = (
        find_dataset(session, version.dataset_id).created_at if version.dataset_id else version.created_at
    )
    plan = session.scalar(select(PlanRecord.dataset_id).filter_by(model=name))
    revisions = list(session.scalars(standing_revisions(name).order_by(Revision.number)))
    return DataState(version, uploaded_at, revisions, plan, *counts)


def pinned_state(session: Session, name: str, number: int, revisions: Collection[int] | None) -> DataState:
    state = read_state(session, name, number)
    if revisions is None:
        return state.at(0)
    if gone := set(revisions) - {revision.number for revision in state.revisions}:
        raise Conflict(f"Revision {min(gone)} was taken back while the job ran. Submit it again.")
    return replace(
        state, revisions=[revision for revision in state.revisions if revision.number in revisions]
    )


def standing_revisions(name: str) -> Select[Revision]:
    return select(Revision).where(Revision.model == name, Revision.dataset_id.is_not(None))


def is_later(one: object, other: object) -> bool:
    """For times as replies spell them. False where they do not compare."""
    if isinstance(one, int) and isinstance(other, int):
        return one > other
    try:
        first, second = datetime.fromisoformat(str(one)), datetime.fromisoformat(str(other))
    except ValueError:
        return False
    if first.tzinfo and second.tzinfo:
        return first > second
    return first.replace(tzinfo=None) > second.replace(tzinfo=None)
