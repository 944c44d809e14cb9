"""The jobs' tables. A job's row is the truth; the queue only tells workers which row to look at."""

from datetime import datetime
from typing import Any, Literal
from uuid import uuid4

from sqlalchemy import Double, ForeignKey, Index, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

import leadtime.datasets.records  # noqa: F401  (the table that `dataset_id` refers to)
from leadtime.db.base import Base, utc_now

Json = dict[str, Any]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
LIVE: tuple[Status, ...] = ("queued", "running")


def new_id() -> str:
    return uuid4().hex


class Job(Base):
    """A job, or with `parent_id` one part of a job: a fold or a trial, which clients never see."""

    __tablename__ = "jobs"
    __table_args__ = (
        UniqueConstraint("model", "idempotency_key"),
        Index(None, "parent_id", "created_at", "id"),
        Index(None, "model", "created_at", "id"),
        Index(None, "status", "created_at", "id"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    model: Mapped[str]
    parent_id: Mapped[str | None] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"))
    # Null once the job has ended, which frees the dataset to be deleted.
    dataset_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id", ondelete="RESTRICT"), index=True)
    dataset: Mapped[str | None]  # the same, for the record
    arguments: Mapped[dict[str, Any]]
    idempotency_key: Mapped[str | None]
    fingerprint: Mapped[str | None]
    request_id: Mapped[str | None]
    submitted_by: Mapped[str | None]

    status: Mapped[Status] = mapped_column(String, default="queued")
    attempts: Mapped[int] = mapped_column(default=0)
    ticket: Mapped[str]  # its latest entry in the queue
    lease: Mapped[str | None]  # new for each attempt; a write without it changes nothing
    worker_id: Mapped[str | None]
    progress: Mapped[dict[str, Any] | None]
    version: Mapped[int | None]
    result: Mapped[dict[str, Any] | None]
    error: Mapped[dict[str, Any] | None]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    @property
    def spec(self) -> Json | None:
        return self.arguments.get("spec")


class JobEpoch(Base):
    """An epoch of the job's latest attempt, for its event stream."""

    __tablename__ = "job_epochs"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    losses: Mapped[dict[str, Any]]


class BacktestChunk(Base):
    """Some of one fold's predictions, as Parquet."""

    __tablename__ = "backtest_chunks"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    fold: Mapped[int] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    rows: Mapped[int]
    content: Mapped[bytes]


class Worker(Base):
    """A worker that is taken to be alive. A running job whose worker has no row here is restarted."""

    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    beat_at: Mapped[float] = mapped_column(Double)  # epoch seconds on the database's clock
