"""Runs a job from its claim to whichever way it ends."""

import threading
import time
from contextlib import suppress
from functools import partial

import structlog
from sqlalchemy.orm import Session

from leadtime.db.engine import Database
from leadtime.db.queue import Queue
from leadtime.errors import DiskFull, Problem, SourceAway
from leadtime.jobs.records import Job, new_id
from leadtime.settings import Settings
from leadtime.worker import leases
from leadtime.worker.attempt import Attempt, Resources, Stopping, log_context
from leadtime.worker.tasks import TASKS
from leadtime.worker.trainer import Crashed, Trainer
from leadtime.worker.training_process import INTERNAL_ERROR, describe_refusal
from leadtime_models.errors import CheckpointError, InputError, TrainingError

log = structlog.get_logger()


class Runner:
    def __init__(
        self, settings: Settings, database: Database, trainer: Trainer, id: str, stopping: threading.Event
    ) -> None:
        self.resources = Resources(database, Queue(database), trainer, stopping, self.run_job)
        self._worker_id, self._max_attempts = id, settings.max_attempts

    def run_job(self, job_id: str) -> None:
        claim = partial(leases.claim, job_id=job_id, worker_id=self._worker_id, lease=new_id())
        with suppress(Stopping):
            if job := self.resources.write(claim, wait_for_space=True):
                with structlog.contextvars.bound_contextvars(**log_context(job)):
                    self._run_claimed(Attempt(job, self.resources))

    def _run_claimed(self, attempt: Attempt) -> None:
        say, started = log.debug if attempt.job.parent_id else log.info, time.monotonic()
        say("job started")
        try:
            outcome = self._settle(attempt)
        except leases.LeaseLost:
            outcome = "cancelled or taken over"
        except Stopping:
            with suppress(leases.LeaseLost):
                attempt.write(lambda session, job: leases.hand_back(session, self.resources.queue, job))
            outcome = "handed back"
        say("job ended", outcome=outcome, seconds=round(time.monotonic() - started, 3))
        self.resources.trainer.release_memory()

    def _settle(self, attempt: Attempt) -> str:
        """Do the work, and record how it went."""
        try:
            _work(attempt)
        except (leases.LeaseLost, Stopping):
            raise
        except Crashed as crash:
            attempt.check()  # a signal that stops this worker may have reached its child first
            log.warning("training process crashed", cause=str(crash))
            attempt.write(partial(self._retry_or_fail, crash), wait_for_space=True)
            return "crashed"
        except TrainingError as error:
            attempt.fail(error.code, str(error))
        except DiskFull as error:
            attempt.fail("disk_full", error.detail)
        except SourceAway as error:
            attempt.fail("source_unavailable", error.detail)
        except (InputError, Problem, CheckpointError) as error:
            attempt.fail(*describe_refusal(error))
        except Exception:
            log.exception("job hit a fault")
            attempt.fail(*INTERNAL_ERROR)
        else:
            return "succeeded"
        return "failed"

    def _retry_or_fail(self, crash: Crashed, session: Session, job: Job) -> None:
        leases.retry_or_fail(session, self.resources.queue, job, self._max_attempts, crash.code, str(crash))


def _work(attempt: Attempt) -> None:
    job = attempt.job
    task = TASKS.get(job.kind)
    if task is None:
        raise TrainingError("unknown_kind", f"This worker has no {job.kind!r} jobs. Upgrade the workers.")
    if job.parent_id is None:
        task.run(attempt)
        return
    assert task.part is not None
    result = attempt.compute(task.part, job.arguments, task.store_output).data
    attempt.succeed(lambda _session, _job: result)
