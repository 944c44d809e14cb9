"""The rules that keep a job's row right, at moments that real faults hit only by chance."""

import threading
import time
from contextlib import closing
from datetime import timedelta

import pyarrow as pa
import pytest
from sqlalchemy import select

from leadtime.datasets.records import Dataset
from leadtime.db.base import utc_now
from leadtime.db.engine import Database
from leadtime.db.migrate import migrate
from leadtime.db.queue import Queue
from leadtime.errors import QueueFull
from leadtime.jobs.kinds.train import TrainRequest
from leadtime.jobs.records import Job, Worker, new_id
from leadtime.jobs.store import cancel_job
from leadtime.jobs.submitting import Submitter
from leadtime.limits import Limits
from leadtime.registry.aliases import set_alias
from leadtime.registry.lookup import find_number
from leadtime.settings import Settings
from leadtime.tables.raw import ReadTable
from leadtime.worker import leases, publishing, upkeep
from leadtime.worker.attempt import Attempt, Resources
from leadtime.worker.context import JobContext
from leadtime_models.monitor import Silent
from tests.support.jobs import line, spec


@pytest.fixture
def database(database_url):
    settings = Settings(database_url=database_url)
    migrate(settings)
    with closing(Database(settings)) as database:
        yield database


class QuietBench(Silent, JobContext):
    pass


class AttemptInThisProcess(Attempt):
    """Calls `after` once each computation is done, which is where a race would fall."""

    def __init__(self, database, job, after=lambda function: None):
        with database.write() as session:
            job = leases.claim(session, job.id, "a worker", new_id())
        super().__init__(job, Resources(database, Queue(database), None, threading.Event(), None))
        self.context = QuietBench(None, database, 1, {"model": job.model, "dataset": job.dataset_id})
        self.after = after

    def compute(self, function, arguments):
        answer = function(self.context, arguments)
        self.after(function)
        return answer

    def train(self):
        publishing.train_and_publish(self, self.job.arguments["spec"])


def submit(database, body=None, key=None, limits=None):
    job = Job(id=new_id(), kind="train", model="m", idempotency_key=key)
    table = ReadTable(pa.Table.from_pandas(line()))
    job.arguments = TrainRequest(**body or spec()).arguments()
    return Submitter(database, Queue(database), limits or Limits()).submit(
        job, {"table": table}, lambda: None
    )


def read(database, record, key):
    with database.read() as session:
        return session.get(record, key)


def number_of(database, ref):
    with database.read() as session:
        return find_number(session, "m", ref)


def test_an_attempt_that_was_replaced_writes_nothing(database):
    job = submit(database)
    late = AttemptInThisProcess(database, job)
    upkeep.restart_orphans(database, Queue(database), max_attempts=3)
    current = AttemptInThisProcess(database, job)
    for write in (late.train, lambda: late.fail("late", "Too late.")):
        with pytest.raises(leases.LeaseLost):
            write()
    assert number_of(database, "latest") is None
    current.train()
    done = read(database, Job, job.id)
    assert (done.status, done.attempts, done.version, done.error) == ("succeeded", 2, 1, None)


def test_a_job_cancelled_just_before_its_commit_makes_no_version(database):
    job = submit(database)

    def cancel(_function):
        with database.write() as session:
            cancel_job(session, job.id)

    with pytest.raises(leases.LeaseLost):
        AttemptInThisProcess(database, job, cancel).train()
    assert number_of(database, "latest") is None


def test_if_better_compares_again_when_the_champion_moves(database):
    for body in (spec(epochs=1), spec("never", epochs=60)):
        AttemptInThisProcess(database, submit(database, body)).train()

    def promote_the_good_one(function):
        if function is publishing.judge:
            with database.write() as session:
                set_alias(session, "m", "champion", 2, None)

    job = submit(database, spec("if_better", epochs=4))
    AttemptInThisProcess(database, job, promote_the_good_one).train()
    done = read(database, Job, job.id)
    assert (done.version, done.result["champion_version"], done.result["promoted"]) == (3, 2, False)
    assert number_of(database, "champion") == 2


def test_an_inline_dataset_goes_with_its_version_or_a_week_after_its_job(database):
    succeeds, fails = submit(database), submit(database)
    AttemptInThisProcess(database, succeeds).train()
    ended = utc_now()
    AttemptInThisProcess(database, fails).fail("any", "Any.")
    assert read(database, Dataset, succeeds.dataset_id).keep_until <= ended
    assert read(database, Dataset, fails.dataset_id).keep_until >= ended + timedelta(weeks=1)


def test_a_full_queue_refuses_new_jobs_but_not_a_repeat(database):
    limits = Limits(max_queued_jobs=1)
    first = submit(database, key="k", limits=limits)
    with pytest.raises(QueueFull, match="LEADTIME_MAX_QUEUED_JOBS"):
        submit(database, limits=limits)
    assert submit(database, key="k", limits=limits).id == first.id


def test_a_worker_that_has_just_started_gives_the_others_a_whole_timeout(database):
    with database.write() as session:
        session.add(Worker(id="silent", beat_at=0))
    heartbeat, started = upkeep.Heartbeat(database, "new", timeout=0.5), time.monotonic()
    while read(database, Worker, "silent"):
        heartbeat.beat()
        time.sleep(0.02)
    assert time.monotonic() - started > 0.5
    with database.read() as session:
        assert session.scalars(select(Worker.id)).all() == ["new"]
