"""The default table model's predictions a second, beside MLServer serving the same table's LightGBM peer.

    python -m benchmarks.serving_default [--only NAME,NAME] [--data DIR] [--seconds 2] [--turns 3]

One process each, wrk on loopback, turns interleaved; each figure is the median of its turns. Leadtime gets
named JSON columns, with keys, validation and metrics on. MLServer gets one flat tensor, its categories
already coded. Tables are the packaged development sets, or the data folder's. Needs wrk and scikit-learn.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import tables_packaged, tasks
from benchmarks.markdown import print_table
from benchmarks.service import Service
from benchmarks.serving import CONNECTIONS, interleaved, serve_with_keys
from benchmarks.serving_load import Connection
from benchmarks.serving_models import Caller, json_call, tensor
from benchmarks.serving_peers import LIGHTGBM_RUNTIME, MLSERVER_ENVIRONMENT, mlserver
from benchmarks.table_peers import fit_lightgbm, tree_inputs
from benchmarks.tasks import TableTask

TABLES = "births,hotel_rates,rain"  # lags and a category; nine categories; numbers alone, and few trees


def measure(
    service: Service, caller: Caller, task: TableTask, options: argparse.Namespace
) -> list[list[str]]:
    service.train(task.name, task.train, {"target": "y", "time": "time", "features": task.features})
    peer, test = fit_lightgbm(task), tree_inputs(task)[1]
    (trees := service.folder / task.name / "model.bst").parent.mkdir()
    peer.booster_.save_model(trees)
    coded = test.assign(**{name: test[name].cat.codes for name in task.categorical}).astype(float)
    table = []
    with mlserver(options.mlserver, trees, LIGHTGBM_RUNTIME) as url:
        for count, connections in CONNECTIONS.items():
            whole = np.flatnonzero(coded.notna().all(axis=1))  # a tensor in JSON has no empty cell
            rows = np.resize(whole, count)
            named = json.loads(test.iloc[rows].to_json(orient="split", index=False, double_precision=6))
            calls = {
                "Leadtime": caller.json(f"/v1/models/{task.name}/predict", named),
                "MLServer": json_call(url, tensor(coded.iloc[rows].round(6))),
            }
            served = json.loads(Connection(calls["MLServer"]).send())["outputs"][0]["data"]
            assert pd.Series(served).sub(peer.predict(test.iloc[rows])).abs().median() < 1e-6
            ours, theirs = interleaved(calls, options.seconds, options.turns, connections).values()
            rates = [f"{turn.per_second:,.0f}" for turn in (ours, theirs)]
            table.append([task.name, f"{count:,}", *rates, f"{ours.per_second / theirs.per_second:.2f}×"])
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", help=f"default: {TABLES}, or all of the data folder's")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--seconds", type=int, default=2, help="of each turn")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--mlserver", type=Path, default=MLSERVER_ENVIRONMENT, help="its virtual environment")
    options = parser.parse_args()
    if options.data:
        chosen = tasks.load("table", options.data, options.only or "")
    else:
        chosen = tables_packaged.load(tables_packaged.DEVELOPMENT, options.only or TABLES)
    with serve_with_keys() as (service, caller):
        rows = [row for task in chosen for row in measure(service, caller, task, options)]
    print_table(["Table", "Rows", "Requests a second", "MLServer's", "Over MLServer"], rows)


if __name__ == "__main__":
    main()
