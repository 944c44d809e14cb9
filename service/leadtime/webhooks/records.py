from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from leadtime.db.base import Base, utc_now


class WebhookEvent(Base):
    """An event that the receiver has not yet accepted."""

    __tablename__ = "webhook_events"

    id: Mapped[str] = mapped_column(primary_key=True)
    payload: Mapped[bytes]
    attempts: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    due_at: Mapped[datetime] = mapped_column(default=utc_now, index=True)
