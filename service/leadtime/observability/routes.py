"""/metrics, for Prometheus."""

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from leadtime.errors import Unavailable
from leadtime.http.dependencies import DatabaseDep, SettingsDep
from leadtime.observability.job_metrics import job_metrics

router = APIRouter(tags=["health"])


@dataclass
class _Scrape:
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


@router.get(
    "/metrics", summary="Requests, latency, rows and jobs, for Prometheus", response_class=PlainTextResponse
)
def metrics(request: Request, database: DatabaseDep, settings: SettingsDep) -> Response:
    """While the database is away, the figures about jobs are left out and `leadtime_database_up` is 0."""
    try:
        with database.read() as session:
            jobs = list(job_metrics(session, database.clock() - settings.worker_timeout_seconds))
            jobs += request.app.state.model_metrics(session)
    except Unavailable:
        jobs = []
    is_up = GaugeMetricFamily("leadtime_database_up", "Whether the database answered.", bool(jobs))
    is_full = GaugeMetricFamily(
        "leadtime_disk_full",
        "Whether SQLite's disk is full.",
        bool(database.disk and database.disk.is_full()),
    )
    work = GaugeMetricFamily(
        "leadtime_work_bytes", "Memory reserved in the process that answers.", request.app.state.budget.held
    )
    scrape = _Scrape([*request.app.state.metrics.collect(), is_up, is_full, work, *jobs])
    return Response(generate_latest(scrape), media_type=CONTENT_TYPE_PLAIN_0_0_4)
