"""The backup and restore steps of docs/deployment.md, run as they are written there."""

import os
import re
import subprocess
from pathlib import Path

from tests.service.operations.support import Operated, weeks
from tests.support.jobs import accepted
from tests.support.sales import QUICK_SPEC, ROWS, sales

PAGE = Path(__file__).parents[2] / "docs" / "deployment.md"


def run_steps(heading, folder, **variables):
    section = PAGE.read_text().split(f"### {heading}\n")[1].split("\n#")[0]
    backup, restore = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)
    subprocess.run(["bash", "-ec", backup + restore], cwd=folder, env=os.environ | variables, check=True)


def check_restored(original, restored, model):
    for method, path, body in (("POST", f"{model}/predict", ROWS), ("GET", f"{model}/versions", None)):
        before, after = (service.http.request(method, path, json=body) for service in (original, restored))
        assert (after.status_code, after.json()) == (200, before.json())


def operate(service):
    model = Operated.train(service)
    model.issue()
    model.post(weeks(40))
    model("PUT", "/schedule", {"cron": "0 6 1 1 *"})
    return model


def check_operated(model, restored):
    copy = Operated(restored, model.path)
    assert copy("POST", "/forecast") == model("POST", "/forecast")
    for route in ("/actuals", "/plan", "/forecasts/latest", "/accuracy", "/schedule"):
        assert copy("GET", route) == model("GET", route)


def train_again(restored, model):
    dataset = restored.http.get(f"{model}/versions/1").json()["dataset"]
    return accepted(restored.http.post(f"{model}/train", json=QUICK_SPEC | {"table": {"dataset": dataset}}))


def test_sqlite(sqlite_service, start_service):
    model, weekly = sqlite_service.train(sales(), QUICK_SPEC), operate(sqlite_service)
    run_steps("SQLite", sqlite_service.folder)
    # tests/stored runs a job from a copy that was made in the same way.
    restored = start_service(f"sqlite:///{sqlite_service.folder}/restored.db", "--workers", "0")
    check_restored(sqlite_service, restored, model)
    check_operated(weekly, restored)
    assert train_again(restored, model)["status"] == "queued"


def test_postgres(postgres_service, postgres_url, postgres_binaries, start_service, tmp_path):
    model, weekly = postgres_service.train(sales(), QUICK_SPEC), operate(postgres_service)
    run_steps(
        "Postgres",
        tmp_path,
        PATH=f"{postgres_binaries}{os.pathsep}{os.environ['PATH']}",
        LEADTIME_DATABASE_URL=postgres_service.database_url,
        EMPTY_DATABASE_URL=postgres_url,
    )
    restored = start_service(postgres_url)
    check_restored(postgres_service, restored, model)
    check_operated(weekly, restored)
    assert restored.wait(train_again(restored, model))["version"] == 2
