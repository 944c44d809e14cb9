"""A search of limited seconds beside the default kind, by RMSE on each table task's test rows.

python -m benchmarks.search --data DIR [--seconds 60] [--only NAME,NAME]
"""

import argparse
import warnings
from pathlib import Path
from statistics import geometric_mean

from benchmarks import tasks
from benchmarks.markdown import print_table
from benchmarks.service import Service, serve
from leadtime import Client


def measure(service: Service, task: tasks.TableTask, seconds: float) -> list[object]:
    spec, client = {"target": "y", "time": "time", "features": task.features}, Client(service.url)
    service.train(task.name, task.train, spec)
    job, took = service.train(task.name, task.train, spec | {"max_seconds": seconds}, "search")
    default, searched = (
        task.score(client.predict(task.name, task.test, version=number).to_numpy())["rmse"]
        for number in (1, 2)
    )
    winner = job["result"]["leaderboard"][0]["spec"]
    options = "tuned" if len(winner["estimator"]) > 1 or "learning_rate" in winner["training"] else "default"
    trials = f"{job['result']['trials']} ({job['result']['pruned']})"
    return [
        task.name,
        searched / default,
        f"{options} `{winner['estimator']['kind']}`",
        trials,
        f"{took:.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--only", default="")
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # of clipped predictions
    with serve() as service:
        rows = [measure(service, task, args.seconds) for task in tasks.load("table", args.data, args.only)]
    rows.append(["geometric mean", geometric_mean(row[1] for row in rows), "", "", ""])
    print_table(["task", "RMSE over the default's", "winner", "trials (pruned)", "seconds"], rows)


if __name__ == "__main__":
    main()
