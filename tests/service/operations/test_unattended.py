"""Sources, schedules and webhooks, on a service whose operator has set them up."""

import json
import sqlite3
import threading
from contextlib import closing
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from click.testing import CliRunner
from standardwebhooks import Webhook

from leadtime import Client, LeadtimeWarning
from leadtime.auth.keys import create_key
from leadtime.cli import main
from leadtime.db.engine import Database
from leadtime.operations.schedules import next_run
from leadtime.operations.schemas import Schedule
from leadtime.settings import Settings
from tests.service.operations.support import TABLE_SPEC, Operated, codes, plan, weeks
from tests.support.jobs import Deployment, trainer_of
from tests.support.processes import Service
from tests.support.waiting import wait_until

SECRET = "whsec_bm90IGEgcmVhbCBzZWNyZXQsIGp1c3QgYSB0ZXN0"
KEY = "an-admin-key-for-these-tests"
YEARLY = "0 6 1 1 *"


class Receiver(ThreadingHTTPServer):
    """Refuses each event the first time, so that only retries get through."""

    def __init__(self):
        self.tried, self.events = set(), {}
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                event, name = Webhook(SECRET).verify(body, dict(self.headers)), self.headers["webhook-id"]
                if name in receiver.tried:
                    receiver.events[name] = event
                self.send_response(204 if name in receiver.tried else 500)
                receiver.tried.add(name)
                self.end_headers()

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def told(self, model, kind):
        events = list(self.events.values())
        return [
            each["data"] for each in events if (each["type"], each["data"]["model"]) == (kind, model.name)
        ]


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as receiver:
        yield receiver
        receiver.shutdown()


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    path = tmp_path_factory.mktemp("warehouse") / "warehouse.db"
    with closing(sqlite3.connect(path)) as connection:
        weeks(0, 70).to_sql("sales", connection, index=False)
    return path


@pytest.fixture(scope="module")
def service(tmp_path_factory, warehouse, receiver):
    folder = tmp_path_factory.mktemp("service")
    sources = {"warehouse": f"sqlite:///{warehouse}", "away": f"sqlite:///{folder}/secret-place/none.db"}
    env = {
        "LEADTIME_SOURCES": json.dumps(sources),
        "LEADTIME_WEBHOOK_URL": f"http://127.0.0.1:{receiver.server_port}/secret-place",
        "LEADTIME_WEBHOOK_SECRET": SECRET,
        "LEADTIME_ADMIN_KEY": KEY,
    }
    service = Service(folder, f"sqlite:///{folder}/leadtime.db", env=env, key=KEY)
    try:
        yield service.wait_until_ready()
    finally:
        service.kill()
        print(service.log()[-5000:])
    assert "secret-place" not in service.log()


def until(week):
    return {"source": "warehouse", "query": f"SELECT * FROM sales WHERE week < '{weeks(week).week[0]}'"}


PLAN = {"source": "warehouse", "query": "SELECT week, store, promo FROM sales"}


def test_a_run_loads_retrains_and_issues_and_says_when_nothing_is_new(service, receiver):
    model = Operated.train(service, with_plan=False)
    model("PUT", "/schedule", {"cron": YEARLY, "actuals": until(42), "plan": PLAN, "retrain": True})
    first, second = model.job("/schedule/run"), model.job("/schedule/run")

    assert (first["version"], first["result"]["actuals"]["added"], codes(first["result"])) == (2, 24, [])
    assert (second["version"], codes(second["result"])) == (None, ["no_new_actuals"])
    assert [item["rows"] for item in model("GET", "/actuals/revisions")["items"]] == [24]
    assert [(item["id"], item["origin"]) for item in model("GET", "/forecasts")["items"]] == [
        (job["result"]["forecast"], "2025-10-20") for job in (second, first)
    ]
    assert model("GET", "/schedule")["last_job"] == second["id"]
    wait_until(lambda: len(receiver.told(model, "forecast.issued")) == 2)
    wait_until(lambda: len(receiver.told(model, "job.succeeded")) == 3)
    assert 1 in [event["version"] for event in receiver.told(model, "alias.moved")]


def test_a_failed_run_is_visible_and_notified(service, receiver):
    model = Operated.train(service)
    model("PUT", "/schedule", {"cron": YEARLY, "actuals": {"source": "away", "query": "SELECT 1"}})
    job = model.job("/schedule/run", ends="failed")

    assert (job["error"]["code"], model("GET", "/schedule")["last_status"]) == (
        "source_unavailable",
        "failed",
    )
    assert "secret-place" not in json.dumps(job)
    assert wait_until(lambda: receiver.told(model, "job.failed"))[0]["job"] == job["id"]
    for wrong in (
        {"cron": "often"},
        {"cron": "0 0 31 2 *"},
        {"timezone": "../Mars"},
        {"actuals": {"source": "other", "query": "SELECT 1"}},
        {"plan": {"source": "warehouse", "query": "DELETE FROM sales"}},
        {"forecast": {"horizon": "far"}},
    ):
        model("PUT", "/schedule", {"cron": YEARLY} | wrong, 422)


def test_a_run_that_is_killed_between_stages_doubles_nothing(service):
    model = Operated.train(service)
    model("PUT", "/schedule", {"cron": YEARLY, "actuals": until(42), "retrain": True})
    deployment = Deployment.of(service)
    with deployment.held_at_the_start():
        job = model("POST", "/schedule/run", status=202)
        wait_until(lambda: service.http.get(f"/v1/jobs/{job['id']}").json()["result"])
        model("POST", "/schedule/run", status=409)
        trainer_of(service).kill()
    job = service.wait(job)
    assert (job["status"], job["attempts"], job["result"]["actuals"]["added"]) == ("succeeded", 2, 24)

    # As if the worker had died after the retraining's commit.
    deployment.sql(f"DELETE FROM forecasts WHERE id = '{job['id']}'")
    deployment.sql(f"UPDATE jobs SET status = 'queued' WHERE id = '{job['id']}'")
    assert service.wait(job | {"status": "queued"})["attempts"] == 3
    assert [
        len(model("GET", route)["items"]) for route in ("/versions", "/forecasts", "/actuals/revisions")
    ] == [2, 1, 1]


