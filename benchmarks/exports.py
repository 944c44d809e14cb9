"""Raw exports: how fast order lines are prepared, what they do to orders, and how good new series are.

python -m benchmarks.exports speed [--lines 10000000]
python -m benchmarks.exports orders DATA_FOLDER [--seeds 3]
python -m benchmarks.exports launches DATA_FOLDER
"""

import argparse
import resource
import time
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

import leadtime_models

STORES, ITEMS, DAYS = 20, 500, 728


def order_lines(count: int) -> pa.Table:
    """By day, as the service reads a file: text as categories. Some items sell far more than others."""
    random = np.random.default_rng(0)

    def ids(prefix: str, codes: Any, size: int) -> pa.Array:
        return pa.DictionaryArray.from_arrays(codes.astype(np.int32), [f"{prefix}{k}" for k in range(size)])

    days = (19_723 + np.arange(count) * DAYS // count).astype(np.int32)
    return pa.table(
        {
            "date": pa.array(days, pa.date32()),
            "store": ids("s", random.integers(STORES, size=count), STORES),
            "item": ids("i", ITEMS * random.random(count) ** 2, ITEMS),
            "units": random.integers(1, 5, count),
        }
    )


def best_of_three(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def speed(count: int) -> None:
    """All that `resolve` does, from lines to a panel with its split, beside the sums alone."""
    table, figures = order_lines(count), {}
    spec = {"target": "units", "series": ["store", "item"], "horizon": 4, "aggregate": "sum"}
    for alias in ("W-SUN", "D"):
        figures[alias] = best_of_three(lambda: leadtime_models.resolve(spec | {"frequency": alias}, table))  # noqa: B023
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20

    def group_by(unit: str) -> pa.Table:
        steps = (
            table
            if unit == "day"
            else table.set_column(0, "date", pc.floor_temporal(table["date"], unit=unit))
        )
        return steps.group_by(["store", "item", "date"]).aggregate([("units", "sum")])

    for alias, unit in (("W-SUN", "week"), ("D", "day")):
        arrow = best_of_three(lambda: group_by(unit))  # noqa: B023
        print(f"{alias}: {figures[alias]:.2f} s, pyarrow {arrow:.2f} s, ratio {figures[alias] / arrow:.2f}")
    print(f"Peak memory, with the table: {peak:.2f} GB")


def chain() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Weekly sums, and the order lines behind them: with returns, stock-outs, launches and delistings."""
    random, parts = np.random.default_rng(0), []
    days = pd.date_range("2023-01-02", periods=7 * 104 + 2)
    season = (1 + 0.3 * np.sin(np.arange(len(days)) * 2 * np.pi / 365)) * (1 + 0.5 * (days.day_of_week > 4))
    for number in range(200):
        first = 7 * random.integers(20, 90) if number % 10 == 0 else 0
        stop = 7 * random.integers(40, 80) if number % 10 == 1 else len(days)
        stocked = np.repeat(random.random(105) > 0.03, 7)[: len(days)]
        sold = random.poisson(random.lognormal(-0.3, 1.2) * season) * stocked
        part = {"series": f"s{number}", "time": days, "sold": sold, "back": random.binomial(sold, 0.03)}
        parts.append(pd.DataFrame(part | {"stocked": 1 * stocked})[first:stop])
    daily = pd.concat(parts, ignore_index=True)
    daily["back"] = daily.groupby("series").back.shift(3, fill_value=0) * daily.stocked
    kinds = ((daily.sold, 1), (daily.back, -1), (1 - daily.stocked, 0))
    lines = pd.concat(daily.loc[daily.index.repeat(counts)].assign(y=y) for counts, y in kinds)
    whole = daily[daily.time < days[-2]].assign(y=daily.sold - daily.back)
    weekly = whole.groupby(["series", pd.Grouper(key="time", freq="W")]).agg({"y": "sum", "stocked": "mean"})
    return weekly.reset_index(), lines[["series", "time", "y", "stocked"]].sample(frac=1, random_state=0)


def carparts(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The parts with no missing month, and a line on a random day for each unit sold."""
    months = pd.read_csv(folder / "carparts.csv.gz", parse_dates=["time"])
    months = months[months.groupby("series").y.transform("count") == months.time.nunique()]
    lines = months.loc[months.index.repeat(months.y)].assign(y=1)
    days = np.random.default_rng(0).integers(lines.time.dt.days_in_month)
    return months, lines.assign(time=lines.time + pd.to_timedelta(days, "D"))


def orders(folder: Path, seeds: int) -> None:
    """The 0.95 quantile of three steps' total, from order lines and from the clean table.

    Noise is what another seed does to the clean table's. Lines of sales alone cannot tell since when an
    item was on offer, which the clean table does. A line of 0 units in each item's first step tells it too.
    Last, the final three steps of carparts are hidden, to see how well each table's orders meet demand.
    """
    cases = (("carparts", carparts(folder), "MS", {}), ("chain", chain(), "W-SUN", {"weight": "stocked"}))
    for name, (clean, lines), alias, more in cases:
        spec = {"target": "y", "series": "series", "horizon": 3} | more

        def order(table: pd.DataFrame, seed: int, **members: Any) -> "pd.Series[float]":
            members |= spec | {"training": {"seed": seed}}  # noqa: B023
            model: Any = leadtime_models.train(table, members, threads=1).model
            totals = model.forecast(quantiles=[0.95], totals=True).totals.to_pandas()
            return totals.set_index("series")["y_q0.95"]  # type: ignore[no-any-return]

        listed = pd.concat([lines, clean.groupby("series", as_index=False).first().assign(y=0)])
        summed: dict[str, Any] = {"aggregate": "sum", "frequency": alias}
        own = [order(clean, seed) for seed in range(seeds)]
        pairs = {
            "another seed": list(combinations(own, 2)),
            "lines with each item's listing": [(own[0], order(listed, 0, **summed))],
            "lines of sales alone": [(own[seed], order(lines, seed, **summed)) for seed in range(seeds)],
        }
        for label, compared in pairs.items():
            apart = [other.sub(first, fill_value=0) / first.sum() for first, other in compared]
            totals = ", ".join(f"{one.sum():+.1%}" for one in apart)
            each = np.mean([abs(one).sum() for one in apart])
            print(f"{name}, {label}: total {totals}; each {each:.1%} apart")
        if name == "carparts":
            cut = np.sort(clean.time.unique())[-3]
            demand = clean[clean.time >= cut].groupby("series").y.sum()
            for label, table, members in (("the clean table", clean, {}), ("lines", lines, summed)):
                made = [order(table[table.time < cut], seed, **members) for seed in range(seeds)]
                short = np.array([demand.sub(one, fill_value=0) for one in made])
                print(
                    f"{name}, {label}: {np.mean(made) * len(made[0]):.0f} units are enough for "
                    f"{(short <= 0).mean():.1%} of items, at a pinball loss of "
                    f"{np.maximum(0.95 * short, -0.05 * short).mean():.4f}"
                )


def launches(folder: Path) -> None:
    """A tenth of the series are hidden whole, and forecast over the last horizon from `future` alone."""
    juice = pd.read_csv(folder / "orange_juice.csv.gz", parse_dates=["time"]).drop(columns="profit")
    parts = carparts(folder)[0].assign(family=lambda rows: rows.series.str[5:8])
    known = ["price", "competitor_price", "deal", "feat"]
    cases = (
        ("orange_juice", juice, "brand", {"horizon": 6, "static": ["store", "brand"], "known_future": known}),
        ("carparts", parts, "family", {"horizon": 12, "static": ["family"]}),
    )
    for name, table, category, members in cases:
        spec: dict[str, Any] = {"target": "y", "series": "series"} | members
        ahead = table.time >= np.sort(table.time.unique())[-spec["horizon"]]
        whole = table[ahead].groupby("series").size().loc[lambda sizes: sizes == spec["horizon"]]  # noqa: B023
        hidden = table.series.isin(whole.sample(frac=0.1, random_state=0).index)
        past, actual = table[~ahead & ~hidden], table[ahead & hidden]
        model: Any = leadtime_models.train(past, spec, threads=1).model
        plan = actual.drop(columns="y")
        if known_future := spec.get("known_future"):  # the others' plans, where the source skips a week
            times = pd.date_range(past.time.min(), table.time.max(), freq="7D")
            every = pd.MultiIndex.from_product([past.series.unique(), times], names=["series", "time"])
            rest = table.set_index(["series", "time"])[known_future].reindex(every).groupby("series").ffill()
            plan = pd.concat([plan, rest.reset_index()])
        made = model.forecast(future=plan, totals=True)
        rows = actual.merge(
            made.table.to_pandas(), on=["series", "time"], suffixes=("", "_mean"), validate="1:1"
        )
        totals = made.totals.to_pandas().set_index("series").loc[rows.series.unique()]
        rival = rows[category].map(past.groupby(category).y.mean()).fillna(past.y.mean())
        errors = [forecast - rows.y for forecast in (rows.y_mean, rival)]
        mae, rmse = (
            np.divide(*[(abs(error) ** power).mean() for error in errors]) ** (1 / power) for power in (1, 2)
        )
        steps = rows.y.between(rows["y_q0.1"], rows["y_q0.9"]).mean()
        sums = rows.groupby("series").y.sum()[totals.index].between(totals["y_q0.1"], totals["y_q0.9"]).mean()
        # Counts tie with their quantiles. If those are right, 80% lies between this share and `steps`.
        strictly = rows.y.between(rows["y_q0.1"], rows["y_q0.9"], inclusive="neither").mean()
        below, at_most = (rows.y < rows["y_q0.9"]).mean(), (rows.y <= rows["y_q0.9"]).mean()
        print(
            f"{name}: {strictly:.0%} lie strictly inside; {below:.0%} below q0.9, {at_most:.0%} at or below."
        )
        print(
            f"{name}: {len(totals)} new series. Over the category's mean: MAE {mae:.2f}, RMSE {rmse:.2f}. "
            f"80% bands hold {steps:.0%} of steps and {sums:.0%} of totals."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "orders", "launches"])
    parser.add_argument("folder", nargs="?", type=Path, help="With carparts.csv.gz and orange_juice.csv.gz")
    parser.add_argument("--lines", type=int, default=10_000_000)
    parser.add_argument("--seeds", type=int, default=3, help="For orders; 2 or more")
    arguments = parser.parse_args()
    if arguments.measure == "speed":
        speed(arguments.lines)
    elif arguments.measure == "orders":
        orders(arguments.folder, arguments.seeds)
    else:
        launches(arguments.folder)
