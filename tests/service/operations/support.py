"""A small chain's weekly sales, and a model of it to operate."""

import io
import json

import numpy as np
import pandas as pd

from tests.support.processes import PARQUET

HORIZON, TRAINED = 4, 40
SPEC = {
    "target": "units",
    "time": "week",
    "series": "store",
    "static": ["region"],
    "known_future": ["promo"],
    "horizon": HORIZON,
    "estimator": {"kind": "linear"},
}
TABLE_SPEC = {name: SPEC[name] for name in ("target", "time", "series", "estimator")}


def _sales():
    random = np.random.default_rng(0)
    rows = pd.DataFrame([(n, store) for n in range(70) for store in range(12)], columns=["n", "store"])
    promo = (random.random(len(rows)) < 0.2).astype(int)
    return rows.assign(
        week=(pd.Timestamp("2025-01-06") + pd.to_timedelta(7 * rows.n, "D")).dt.strftime("%Y-%m-%d"),
        store=rows.store.map("s{:02}".format),
        region=np.where(rows.store < 5, "north", "south"),
        promo=promo,
        units=(100 + 5 * rows.store + 30 * promo + random.normal(0, 5, len(rows))).round(1),
    )


SALES = _sales()


def weeks(start, stop=None):
    return SALES[SALES.n.between(start, (stop or start + 1) - 1)].drop(columns="n").reset_index(drop=True)


def plan(start=TRAINED):
    return weeks(start, 70)[["week", "store", "promo"]]


def frame(table):
    return pd.DataFrame(table["data"], columns=table["columns"])


def codes(reply):
    return [warning["code"] for warning in reply["warnings"]]


class Operated:
    """A model's routes. `model("GET", "/plan")` gives the reply's JSON, and insists on its status."""

    def __init__(self, service, path):
        self.service, self.path, self.name = service, path, path.rpartition("/")[2]

    @classmethod
    def train(cls, service, spec=SPEC, table=None, with_plan=True):
        model = cls(service, service.train(weeks(0, TRAINED) if table is None else table, spec))
        if with_plan and spec.get("known_future"):
            model("PUT", "/plan", plan())
        return model

    def __call__(self, method, route="", body=None, status=None, headers=None, **query):
        if isinstance(body, pd.DataFrame):
            sent = {
                "content": body.to_csv(index=False),
                "headers": {"Content-Type": "text/csv", **(headers or {})},
            }
        else:
            sent = {"json": body, "headers": headers}
        reply = self.service.http.request(method, self.path + route, params=query, **sent)
        assert reply.status_code == status if status else reply.is_success, reply.text
        return reply.json() if reply.content else None

    def post(self, rows, **options):
        return self("POST", "/actuals", rows, **options)

    def forecast(self, route="", **members):
        return frame(self("POST", f"{route}/forecast", members)["forecast"])

    def job(self, route, body=None, ends="succeeded"):
        job = self.service.wait(self("POST", route, body, 202, wait=60))
        assert job["status"] == ends, job
        return job

    def issue(self, **members):
        return self.job("/forecasts", members)["result"]["forecast"]

    def download(self, forecast_id):
        reply = self.service.http.get(f"{self.path}/forecasts/{forecast_id}", headers={"Accept": PARQUET})
        return pd.read_parquet(io.BytesIO(reply.raise_for_status().content)).astype(
            {"week": str, "store": str}
        )


def as_json(rows):
    return json.loads(rows.to_json(orient="split", index=False))
