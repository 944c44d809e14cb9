from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Index
from sqlalchemy.orm import Mapped, mapped_column

from leadtime.db.base import Base, utc_now


class Dataset(Base):
    __tablename__ = "datasets"
    __table_args__ = (Index(None, "created_at", "id"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    rows: Mapped[int] = mapped_column(BigInteger)
    columns: Mapped[list[dict[str, Any]]]
    warnings: Mapped[list[dict[str, Any]]]
    conventions: Mapped[dict[str, Any]] = mapped_column("habits")
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    keep_until: Mapped[datetime | None]  # set on an inline dataset, which goes after it once nothing needs it

    @property
    def encoding(self) -> str | None:
        return self.conventions.get("encoding")

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.conventions.get("options", {}))


class Chunk(Base):
    """A run of a dataset's rows. Chunks are stored before their dataset, so they have no foreign key."""

    __tablename__ = "dataset_chunks"

    dataset_id: Mapped[str] = mapped_column(primary_key=True)
    first_row: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    rows: Mapped[int]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    parquet: Mapped[bytes]  # last, so that SQLite reads the other columns without passing over it
