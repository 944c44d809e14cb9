"""Queue depth, and jobs' outcomes and times. They are read from the database at each scrape, so every
API process reports the same figures, whichever machine did the work."""

from collections.abc import Iterator
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from sqlalchemy import ColumnElement, case, extract, func, select
from sqlalchemy.orm import Session

from leadtime.jobs.records import LIVE, Job, Worker

_BUCKETS = (1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0, 14400.0)
_SECONDS_A_DAY = 86_400
_IS_WHOLE_JOB = Job.parent_id.is_(None)  # folds and trials have rows too


def job_metrics(session: Session, live_since: ColumnElement[float]) -> Iterator[Metric]:
    ended = CounterMetricFamily("leadtime_jobs", "Jobs that have ended.", labels=["kind", "status"])
    live = dict.fromkeys(LIVE, 0)
    counts = select(Job.kind, Job.status, func.count()).where(_IS_WHOLE_JOB).group_by(Job.kind, Job.status)
    for kind, status, count in session.execute(counts):
        if status in live:
            live[status] += count
        else:
            ended.add_metric([kind, status], count)
    yield ended
    yield GaugeMetricFamily("leadtime_queue_depth", "Jobs waiting for a worker.", live["queued"])
    yield GaugeMetricFamily("leadtime_jobs_running", "Jobs that a worker has taken.", live["running"])
    # Only workers remove a dead worker's row, so the rows outlast the last of them.
    workers = session.scalar(select(func.count()).where(Worker.beat_at >= live_since))
    yield GaugeMetricFamily("leadtime_workers", "Live training workers.", workers)
    yield _durations(
        session, "leadtime_job_wait_seconds", "Time in the queue.", Job.created_at, Job.started_at
    )
    yield _durations(
        session, "leadtime_job_seconds", "Time from start to end.", Job.started_at, Job.finished_at
    )


def _durations(session: Session, name: str, meaning: str, start: Any, end: Any) -> Metric:
    seconds = _seconds_between(session, start, end)
    within = [func.sum(case((seconds <= bound, 1), else_=0)) for bound in _BUCKETS]
    query = (
        select(Job.kind, func.sum(seconds), *within, func.count())
        .where(_IS_WHOLE_JOB, start.is_not(None), end.is_not(None))
        .group_by(Job.kind)
    )
    family = HistogramMetricFamily(name, meaning, labels=["kind"])
    for kind, total, *counts in session.execute(query):
        family.add_metric([kind], list(zip([*map(str, _BUCKETS), "+Inf"], counts, strict=True)), float(total))
    return family


def _seconds_between(session: Session, start: Any, end: Any) -> ColumnElement[Any]:
    if session.get_bind().dialect.name == "sqlite":
        return (func.julianday(end) - func.julianday(start)) * _SECONDS_A_DAY
    return extract("epoch", end - start)
