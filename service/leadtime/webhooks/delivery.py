"""Delivers the outbox, signed as the Standard Webhooks specification says (standardwebhooks.com).

Every `serve` and `worker` command runs one of these threads. They share the work through the table.
"""

import hmac
import logging
import threading
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import timedelta

import httpx
import structlog
from sqlalchemy import delete, select, update

from leadtime.db.base import utc_now
from leadtime.db.engine import Database
from leadtime.errors import DiskFull, Unavailable
from leadtime.settings import Settings
from leadtime.webhooks.records import WebhookEvent

POLL_SECONDS = 0.25
TIMEOUT_SECONDS = 15
LONGEST_PAUSE = timedelta(minutes=10)
GIVE_UP_AFTER = timedelta(days=7)
_CLAIM = timedelta(seconds=2 * TIMEOUT_SECONDS)  # after which another process takes over from a dead one

log = structlog.get_logger()


@contextmanager
def delivering_webhooks(settings: Settings) -> Iterator[None]:
    stopping = threading.Event()
    if settings.webhook_url:
        logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs the URL, which may hold a token
        threading.Thread(target=_deliver_until, args=(stopping, settings), daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


def _deliver_until(stopping: threading.Event, settings: Settings) -> None:
    # A proxy from the environment cannot reach this machine's loopback.
    direct = dict.fromkeys(["all://127.0.0.1", "all://localhost", "all://[::1]"])
    with (
        closing(Database(settings)) as database,
        httpx.Client(timeout=TIMEOUT_SECONDS, mounts=direct) as http,
    ):
        while not stopping.wait(POLL_SECONDS):
            try:
                with suppress(Unavailable, DiskFull):
                    while not stopping.is_set() and (event := _claim_next(database)):
                        _record(database, event, _post(http, settings, event))
            except Exception:
                log.exception("webhook delivery hit a fault")


def _claim_next(database: Database) -> WebhookEvent | None:
    due = select(WebhookEvent).where(WebhookEvent.due_at <= utc_now()).order_by(WebhookEvent.due_at).limit(1)
    with database.read() as session:  # so that an idle look takes no write lock
        if session.scalar(due) is None:
            return None
    with database.write() as session:
        if event := session.scalar(due.with_for_update(skip_locked=True)):
            event.attempts += 1
            event.due_at = utc_now() + _CLAIM
        return event


def _post(http: httpx.Client, settings: Settings, event: WebhookEvent) -> str | None:
    """Why the receiver did not accept it, if it did not."""
    now = str(int(time.time()))
    signature = hmac.digest(settings.webhook_key, f"{event.id}.{now}.".encode() + event.payload, "sha256")
    headers = {
        "content-type": "application/json",
        "webhook-id": event.id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }
    try:
        with http.stream("POST", str(settings.webhook_url), content=event.payload, headers=headers) as reply:
            return None if reply.is_success else f"status {reply.status_code}"
    except httpx.HTTPError as error:
        return type(error).__name__


def _record(database: Database, event: WebhookEvent, failure: str | None) -> None:
    # Tries count too, so that an event that waited out our own downtime still gets many.
    gives_up = utc_now() - event.created_at > GIVE_UP_AFTER and event.attempts > 100
    if failure:
        say = log.error if gives_up else log.warning
        say("webhook not accepted", id=event.id, cause=failure, attempt=event.attempts, given_up=gives_up)
    pause = min(timedelta(seconds=1.5 ** min(event.attempts - 1, 20)), LONGEST_PAUSE)
    with database.write() as session:
        if failure and not gives_up:
            session.execute(update(WebhookEvent).filter_by(id=event.id).values(due_at=utc_now() + pause))
        else:
            session.execute(delete(WebhookEvent).filter_by(id=event.id))
