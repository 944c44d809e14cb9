from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from prometheus_client.parser import text_string_to_metric_families

from leadtime.db.engine import Database
from leadtime.db.migrate import migrate_tables
from leadtime.jobs.records import Worker
from leadtime.observability.job_metrics import job_metrics
from leadtime.observability.metrics import MAX_MODEL_LABELS, Metrics
from leadtime.settings import Settings
from tests.support.sales import QUICK_SPEC, ROWS, sales
from tests.support.waiting import wait_until

PREDICT = "/v1/models/{name}/predict"


def scrape(service):
    families = text_string_to_metric_families(service.http.get("/metrics").raise_for_status().text)
    return [sample for family in families for sample in family.samples]


def total(samples, name, **labels):
    return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())


def test_requests_rows_and_jobs_are_counted(service):
    before = scrape(service)
    model = service.train(sales(), QUICK_SPEC)
    for body in (ROWS, ROWS, {"data": [[1]]}):
        service.http.post(f"{model}/predict", json=body)
    after, labels = scrape(service), {"route": PREDICT, "model": model.rpartition("/")[2]}
    assert total(after, "leadtime_requests_total", status="200", **labels) == 2
    assert total(after, "leadtime_requests_total", status="422", **labels) == 1
    assert total(after, "leadtime_request_seconds_count", **labels) == 3
    assert total(after, "leadtime_rows_total", **labels) == 4

    def growth(name, **labels):
        return total(after, name, kind="train", **labels) - total(before, name, kind="train", **labels)

    assert growth("leadtime_jobs_total", status="succeeded") == 1
    assert growth("leadtime_job_seconds_count") == growth("leadtime_job_seconds_bucket", le="3600.0") == 1
    assert 0 < growth("leadtime_job_seconds_sum") < 300
    assert total(after, "leadtime_workers") == total(after, "leadtime_database_up") == 1


def test_a_silent_worker_is_not_counted_as_live(database_url):
    migrate_tables(settings := Settings(database_url=database_url))
    with closing(Database(settings)) as database, database.write() as session:
        session.add_all([Worker(id="live", beat_at=database.clock()), Worker(id="killed", beat_at=0)])
        samples = [
            sample for family in job_metrics(session, database.clock() - 3600) for sample in family.samples
        ]
    assert total(samples, "leadtime_workers") == 1


def test_callers_cannot_make_up_labels(sqlite_service):
    for number in range(3):
        sqlite_service.http.post(f"/v1/models/invented{number}/predict", json=ROWS)
        sqlite_service.http.get(f"/invented{number}")
    sqlite_service.http.request("PURGE", "/health/live")
    text = sqlite_service.http.get("/metrics").text
    assert "invented" not in text and "PURGE" not in text


def test_models_past_the_bound_share_a_label():
    metrics = Metrics()
    for number in range(MAX_MODEL_LABELS + 50):
        metrics.record("POST", PREDICT, f"model-{number}", 200, 0.001, 1)
    samples = [sample for family in metrics.collect() for sample in family.samples]
    assert len({sample.labels["model"] for sample in samples if sample.labels}) == MAX_MODEL_LABELS + 1
    assert total(samples, "leadtime_rows_total", model="(other)") == 50


def test_several_processes_add_up(checkpoint, start_service, sqlite_url):
    service = start_service(sqlite_url, "--processes", "2", "--workers", "0")
    service.http.post("/v1/models/shared/versions", content=checkpoint).raise_for_status()
    assert service.submit("waiting", sales(), QUICK_SPEC).status_code == 202
    statuses = Counter()

    def predict(_):
        url = "/v1/models/shared/versions/1/predict"
        return service.http.post(url, json=ROWS, headers={"Connection": "close"}).status_code

    def both_have_served():
        with ThreadPoolExecutor(8) as threads:
            statuses.update(threads.map(predict, range(16)))
        return total(scrape(service), "leadtime_version_loads_total") == 2

    wait_until(both_have_served, every=0.5)
    assert list(statuses) == [200]
    # A request is counted just after its reply has been sent.
    wait_until(lambda: total(scrape(service), "leadtime_rows_total", model="shared") == 2 * statuses[200])
    samples = scrape(service)
    assert total(samples, "leadtime_requests_total", model="shared") == statuses[200]
    assert total(samples, "leadtime_queue_depth") == 1
