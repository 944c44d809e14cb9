"""Whether verdicts, promotions and a version's own scores can be trusted, on data whose truth is known.

python -m benchmarks.skill losses|claims|promotion|flattery [--runs N] [--kind KIND] [--only CASE,CASE]
python -m benchmarks.skill real --data DIR
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import leadtime_models
from benchmarks import skill_cases as cases
from benchmarks import tasks
from benchmarks.markdown import print_table
from leadtime_models.report import Verdict
from leadtime_models.workflows.backtest.run import backtest

Row = list[object]
WAYS = ("train", "evaluate", "backtest")


def _train(rows: pd.DataFrame, spec: dict[str, Any], kind: str) -> Any:
    return leadtime_models.train(rows, spec | {"estimator": {"kind": kind}}, threads=1)


def wins_on_losses(runs: int, times: int, span: int, persistence: float, gain: float = 0.0) -> float:
    random = np.random.default_rng(0)
    return float(
        np.mean([cases.tied_losses(random, times, span, persistence, gain).is_won for _ in range(runs)])
    )


def losses(options: argparse.Namespace) -> None:
    """The test of skill alone, where two forecasters are exactly as good, and where one is 10% better."""
    ties = [(1, 0.0), (1, 0.5), (1, 0.8), (4, 0.0), (12, 0.0)]
    print_table(
        ["times", *(f"span {span}, AR {persistence}" for span, persistence in ties), "10% better, AR 0"],
        (
            [times, *(wins_on_losses(options.runs, times, *tie) for tie in [*ties, (1, 0.0, 0.1)])]
            for times in (12, 24, 60, 200, 1000)
        ),
    )


def verdicts(case: str, seed: int, kind: str, with_backtest: bool) -> dict[str, Verdict]:
    """One model trains on the first four fifths of the times, and is evaluated on the rest."""
    rows, spec = cases.WITHOUT_SKILL[case](np.random.default_rng(seed))
    early = rows.t < 0.8 * rows.t.max()
    model = _train(rows[early], spec, kind).model
    found = {"train": model.report.verdict, "evaluate": model.evaluate(rows[~early]).verdict}
    if with_backtest:
        found["backtest"] = backtest(rows, spec | {"estimator": {"kind": kind}}, threads=1, folds=2)[
            0
        ].verdict
    return found


def claims(options: argparse.Namespace) -> None:
    """How often a model beats every baseline where nothing can be forecast. One run in 4 backtests."""

    def row(case: str) -> Row:
        runs, claimed = Counter[str](), Counter[str]()
        for seed in range(options.seed, options.seed + options.runs):
            for way, verdict in verdicts(case, seed, options.kind, seed % 4 == 0).items():
                runs[way] += 1
                claimed[way] += verdict.beats_baselines
        return [case, *(f"{claimed[way]} of {runs[way]}" for way in WAYS)]

    print_table(["case", *WAYS], map(row, options.only.split(",") if options.only else cases.WITHOUT_SKILL))


def promotion(options: argparse.Namespace) -> None:
    """The share of challengers that replace a champion of 300 rows."""
    challengers = {
        "lost its only real feature": {"features": ["x1", "x2", "x3", "x4"]},
        "lost a useless feature": {"features": ["x0", "x1", "x2", "x3"]},
        "the same spec": {},
    }
    spec, later_rows, promoted = {"target": "y", "time": "t"}, (1, 20, 100), Counter[tuple[str, int]]()
    for seed in range(options.seed, options.seed + options.runs):
        rows = cases.regression(np.random.default_rng(seed), 300 + max(later_rows), signal=0.7)
        champion = _train(rows[:300], spec, options.kind).model
        for name, members in challengers.items():
            for later in later_rows:
                trained = _train(rows[: 300 + later], spec | members, options.kind)
                promoted[name, later] += leadtime_models.compare(
                    trained, champion, rows[: 300 + later], 1
                ).promote
    print_table(
        ["challenger", *(f"{later} later rows" for later in later_rows)],
        (
            [name, *(f"{promoted[name, later]} of {options.runs}" for later in later_rows)]
            for name in challengers
        ),
    )


def own_and_fresh(case: str, seed: int, kind: str) -> tuple[float, float]:
    """A version's own score, and its score on many fresh rows.

    Errors are over those of the true mean or of a baseline on the same rows, to take out the rows' luck.
    """
    random = np.random.default_rng(seed)
    if case == "series":
        rows, spec = (
            cases.seasonal(random, 480, 4),
            {"target": "y", "time": "t", "series": "id", "horizon": 6},
        )
        model = _train(rows[rows.t < 120], spec, kind).model
        scored = [(model.report.metrics["validation"], model.report.baselines)]
        evaluation = model.evaluate(rows[rows.t >= 120])
        scored.append((evaluation.metrics, evaluation.baselines))
        own, fresh = (
            metrics["pinball"] / baselines["seasonal_naive"]["pinball"] for metrics, baselines in scored
        )
        return own, fresh
    signal, count = 0.7 * (case == "signal"), int(random.choice([150, 300, 600]))
    rows, training = (
        cases.regression(random, count + 2000, signal),
        {"loss": "sharpe"} if case == "sharpe" else {},
    )
    model = _train(rows[:count], {"target": "y", "time": "t", "training": training}, kind).model
    reported, evaluated = model.report.metrics["validation"], model.evaluate(rows[count:]).metrics
    if case == "sharpe":
        return reported["sharpe"], evaluated["sharpe"]
    noise = (rows.y - signal * rows.x0) ** 2
    held_out = noise[count - reported["rows"] : count]
    return reported["rmse"] / np.sqrt(held_out.mean()), evaluated["rmse"] / np.sqrt(noise[count:].mean())


def flattery(options: argparse.Namespace) -> None:
    def row(case: str) -> Row:
        seeds = range(options.seed, options.seed + options.runs)
        own, fresh = np.array([own_and_fresh(case, seed, options.kind) for seed in seeds]).T
        return [case, own.mean(), fresh.mean(), (own - fresh).std() / np.sqrt(len(own))]

    names = options.only.split(",") if options.only else ["noise", "signal", "sharpe", "series"]
    print_table(["case", "own score", "on fresh rows", "standard error of the difference"], map(row, names))


def real(options: argparse.Namespace) -> None:
    """Where there is skill, the verdict must still say so."""

    def rows() -> Iterator[Row]:
        for family in ("series", "table"):
            for task in tasks.load(family, options.data, options.only):
                spec: dict[str, Any] = {"target": "y", "time": "time"}
                if isinstance(task, tasks.SeriesTask):
                    source = task.source
                    spec |= {"series": "series", "horizon": source.horizon}
                    spec |= {"known_future": source.known_future, "static": source.static}
                else:
                    spec |= {"features": task.features}
                report = _train(task.train, spec, options.kind).model.report
                verdict = report.verdict
                yield [
                    family,
                    task.name,
                    verdict.best_baseline,
                    verdict.ratio,
                    verdict.finding,
                    report.overlap or "",
                ]

    print_table(["family", "task", "best baseline", "ratio", "finding", "overlap"], rows())


def main() -> None:
    parts = {part.__name__: part for part in (losses, claims, promotion, flattery, real)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first run")
    parser.add_argument("--kind", default="ensemble")
    parser.add_argument("--only", default="", help="cases or data sets, with commas between")
    parser.add_argument("--data", type=Path, help="a folder of data sets with a manifest.json")
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    main()
