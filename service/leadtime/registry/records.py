"""The registry's tables."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, ForeignKeyConstraint, Index
from sqlalchemy.orm import Mapped, mapped_column

import leadtime.datasets.records  # noqa: F401  (the table that `dataset_id` refers to)
from leadtime.db.base import Base, utc_now


def _belongs_to_version(ondelete: str) -> ForeignKeyConstraint:
    return ForeignKeyConstraint(["model", "number"], ["versions.model", "versions.number"], ondelete=ondelete)


class ModelRecord(Base):
    """A name's row outlives the model's deletion, so that no version number is used twice."""

    __tablename__ = "models"
    __table_args__ = (Index(None, "created_at", "name"),)

    name: Mapped[str] = mapped_column(primary_key=True)
    last_number: Mapped[int]
    latest: Mapped[int | None]  # null while the model has no versions
    revision: Mapped[int]  # grows with every change, which is how other processes notice one
    created_at: Mapped[datetime]
    data_changes: Mapped[int] = mapped_column(server_default="0")  # to its actuals and its plan


class VersionRecord(Base):
    __tablename__ = "versions"

    model: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    dataset_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id", ondelete="RESTRICT"), index=True)
    description: Mapped[dict[str, Any]]
    # Where known: its `job`, its spec as `asked` for, and the `revisions` of actuals that it learnt from.
    lineage: Mapped[dict[str, Any]] = mapped_column(server_default="{}")


class VersionPartRecord(Base):
    """The large parts of a version, such as its checkpoint and epochs, in chunks and away from the lists."""

    __tablename__ = "version_parts"
    __table_args__ = (_belongs_to_version("CASCADE"),)

    model: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    part: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class AliasRecord(Base):
    __tablename__ = "aliases"
    __table_args__ = (_belongs_to_version("RESTRICT"),)

    model: Mapped[str] = mapped_column(primary_key=True)
    alias: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int]


class AliasMoveRecord(Base):
    __tablename__ = "alias_moves"
    __table_args__ = (Index(None, "model", "id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    model: Mapped[str] = mapped_column(ForeignKey("models.name"))
    alias: Mapped[str]
    version: Mapped[int | None]  # null when the alias was deleted
    previous: Mapped[int | None]
    rollback: Mapped[bool]
    moved_at: Mapped[datetime] = mapped_column(default=utc_now)
    moved_by: Mapped[str | None]
