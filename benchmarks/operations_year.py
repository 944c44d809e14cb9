"""A year of weekly operation from a schedule and a SQL source, checked against pandas.

The script plays only the warehouse, whose week moves on, and the clock, by starting each run. At the end it
downloads every forecast, scores them in pandas, and compares that with `accuracy`.
"""

import argparse
import io
import json
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.markdown import print_table
from benchmarks.service import PARQUET, Service, reply, serve

SETS = ("m5_store_weekly", "orange_juice")
FIGURES = ["rows", "mae", "wape", "bias", "coverage_80"]


def fill_warehouse(connection: sqlite3.Connection, sales: pd.DataFrame, known: list[str]) -> None:
    """Where a week has no row, the plan carries the last one on."""
    sales.to_sql("sales", connection, index=False)
    weeks = pd.date_range(
        sales.time.min(), pd.Timestamp(sales.time.max()) + pd.Timedelta(weeks=26), freq="7D"
    )
    grid = pd.MultiIndex.from_product(
        [sales.series.unique(), weeks.strftime("%Y-%m-%d")], names=["series", "time"]
    )
    plan = sales.set_index(["series", "time"])[known].reindex(grid).groupby("series").ffill()
    plan.reset_index().to_sql("plan", connection, index=False)
    connection.execute("CREATE TABLE today AS SELECT '' AS time")


def day(weeks_on: int) -> str:
    return f"(SELECT date(time, '{7 * weeks_on} days') FROM today)"


def in_pandas(service: Service, model: str, sales: pd.DataFrame) -> pd.DataFrame:
    issued = []
    for item in reply(service.http.get(f"{model}/forecasts"))["items"]:
        file = service.http.get(f"{model}/forecasts/{item['id']}", headers={"Accept": PARQUET})
        rows = pd.read_parquet(io.BytesIO(file.content)).astype({"series": str, "time": str})
        issued.append(rows.assign(step=rows.groupby("series").cumcount() + 1))
    rows = pd.concat(issued).merge(sales[["series", "time", "y"]].rename(columns={"y": "actual"}))
    rows = rows.assign(error=rows.y - rows.actual, inside=rows.actual.between(rows["y_q0.1"], rows["y_q0.9"]))
    steps = rows.assign(absolute=rows.error.abs()).groupby("step")
    figures = [
        steps.size(),
        steps.absolute.mean(),
        steps.absolute.sum() / steps.actual.sum(),
        steps.error.mean(),
        steps.inside.mean(),
    ]
    return pd.DataFrame(dict(zip(FIGURES, figures, strict=True)))


def operate(folder: Path, task: dict[str, Any], options: argparse.Namespace) -> list[object]:
    sales = pd.read_csv(options.data / f"{task['name']}.csv.gz", dtype={"series": str})
    weeks, path, model = (
        sorted(sales.time.unique())[-options.weeks - 1 :],
        folder / f"{task['name']}.db",
        "/v1/models/sales",
    )
    history, actuals, plan = (
        {
            "source": "warehouse",
            "query": f"SELECT * FROM {table} WHERE time BETWEEN {day(first)} AND {day(last)}",
        }
        for table, first, last in (
            ("sales", -9999, 0),
            ("sales", -3, 0),
            ("plan", -task["horizon"], task["horizon"]),
        )
    )
    spec = {"target": "y", "time": "time", "series": "series", "estimator": {"kind": options.kind}}
    spec |= {name: task[name] for name in ("horizon", "known_future", "static")}
    with (
        closing(sqlite3.connect(path)) as warehouse,
        serve(env={"LEADTIME_SOURCES": json.dumps({"warehouse": f"sqlite:///{path}"})}) as service,
    ):
        fill_warehouse(warehouse, sales, task["known_future"])
        warehouse.execute("UPDATE today SET time = ?", weeks[:1])
        warehouse.commit()
        service.wait(reply(service.http.post(f"{model}/train", json=spec | {"table": history})))
        start, alarms = time.perf_counter(), 0
        for number, week in enumerate(weeks):
            schedule = {
                "cron": "0 6 1 1 *",
                "actuals": actuals,
                "plan": plan,
                "retrain": number % options.retrain_every == 0,
            }
            reply(service.http.put(f"{model}/schedule", json=schedule))
            warehouse.execute("UPDATE today SET time = ?", [week])
            warehouse.commit()
            service.wait(reply(service.http.post(f"{model}/schedule/run")))
            report = reply(service.http.get(f"{model}/accuracy", params={"by": "step"}))
            alarms += report["degraded"]
        seconds = time.perf_counter() - start
        table = pd.DataFrame(report["table"]["data"], columns=report["table"]["columns"]).set_index("step")
        difference = (
            (table[FIGURES] / in_pandas(service, model, sales) - 1).abs().max(axis=None, skipna=False)
        )
        versions = reply(service.http.get(model))["latest_version"]
        promotions = len(reply(service.http.get(f"{model}/alias-history"))["items"])
    metrics = report["metrics"]
    scores = [f"{metrics['rows']:,}", metrics["wape"], metrics["coverage_80"], report["verdict"]["ratio"]]
    return [
        task["name"],
        len(weeks),
        f"{versions} / {promotions}",
        *scores,
        alarms,
        f"{difference:.0e}",
        round(seconds),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of manifest.json and the sets")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--weeks", type=int, default=52)
    parser.add_argument("--kind", default="ensemble")
    parser.add_argument("--retrain-every", type=int, default=1, help="weeks")
    options = parser.parse_args()
    tasks = [
        task
        for task in json.loads((options.data / "manifest.json").read_text())
        if task["name"] in options.sets
    ]
    header = [
        "Set",
        "Runs",
        "Versions / promoted",
        "Rows scored",
        "WAPE",
        "80% holds",
        "MAE over the best baseline's",
    ]
    header += ["Weeks degraded", "Largest relative difference from pandas", "Seconds"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, (operate(Path(folder), task, options) for task in tasks))


if __name__ == "__main__":
    main()
