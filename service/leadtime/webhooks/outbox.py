"""An event commits with the change that it tells of, and is delivered later: a transactional outbox."""

from typing import Any, Literal
from uuid import uuid4

import orjson
from sqlalchemy.orm import Session

from leadtime.db.base import utc_now
from leadtime.webhooks.records import WebhookEvent

EventType = Literal["job.succeeded", "job.failed", "alias.moved", "forecast.issued", "accuracy.degraded"]


def announce(session: Session, event: EventType, data: dict[str, Any]) -> None:
    if session.info["settings"].webhook_url:
        payload = orjson.dumps({"type": event, "timestamp": utc_now(), "data": data}, option=orjson.OPT_UTC_Z)
        session.add(WebhookEvent(id=f"msg_{uuid4().hex}", payload=payload))
