"""What earlier releases stored still opens, and gives the answers that it gave then. make.py records it."""

import gzip
import json
import subprocess
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest

from leadtime import Client, LeadtimeWarning
from leadtime.client import LeadtimeError
from tests.support.sales import sales

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/recorded.json"))


def answers(reply):
    """Every number and label that a prediction or a forecast holds, in order."""
    if "predictions" in reply:
        tables = [reply["predictions"], *reply["quantiles"].values()]
    else:
        added = len({"first_step", "last_step"} & set(reply["totals"]["columns"]))  # they come last
        tables = [reply["forecast"]["data"], [row[: len(row) - added] for row in reply["totals"]["data"]]]
    return [cell for table in tables for row in table for cell in row]


def check_call(service, model, call):
    reply = service.http.post(f"{model}/{call['route']}", json=call["body"])
    assert reply.status_code == 200, reply.text
    recorded = answers(call["reply"])
    close = [pytest.approx(cell, rel=1e-4) if isinstance(cell, float) else cell for cell in recorded]
    assert answers(reply.json()) == close, model


def check_a_weeks_work(client):
    """On versions that may be older than any of these features."""
    week = sales().groupby("store", as_index=False).last()
    week["week"] += pd.Timedelta(weeks=1)
    client.set_plan("table-ensemble", week)
    client.issue("series-ensemble")
    with pytest.warns(LeadtimeWarning, match="Retrain with `series`"):
        client.issue("table-ensemble")
    for name, scored in (("series-ensemble", 2), ("table-ensemble", 0)):
        assert client.post_actuals(name, week)["added"] == 2
        assert client.accuracy(name)["metrics"]["rows"] == scored
        assert client.drift(name, week)
        client.set_schedule(name, "0 0 1 1 *", forecast=None)
        assert client.prune(name, keep=1)["kept"] == [1]

    explained = client.predict("table-ensemble", week, explain=True)
    assert explained.filter(like="units:").sum(axis=1).tolist() == pytest.approx(explained["units"].tolist())

    second = week["week"][0] + pd.Timedelta(weeks=2)
    explained = client.forecast("series-ensemble", start=second, end=second, explain=True)
    assert explained["week"].tolist() == [second] * 2
    assert explained.filter(like="units:").sum(axis=1).tolist() == pytest.approx(explained["units"].tolist())
    sheet = client.orders("series-ensemble", week[["store"]].assign(lead_time=[2, 3], on_hand=0))
    assert sheet["covers_until"][0] == second and (sheet["order"] > sheet["expected"]).all()
    assert client.series("series-ensemble")["store"].tolist() == ["north", "south"]
    assert client.history("series-ensemble", "north")["week"].max() == week["week"][0]
    with pytest.raises(LeadtimeError, match=r"[Tt]rain"):
        client.forecast("series-ensemble", by=[])


def test_this_release_is_recorded():
    assert version("leadtime") in [release.name for release in RELEASES]


@pytest.mark.filterwarnings("ignore::leadtime.client.errors.LeadtimeWarning")
@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_stored_database_migrates_and_predicts(release, database_url, tmp_path, start_service, request):
    recorded = json.loads((release / "recorded.json").read_text())
    if database_url.startswith("sqlite"):
        (tmp_path / "leadtime.db").write_bytes(gzip.decompress((release / "leadtime.db.gz").read_bytes()))
    else:
        restore = [request.getfixturevalue("postgres_binaries") / "pg_restore", "--no-owner", "--dbname"]
        subprocess.run([*restore, database_url, release / "postgres.dump"], check=True)
    service = start_service(database_url, key=recorded["key"])

    for name, call in recorded["calls"].items():
        check_call(service, f"/v1/models/{name}", call)
        dataset = service.http.get(f"/v1/models/{name}/versions/1").json()["dataset"]
        assert service.http.get(f"/v1/datasets/{dataset}/rows").json()["table"]["data"]
    [queued] = service.http.get("/v1/jobs", params={"model": "queued"}).json()["items"]
    assert service.wait(queued)["version"] == 1

    first = service.http.get("/v1/models/series-linear/versions/1").json()
    made_it = service.http.get(f"/v1/jobs/{first['job']}").json()
    again = service.wait(service.http.post("/v1/models/series-linear/retrain").json())
    assert (first["release"], made_it["dataset"]) == (release.name, first["dataset"])
    assert (again["status"], again["spec"]) == ("succeeded", made_it["spec"])
    check_a_weeks_work(Client(service.url, recorded["key"]))


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_stored_checkpoints_import_and_predict(release, service):
    calls = json.loads((release / "recorded.json").read_text())["calls"]
    files = list(release.glob("*.safetensors"))
    assert files
    for file in files:
        check_call(service, service.add_versions(file.read_bytes()), calls[file.stem])
