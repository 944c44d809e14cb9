"""The tables of issued forecasts, their scores, and schedules."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

import leadtime.registry.records  # noqa: F401  (the tables that these refer to)
from leadtime.db.base import Base, utc_now


class ForecastRecord(Base):
    """Its id is that of the job that issued it, so no job can issue two."""

    __tablename__ = "forecasts"
    __table_args__ = (Index(None, "model", "created_at", "id"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str] = mapped_column(ForeignKey("models.name"))
    version: Mapped[int]  # no foreign key, since a forecast outlives its version
    revision: Mapped[int]
    plan: Mapped[str | None] = mapped_column(ForeignKey("datasets.id", ondelete="RESTRICT"), index=True)
    rows: Mapped[int] = mapped_column(BigInteger)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    members: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    summary: Mapped[dict[str, Any]]  # a ForecastSummary
    warnings: Mapped[list[dict[str, Any]]] = mapped_column(deferred=True)


class ForecastChunk(Base):
    """A slice of a chunk. Chunks are stored before their forecast, so they have no foreign key."""

    __tablename__ = "forecast_chunks"

    forecast_id: Mapped[str] = mapped_column(primary_key=True)
    share: Mapped[int] = mapped_column(primary_key=True)  # which worker's part of the series
    position: Mapped[int] = mapped_column(primary_key=True)
    first_time: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    last_time: Mapped[int] = mapped_column(BigInteger)
    # Of the whole chunk, in its first slice. The checksums of its series' ids find one without reading rows.
    rows: Mapped[int | None]
    checksums: Mapped[bytes | None]
    tables: Mapped[bytes]  # last, so that SQLite reads the other columns without passing over it


class ForecastScores(Base):
    """A forecast's sums of errors, kept until the actuals of its times change."""

    __tablename__ = "forecast_scores"

    forecast_id: Mapped[str] = mapped_column(ForeignKey("forecasts.id", ondelete="CASCADE"), primary_key=True)
    grouping: Mapped[str] = mapped_column(primary_key=True)
    actuals: Mapped[str]  # which actuals they come from, as JSON
    sums: Mapped[bytes]


class AccuracyCheck(Base):
    """The last test of whether a model has degraded."""

    __tablename__ = "accuracy_checks"

    model: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    checked: Mapped[int]  # the model's `revision` then; another check is due once that has grown
    claimed_until: Mapped[datetime | None]  # by the worker that is checking
    degradation: Mapped[str | None]  # in words; null while the model is healthy
    metrics: Mapped[dict[str, Any] | None]


class ScheduleRecord(Base):
    __tablename__ = "schedules"

    model: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    definition: Mapped[dict[str, Any]]
    next_run: Mapped[datetime]  # moved on in the transaction that queues a run, so each happens once
    last_job: Mapped[str | None]
    set_by: Mapped[str | None]
