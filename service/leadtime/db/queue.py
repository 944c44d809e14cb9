"""The queue, on DBOS Transact. No other module imports it.

An entry is a ticket that names a job. The worker that draws one tries to claim that job's row, so a
spare ticket does no harm, and a lost one is simply issued again.
"""

import logging
import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import closing, suppress
from contextvars import Context
from typing import Any
from uuid import uuid4

from dbos import DBOS, ClientScheduleInput, DBOSClient, DBOSConfig, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy import Dialect, Engine, event, func, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from leadtime.db.engine import Database
from leadtime.errors import DiskFull, Unavailable
from leadtime.settings import Settings

APPLICATION = "leadtime"
# DBOS's default is a hash of the code, which would strand queued jobs at every upgrade.
APPLICATION_VERSION = "1"
QUEUE = "jobs"
WORKFLOW = "run_job"
TICK = "schedule_tick"
_URGENT, _ORDINARY = 1, 2
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_SWEEP_BATCH = 5000
_POLL_SECONDS = 0.1
_WAKING_PAUSES = (0.002, 0.004, 0.008, 0.016, 0.032)


def migrate_queue(settings: Settings) -> None:
    _adopt_logs()
    url = _url(settings)
    DBOS.migrate(url)
    client = DBOSClient(
        system_database_url=url, serializer=DBOSPortableJSONSerializer(), application_name=APPLICATION
    )
    try:
        client.register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=_POLL_SECONDS)
    finally:
        client.destroy()


class Queue:
    """Issues tickets inside the caller's transaction."""

    def __init__(self, database: Database) -> None:
        _adopt_logs()
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
            lazy=True,
        )

    def issue(self, session: Session, job_id: str, *, urgent: bool = False) -> str:
        """The new ticket's id. An urgent one goes ahead of the jobs that have not yet started."""
        ticket = uuid4().hex
        options: EnqueueOptions = {
            "workflow_name": WORKFLOW,
            "queue_name": QUEUE,
            "workflow_id": ticket,
            "app_version": APPLICATION_VERSION,
            "priority": _URGENT if urgent else _ORDINARY,
        }
        self._client.enqueue_in_transaction(session, options, job_id)
        return ticket

    def set_schedules(self, wanted: Mapping[str, tuple[str, str]]) -> None:
        """Have DBOS tick for each name, by its cron expression and time zone, and for no other."""
        with suppress(SQLAlchemyError):  # workers try again
            held = {
                each["schedule_name"]: (each["schedule"], each["cron_timezone"])
                for each in self._client.list_schedules()
            }
            changed: list[ClientScheduleInput] = [
                {"schedule_name": name, "workflow_name": TICK, "schedule": cron, "cron_timezone": zone}
                for name, (cron, zone) in wanted.items()
                if held.get(name) != (cron, zone)
            ]
            if changed:
                self._client.apply_schedules(changed)
            for name in held.keys() - wanted.keys():
                self._client.delete_schedule(name)


def listen(
    settings: Settings, worker_id: str, run_job: Callable[[str], None], tick: Callable[[], None]
) -> None:
    """Draw tickets in this process, one at a time, and hear ticks. The functions below need this."""
    config: DBOSConfig = {
        "name": APPLICATION,
        "application_version": APPLICATION_VERSION,
        "executor_id": worker_id,
        "serializer": DBOSPortableJSONSerializer(),
        "scheduler_polling_interval_sec": 1,
        "run_migrations": False,
        "log_level": "WARNING",
        "system_database_url": _url(settings),
        "notification_listener_polling_interval_sec": 3600,  # for DBOS's messages, which we do not use
    }
    if settings.url.get_backend_name() != "sqlite":
        config["system_database_engine"] = _patient_engine(settings)
    DBOS(config=config)
    busy = threading.Event()

    # Attempts are counted on the job's row.
    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
    def workflow(job_id: str) -> None:
        busy.set()
        # Out of DBOS's sight: a job is never replayed, and it issues tickets as any client does.
        Context().run(run_job, job_id)
        busy.clear()
        threading.Thread(target=_draw_next, args=[busy], daemon=True).start()

    @DBOS.workflow(name=TICK)
    def on_schedule(_moment: Any, _context: Any) -> None:
        with suppress(Unavailable, DiskFull):  # the run stays due
            Context().run(tick)

    DBOS.launch()


def _draw_next(busy: threading.Event) -> None:
    """DBOS frees the worker's slot one commit after a job returns, and does not say when that is."""
    for pause in _WAKING_PAUSES:
        if busy.wait(pause):
            return
        DBOS.wake_queue(QUEUE)


def still_waiting(tickets: list[str]) -> set[str]:
    """Those of the tickets that no worker has drawn."""
    found = DBOS.list_workflows(workflow_ids=tickets, status="ENQUEUED", load_input=False, load_output=False)
    return {workflow.workflow_id for workflow in found}


def sweep_tickets(live_workers: Collection[str]) -> None:
    """Delete used tickets. Those that dead workers held go round once more, and are then used up."""
    held = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
    holders = {workflow.executor_id for workflow in held if workflow.executor_id}
    DBOS.recover_workflows(sorted(holders.difference(live_workers)))
    if used := DBOS.list_workflows(status=_ENDED, limit=_SWEEP_BATCH, load_input=False, load_output=False):
        DBOS.delete_workflows([workflow.workflow_id for workflow in used])


def _url(settings: Settings) -> str:
    """DBOS needs the database's name, which libpq may take from the user, a variable or a service file."""
    url = settings.url
    if not url.database:
        with closing(Database(settings)) as database, database.read() as session:
            url = url.set(database=session.scalar(select(func.current_database())))
    return url.render_as_string(hide_password=False)


def _patient_engine(settings: Settings) -> Engine:
    """An engine that waits for Postgres to come back. DBOS's own retries would slow to one a minute."""
    engine = Database(settings).engine

    @event.listens_for(engine, "do_connect")
    def connect(dialect: Dialect, _record: Any, arguments: list[Any], options: dict[str, Any]) -> Any:
        while True:
            try:
                return dialect.connect(*arguments, **options)
            except dialect.loaded_dbapi.OperationalError:
                time.sleep(1)

    return engine


def _adopt_logs() -> None:
    """DBOS prints in a format of its own unless its logger has a handler."""
    logger = logging.getLogger("dbos")
    logger.handlers = [logging.NullHandler()]
    logger.propagate = True
