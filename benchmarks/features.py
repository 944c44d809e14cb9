"""Every feature through every interface, on both databases, beside the bare library call that bounds it.

    python -m benchmarks.features [--only uploads,tables,series,week,lists] [--databases SQLite,Postgres]

Times are milliseconds: the best of up to five calls, and fewer where they are slow. Bodies are encoded
before the clock starts, except for the client and the command line, which encode their own. Needs Chromium.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from benchmarks.features_cases import Case, Desk, lists, series, tables, uploads
from benchmarks.features_week import week
from benchmarks.markdown import print_table
from benchmarks.service import serve
from tests.support.postgres import Cluster

GROUPS = {group.__name__: group for group in (uploads, tables, series, week, lists)}
MOST_CALLS, ENOUGH_SECONDS, LONG_SECONDS = 5, 0.7, 2.0


@dataclass
class Result:
    milliseconds: dict[str, float]
    peak_bytes: int


def best_milliseconds(call: Callable[[], object]) -> float:
    taken: list[float] = []
    while len(taken) < MOST_CALLS and sum(taken) < (ENOUGH_SECONDS if len(taken) > 1 else LONG_SECONDS):
        start = time.perf_counter()
        call()
        taken.append(time.perf_counter() - start)
    return 1000 * min(taken)


def measure(desk: Desk, case: Case, with_bound: bool) -> Result:
    desk.service.forget_peaks()
    calls = ({"Bound": case.bound} if with_bound else {}) | case.calls
    print(case.title, file=sys.stderr, flush=True)
    return Result({name: best_milliseconds(call) for name, call in calls.items()}, desk.service.peak_memory())


def run_group(group: str, database: str, with_bounds: bool) -> dict[str, Result]:
    with ExitStack() as stack:
        url = stack.enter_context(Cluster(fsync=True)).create_database() if database == "Postgres" else None
        desk = Desk(stack.enter_context(serve(database_url=url)), stack)
        return {case.title: measure(desk, case, with_bounds) for case in GROUPS[group](desk)}


def report(group: str, results: dict[str, dict[str, Result]]) -> None:
    """A cell gives each database's time, in the order that they were asked for."""
    first = next(iter(results.values()))
    columns = list(dict.fromkeys(name for result in first.values() for name in result.milliseconds))
    rows = []
    for title in first:
        each = [by_title[title] for by_title in results.values()]
        times = ([one.milliseconds[name] for one in each if name in one.milliseconds] for name in columns)
        cells = [" / ".join(f"{ms:,.1f}" if ms < 10 else f"{ms:,.0f}" for ms in cell) for cell in times]
        rows.append([title, *cells, f"{max(one.peak_bytes for one in each) / 1e6:,.0f}"])
    print_table([f"{group.capitalize()}, ms on {' / '.join(results)}", *columns, "Peak MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default=",".join(GROUPS))
    parser.add_argument("--databases", default="SQLite,Postgres")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    threadpool_limits(1, user_api="blas")  # as in the service
    for group in arguments.only.split(","):
        databases = enumerate(arguments.databases.split(","))
        report(group, {database: run_group(group, database, place == 0) for place, database in databases})


if __name__ == "__main__":
    main()
