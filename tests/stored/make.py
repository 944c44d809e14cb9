"""Record what this release stores, so that later ones can be held to it: `python -m tests.stored.make`.

Run it once for each release, and never again for a release that users have.
"""

import gzip
import json
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from leadtime.auth.keys import adopt_environment_key
from leadtime.db.engine import Database
from leadtime.settings import Settings
from leadtime_models.estimators import KINDS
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


def main():
    target = Path(__file__).with_name(version("leadtime"))
    target.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        url = f"sqlite:///{folder}/leadtime.db"
        service = Service(folder, url)
        try:
            calls = record_every_kind(service.wait_until_ready())
            for name in CHECKPOINTS:
                checkpoint = service.http.get(f"/v1/models/{name}/versions/1/checkpoint").raise_for_status()
                (target / f"{name}.safetensors").write_bytes(checkpoint.content)
        finally:
            service.stop()
        service = Service(folder, url, "--workers", "0")
        try:
            queued = (
                service.wait_until_ready().submit("queued", sales(), QUICK_SPEC).raise_for_status().json()
            )
        finally:
            service.stop()
        with closing(Database(Settings(database_url=url))) as database:
            adopt_environment_key(database, KEY)
        with closing(sqlite3.connect(folder / "leadtime.db")) as connection:
            connection.execute("VACUUM INTO ?", [str(folder / "packed.db")])
        (target / "leadtime.db.gz").write_bytes(gzip.compress((folder / "packed.db").read_bytes(), mtime=0))
    recorded = {"key": KEY, "queued_job": queued["id"], "calls": calls}
    (target / "recorded.json").write_text(json.dumps(recorded) + "\n")


if __name__ == "__main__":
    main()
