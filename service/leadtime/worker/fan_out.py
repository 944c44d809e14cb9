"""Spreads a job's parts, such as folds or trials, over the workers.

A part is a row like any job's, so it is claimed, fenced and restarted by the same code. The job's own
worker takes parts too, and so never waits for a free worker: one worker is enough.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from leadtime.errors import Unavailable
from leadtime.jobs.records import LIVE, Job, Worker, new_id
from leadtime.jobs.store import delete_parts
from leadtime.worker.attempt import Attempt
from leadtime.worker.channel import Json

POLL_SECONDS = 0.05
_LONGEST_POLL_SECONDS = 0.4  # during a long part of its own, from which looking would take time


@dataclass(frozen=True)
class FinishedPart:
    id: str
    arguments: Json
    result: Json | None
    error: Json | None


def fan_out(
    attempt: Attempt,
    ask: Callable[[], Json | None],
    tell: Callable[[FinishedPart], None],
    is_over: Callable[[], bool] = lambda: False,
) -> None:
    """Run the task's `part` on all that `ask` gives, one a worker at a time, and `tell` each outcome.

    Ends when nothing is running and `ask` gives None, or as soon as `is_over`, which kills the rest.
    """
    with ThreadPoolExecutor(1) as own_thread:
        try:
            _Spread(attempt, own_thread, ask, tell).run(is_over)
        finally:
            attempt.write(lambda session, job: delete_parts(session, job.id), wait_for_space=True)


class _Spread:
    def __init__(
        self,
        attempt: Attempt,
        own_thread: ThreadPoolExecutor,
        ask: Callable[[], Json | None],
        tell: Callable[[FinishedPart], None],
    ) -> None:
        self._attempt, self._own_thread, self._ask, self._tell = attempt, own_thread, ask, tell
        self._resources = attempt.resources
        self._open: dict[str, Json] = {}
        self._own_part: Future[None] | None = None
        self._width = 1

    def run(self, is_over: Callable[[], bool]) -> None:
        pause = POLL_SECONDS
        while not is_over():
            self._attempt.check()
            waiting = self._collect()
            added = self._top_up()
            if not self._open:
                return
            if self._own_part is not None and self._own_part.done():
                self._own_part.result()
                self._own_part = None
            if self._own_part is None and (waiting or added):
                self._own_part = self._own_thread.submit(self._resources.run_job, (waiting + added)[0])
            if self._own_part is None:
                self._resources.stopping.wait(POLL_SECONDS)
            else:
                pause = POLL_SECONDS if waiting or added else min(1.1 * pause, _LONGEST_POLL_SECONDS)
                wait([self._own_part], pause)

    def _collect(self) -> list[str]:
        """Tell the parts that have ended, and give the ids of those that nobody has taken."""
        parts: list[Job] = []
        with suppress(Unavailable), self._resources.database.read() as session:
            self._width = max(1, session.scalar(select(func.count()).select_from(Worker)) or 0)
            parts = list(session.scalars(select(Job).where(Job.id.in_(self._open)).order_by(Job.created_at)))
        for part in parts:
            if part.status not in LIVE:
                self._tell(FinishedPart(part.id, self._open.pop(part.id), part.result, part.error))
        return [part.id for part in parts if part.status == "queued"]

    def _top_up(self) -> list[str]:
        added: dict[str, Json] = {}
        while len(self._open) + len(added) < self._width and (arguments := self._ask()) is not None:
            added[new_id()] = arguments
        if added:
            self._attempt.write(partial(self._add_parts, added))
            self._open |= added
        return list(added)

    def _add_parts(self, parts: dict[str, Json], session: Session, job: Job) -> None:
        session.execute(delete(Job).where(Job.id.in_(parts)))  # a repeat after a commit whose answer was lost
        for part_id, arguments in parts.items():
            part = Job(id=part_id, parent_id=job.id, kind=job.kind, model=job.model, arguments=arguments)
            part.dataset_id, part.request_id = job.dataset_id, job.request_id
            part.ticket = self._resources.queue.issue(session, part_id)
            session.add(part)