def test_the_clock_starts_runs_and_missed_ones_make_one(service):
    model = Operated.train(service)
    model("PUT", "/schedule", {"cron": YEARLY})
    Deployment.of(service).sql(
        f"UPDATE schedules SET next_run = '2020-01-01 06:00:00' WHERE model = '{model.name}'"
    )
    often = Operated.train(service)
    often("PUT", "/schedule", {"cron": "* * * * * *", "forecast": None})

    wait_until(
        lambda: len(service.http.get(f"/v1/jobs?model={often.name}&status=succeeded").json()["items"]) > 3
    )
    often("DELETE", "/schedule")
    wait_until(lambda: model("GET", "/schedule")["last_status"] == "succeeded")
    assert len(model("GET", "/forecasts")["items"]) == 1
    assert datetime.fromisoformat(model("GET", "/schedule")["next_run"]).year > datetime.now().year - 1


@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        ("0 6 * * MON", "2027-03-21T00:00Z", ["2027-03-22T05:00Z", "2027-03-29T04:00Z"]),
        ("30 2 * * *", "2027-03-27T12:00Z", ["2027-03-28T01:00Z", "2027-03-29T00:30Z"]),
        ("30 2 * * *", "2027-10-30T12:00Z", ["2027-10-31T00:30Z", "2027-11-01T01:30Z"]),
        ("30 * * * *", "2027-10-31T00:00Z", ["2027-10-31T00:30Z", "2027-10-31T01:30Z"]),
    ],
)
def test_the_local_hour_holds_across_clock_changes(cron, start, expected):
    moment, schedule = datetime.fromisoformat(start), Schedule(cron=cron, timezone="Europe/Paris")
    for time in expected:
        moment = next_run(schedule, moment)
        assert moment == datetime.fromisoformat(time)


def test_a_break_is_announced_once_and_shows_in_the_metrics(service, receiver):
    model = Operated.train(service)
    gauge = f'leadtime_accuracy_degraded{{model="{model.name}"}}'
    for week in range(40, 46):
        model.issue()
        model.post(weeks(week).assign(units=lambda rows, week=week: rows.units + 12 * (week > 41)))
        if week == 41:
            assert not model("GET", "/accuracy")["degraded"]
            assert f"{gauge} 0.0" in service.http.get("/metrics").text

    assert "too low" in wait_until(lambda: receiver.told(model, "accuracy.degraded"))[0]["message"]
    assert f"{gauge} 1.0" in service.http.get("/metrics").text
    assert "degraded" in codes(model("GET", "/accuracy"))
    assert len(receiver.told(model, "accuracy.degraded")) == 1


def test_a_query_stands_for_any_table_but_only_with_an_admin_key(service):
    with Client(service.url, KEY) as client:
        version = client.train("from-a-query", until(40), **TABLE_SPEC)
        assert client.upload(until(40))["rows"] == 480
        assert len(client.predict("from-a-query", until(2))) == 24
        with pytest.warns(LeadtimeWarning, match="trained on"):
            assert client.evaluate("from-a-query", version["dataset"])["metrics"]["rows"] == 480
    with closing(Database(Settings(database_url=service.database_url))) as database:
        headers = {"Authorization": f"Bearer {create_key(database, 'reader', 'predict')}"}
    table_model, model = Operated(service, "/v1/models/from-a-query"), Operated.train(service)
    model.issue()
    for route in ("/predict", "/evaluate", "/drift"):
        table_model("POST", route, until(2), 403, headers)
        table_model("POST", route, {"dataset": version["dataset"]}, 403, headers)
    for members in ({"future": PLAN}, {"revision": 0}):
        model("POST", "/forecast", members, 403, headers)
    assert model("GET", "/forecasts/latest", headers=headers)["rows"] == 48


def test_the_week_from_the_command_line(service, tmp_path):
    model = Operated.train(service, with_plan=False)

    def run(command, *arguments):
        env = {"LEADTIME_URL": service.url, "LEADTIME_API_KEY": KEY}
        result = CliRunner().invoke(main, [command, model.name, *map(str, arguments)], env=env)
        assert result.exit_code == 0, result.output or result.exception
        return result.output

    weeks(40).to_csv(tmp_path / "week.csv", index=False)
    plan().to_csv(tmp_path / "plan.csv", index=False)
    assert "360 rows" in run("plan", tmp_path / "plan.csv")
    assert "promo" in run("drift", tmp_path / "plan.csv")
    run("issue", "--totals", "-o", tmp_path / "forecast.csv")
    assert "12 rows added" in run("actuals", tmp_path / "week.csv")
    assert "s11" in run("actuals", "--rows")
    assert "s03" in run("forecasts", "latest", "--series", "s03", "--totals")
    assert json.loads(run("accuracy", "--by", "step", "--json"))["data"][0][:2] == [1, 12]
    assert "version 2" in run("retrain", "--promote", "always")
    query = f"source:warehouse:{until(42)['query']}"
    assert "12 rows added" in run("schedule", "--cron", YEARLY, "--actuals", query, "--run")
    assert [item["revision"] for item in json.loads(run("actuals", "--take-back", 2, "--json"))] == [1]
    assert "Versions 2, 1 stay" in run("prune", "--keep", 1)
