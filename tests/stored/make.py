"""Record what this release stores, so that later ones can be held to it: `python -m tests.stored.make`.

Run it once for each release, and never again for a release that users have.
"""

import gzip
import json
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from leadtime.auth.keys import adopt_environment_key
from leadtime.db.engine import Database
from leadtime.settings import Settings
from leadtime_models.kinds import KINDS
from tests.stored.record_cases import record_cases
from tests.support.postgres import Cluster
from tests.support.processes import Service
from tests.support.sales import QUICK_SPEC, ROWS, sales

KEY = "the-key-of-this-test-fixture"
SERIES_ONLY = ("lstm", "cnn")
SERIES_SPEC = {"target": "units", "series": "store", "horizon": 4}
CHECKPOINTS = ("table-ensemble", "series-ensemble")


def record(service, name, spec, route, body):
    model = service.train(sales(), spec, name)
    reply = service.http.post(f"{model}/{route}", json=body).raise_for_status().json()
    return {"route": route, "body": body, "reply": reply}


def record_every_kind(service):
    calls = {}
    for kind in KINDS:
        estimator = {"estimator": {"kind": kind} | ({"n_latent": [8]} if kind == "mlp" else {})}
        if kind not in SERIES_ONLY:
            spec = {"target": "units", "features": QUICK_SPEC["features"]} | estimator
            calls[f"table-{kind}"] = record(service, f"table-{kind}", spec, "predict?quantiles=0.1,0.9", ROWS)
        spec = SERIES_SPEC | estimator
        calls[f"series-{kind}"] = record(service, f"series-{kind}", spec, "forecast", {"totals": True})
    return calls


def fill(url, folder):
    """Stores a version of every kind, a queued job and a key. Returns the calls and checkpoints."""
    service = Service(folder, url)
    try:
        calls = record_every_kind(service.wait_until_ready())
        replies = {name: service.http.get(f"/v1/models/{name}/versions/1/checkpoint") for name in CHECKPOINTS}
    finally:
        service.stop()
    service = Service(folder, url, "--workers", "0")
    try:
        service.wait_until_ready().submit("queued", sales(), QUICK_SPEC).raise_for_status()
    finally:
        service.stop()
    with closing(Database(Settings(database_url=url))) as database:
        adopt_environment_key(database, KEY)
    return calls, {name: reply.raise_for_status().content for name, reply in replies.items()}


def record_sqlite(target, folder):
    calls, checkpoints = fill(f"sqlite:///{folder}/leadtime.db", folder)
    for name, content in checkpoints.items():
        (target / f"{name}.safetensors").write_bytes(content)
    with closing(sqlite3.connect(folder / "leadtime.db")) as connection:
        connection.execute("VACUUM INTO ?", [str(folder / "packed.db")])
    (target / "leadtime.db.gz").write_bytes(gzip.compress((folder / "packed.db").read_bytes(), mtime=0))
    (target / "recorded.json").write_text(json.dumps({"key": KEY, "calls": calls}) + "\n")


def record_postgres(target, folder):
    """Training is repeatable, so its versions give the answers that were recorded on SQLite."""
    with Cluster() as cluster:
        url = cluster.create_database()
        fill(url, folder)
        dump = [
            cluster.binaries / "pg_dump",
            "--format=custom",
            "--no-owner",
            "--file",
            target / "postgres.dump",
        ]
        subprocess.run([*dump, url], check=True)


def main():
    target = Path(__file__).with_name(version("leadtime"))
    record_cases(target)
    for record_database in (record_sqlite, record_postgres):
        with tempfile.TemporaryDirectory() as folder:
            record_database(target, Path(folder))


if __name__ == "__main__":
    main()
