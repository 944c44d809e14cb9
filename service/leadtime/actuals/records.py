"""The tables of a model's posted actuals and its plan. Their rows are datasets."""

from datetime import datetime
from typing import Literal

from sqlalchemy import JSON, BigInteger, ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column

import leadtime.registry.records  # noqa: F401  (the tables that these refer to)
from leadtime.db.base import Base, utc_now

Mode = Literal["replace", "append"]


class Revision(Base):
    """One post of actuals. One that was taken back keeps its row, so that its number is not used again."""

    __tablename__ = "revisions"

    model: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    # Null once it has been taken back.
    dataset_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id", ondelete="RESTRICT"), index=True)
    mode: Mapped[Mode] = mapped_column(String)
    rows: Mapped[int] = mapped_column(BigInteger)
    added: Mapped[int] = mapped_column(BigInteger)
    changed: Mapped[int] = mapped_column(BigInteger)
    # The times hold for versions whose rows have this shape, and let them pass over what they do not need.
    shape: Mapped[str]
    first_time: Mapped[int] = mapped_column(BigInteger)
    last_time: Mapped[int] = mapped_column(BigInteger)
    data_end: Mapped[str | int | None] = mapped_column(JSON(none_as_null=True))
    through: Mapped[str | None]
    idempotency_key: Mapped[str | None]
    fingerprint: Mapped[str | None]
    posted_by: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class PlanRecord(Base):
    __tablename__ = "plans"

    model: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id", ondelete="RESTRICT"))
    fingerprint: Mapped[str]
