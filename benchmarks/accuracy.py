"""Compare the models' defaults, task by task and over several seeds, with the scores in accuracy.json.

    python -m benchmarks.accuracy [--only NAME,NAME] [--seeds N] [--shared DIR] [--spec JSON] [--record]

Groups: `series`, `targets` (series with several targets) and `tables` run by default. Choose settings on
those alone, and confirm them on `series-check` and `tables-check`. `--shared` adds `data-series`,
`data-tables`, `leaderboard` and `hierarchies`.

A ratio below 1 is a gain. Noise is the standard error of the ratio that seeds alone cause, and a ratio more
than twice that from 1 is marked. Seconds are CPU seconds of one training on one thread.
"""

import argparse
import json
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.accuracy_tasks import Groups, Scores, TableTrial, packaged_groups, shared_groups
from benchmarks.markdown import print_table
from benchmarks.tasks import split_task

BASELINE = Path(__file__).with_name("accuracy.json")
DEFAULT_GROUPS = ("series", "targets", "tables")
LEAST_CHANGE = 0.002  # what a ratio must move by to be marked, however quiet the seeds are

Runs = dict[str, list[Scores]]  # by `group/task`, one for each seed


def choose(groups: Groups, names: list[str]) -> dict[str, Callable[[], Any]]:
    """A name is a group, a task, or `group/task`."""
    tasks = {f"{group}/{name}": build for group, each in groups.items() for name, build in each.items()}
    called = {key: {key, *key.split("/")} for key in tasks}
    if unknown := set(names).difference(groups, *called.values()):
        raise SystemExit(
            f"There is no group or task {', '.join(sorted(unknown))}. There are: {', '.join(tasks)}"
        )
    return {key: build for key, build in tasks.items() if called[key].intersection(names)}


def warm_up() -> None:
    """So that no task is timed while the libraries load."""
    rows = pd.DataFrame({"time": range(50), "y": np.sin(range(50)), "x": np.cos(range(50))})
    TableTrial(split_task("warm-up", rows)).run({})


def run_task(key: str, build: Callable[[], Any], seeds: int, spec: dict[str, Any]) -> list[Scores]:
    trial, training = build(), spec.get("training", {})
    with threadpool_limits(1):
        runs = [trial.run(spec | {"training": training | {"seed": seed}}) for seed in range(seeds)]
    print(key, *(f"{run['loss']:.5g}" for run in runs), file=sys.stderr, flush=True)
    return [{name: float(f"{value:.6g}") for name, value in run.items()} for run in runs]


def compare(now: list[Scores], before: list[Scores]) -> dict[str, float]:
    """On the seeds that both ran, so unchanged code gives exactly 1. The noise comes from all of them."""
    both = min(len(now), len(before)) or len(now)
    new, old = (
        pd.DataFrame(runs, columns=["loss", "coverage", "seconds"], dtype=float) for runs in (now, before)
    )
    variance = pd.Series([np.log(runs["loss"]).var() for runs in (new, old)]).mean()
    return {
        "loss": new["loss"].mean(),
        "log ratio": np.log(new["loss"][:both]).mean() - np.log(old["loss"][:both]).mean(),
        "noise": np.sqrt(2 * variance / both),
        "coverage": new["coverage"][:both].mean(),
        "coverage before": old["coverage"][:both].mean(),
        "seconds": new["seconds"].mean(),
        "seconds before": old["seconds"].mean(),
    }


def _cells(values: pd.Series, form: str) -> list[str]:
    return ["" if np.isnan(value) else form.format(value) for value in values]


def _ratio_cells(log_ratio: float, noise: float) -> list[object]:
    if np.isnan(log_ratio):
        return ["new", "", ""]
    clear = abs(log_ratio) > np.maximum(2 * noise, LEAST_CHANGE)
    return [
        float(np.exp(log_ratio)),
        "" if np.isnan(noise) else float(noise),
        ("worse" if log_ratio > 0 else "better") if clear else "",
    ]


def report(runs: Runs, baseline: Runs) -> None:
    table = pd.DataFrame({key: compare(now, baseline.get(key, [])) for key, now in runs.items()}).T
    coverages, seconds = ["coverage", "coverage before"], ["seconds", "seconds before"]
    for group, tasks in table.groupby(lambda key: key.split("/")[0], sort=False):
        rows = [
            [
                key.split("/")[1],
                f"{task['loss']:.5g}",
                *_ratio_cells(task["log ratio"], task["noise"]),
                *_cells(task[coverages], "{:.0%}"),
                *_cells(task[seconds], "{:.1f}"),
            ]
            for key, task in tasks.iterrows()
        ]
        noise = np.sqrt((tasks["noise"] ** 2).mean() / max(tasks["noise"].count(), 1))
        gaps = _cells(100 * (tasks[coverages] - 0.8).abs().mean(), "{:.1f} points off")
        totals = _cells(tasks[seconds].sum(skipna=False), "{:.1f}")
        rows.append(["geometric mean", "", *_ratio_cells(tasks["log ratio"].mean(), noise), *gaps, *totals])
        print_table(
            [group, "loss", "ratio", "noise", "", "80% interval", "before", "seconds", "before"], rows
        )


def read(path: Path) -> Runs:
    return json.loads(path.read_text()) if path.exists() else {}


def write(path: Path, runs: Runs) -> None:
    """A line a task, so that a diff shows which tasks moved."""
    lines = (f"{json.dumps(key)}: {json.dumps(runs[key])}" for key in sorted(runs))
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", help="groups, tasks or group/task, separated by commas")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--shared", type=Path, help="a folder with data/, leaderboard/ or hierarchies/")
    parser.add_argument("--spec", type=json.loads, default={}, help="more members of every spec, as JSON")
    parser.add_argument("--against", type=Path, default=BASELINE, help="the scores to compare with")
    parser.add_argument("--record", type=Path, nargs="?", const=BASELINE, help="keep these tasks' scores")
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    args = parser.parse_args()
    if args.seeds < 1:
        parser.error("--seeds must be at least 1")
    shared = shared_groups(args.shared) if args.shared else {}
    if args.shared and not any(shared.values()):
        parser.error(f"{args.shared} has no data/, leaderboard/ or hierarchies/")
    names = args.only.split(",") if args.only else [*DEFAULT_GROUPS, *shared]
    chosen, baseline = choose(packaged_groups() | shared, names), read(args.against)

    runs: Runs = {}
    with ProcessPoolExecutor(min(args.processes, len(chosen)), initializer=warm_up) as pool:
        futures = {
            key: pool.submit(run_task, key, build, args.seeds, args.spec) for key, build in chosen.items()
        }
        for key, future in futures.items():
            if error := future.exception():
                print(f"{key} failed: {error!r}", file=sys.stderr)
                continue
            runs[key] = future.result()
            if args.record:
                write(args.record, read(args.record) | {key: runs[key]})
    if runs:
        report(runs, baseline)
    if failed := chosen.keys() - runs.keys():
        raise SystemExit(f"Failed: {', '.join(sorted(failed))}")


if __name__ == "__main__":
    main()
