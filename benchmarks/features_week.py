"""The features benchmark's cases for a week's cycle: order lines in, orders out, then actuals and scores."""

from collections.abc import Iterator
from functools import partial
from itertools import count

import numpy as np
import pandas as pd

import leadtime_models
from benchmarks.features_cases import Case, Desk
from benchmarks.features_inputs import FORMATS

WEEKS, STORES = 60, 10
ROLES = {"target": "units", "time": "date", "series": ["store", "item"], "groups": [["item"]]}
SPEC = ROLES | {"horizon": 4, "aggregate": "sum", "frequency": "W-SUN"}


def lines(series: int, weeks: range) -> pd.DataFrame:
    """About two lines a series and week, from a Monday on."""
    random, rows = np.random.default_rng(weeks.start), 2 * series * len(weeks)
    ids, days = (series * random.random(rows) ** 1.3).astype(int), 7 * weeks.start
    days += np.arange(rows) * 7 * len(weeks) // rows
    return pd.DataFrame(
        {
            "date": (np.datetime64("2024-01-01") + days).astype(str),
            "store": np.char.add("s", (ids % STORES).astype(str)),
            "item": np.char.add("i", (ids // STORES).astype(str)),
            "units": random.integers(1, 4, rows),
        }
    )


def week(desk: Desk) -> Iterator[Case]:
    """The bound is `leadtime_models` in this process, or for the database's work `/health/ready`."""
    desk.warm_up()
    for series in (20, 10_000):
        yield from _cycle(desk, series)


def _cycle(desk: Desk, series: int) -> Iterator[Case]:
    name, size, client = f"chain{series}", f"{series:,} series", desk.client
    past, path, ready = lines(series, range(WEEKS)), f"/v1/models/{name}", desk.send("GET", "/health/ready")
    train = {"Client": partial(client.train, name, past, **SPEC)}
    yield Case(f"Train on lines, {size}", partial(leadtime_models.train, past, SPEC, threads=1), train)

    model, ids = desk.offline(name), past[["store", "item"]].drop_duplicates()
    for title, members, words in (
        ("Explain", {"explain": True}, []),
        ("By item", {"by": ["item"]}, ["item"]),
    ):
        calls = {
            "JSON": desk.send("POST", f"{path}/forecast", json=members),
            "CSV": desk.send("POST", f"{path}/forecast", json=members, headers={"Accept": "text/csv"}),
            "Client": partial(client.forecast, name, **members),
            "Command": desk.command("forecast", name, f"--{next(iter(members))}", *words, "-o", "out.csv"),
        }
        yield Case(f"{title}, {size}", partial(model.forecast, **members), calls)

    stock, members = ids.assign(steps=2, on_hand=3), {"totals": True, "quantiles": [0.95]}
    files = {"stock": FORMATS["CSV"].write(stock)}
    calls = {
        "JSON": desk.send("POST", f"{path}/orders", files=files),
        "Client": partial(client.orders, name, stock),
        "Command": desk.command("orders", name, stock, "-o", "out.csv"),
        "Dashboard": desk.dashboard(f"models/{name}/orders", "tbody tr"),
    }
    yield Case(f"Orders, {size}", partial(model.forecast, lead_times=stock, **members), calls)

    calls = {
        "JSON": desk.send("POST", f"{path}/forecasts?wait=60", json={}),
        "Client": partial(client.issue, name),
        "Command": desk.command("issue", name),
    }
    yield Case(f"Issue, {size}", model.forecast, calls)
    calls = {
        "JSON": desk.send("GET", f"{path}/forecasts/latest"),
        "CSV": desk.send("GET", f"{path}/forecasts/latest", headers={"Accept": "text/csv"}),
        "Client": partial(client.issued_forecast, name),
        "Command": desk.command("forecasts", name, "latest", "-o", "out.csv"),
    }
    yield Case(f"Read it, {size}", ready, calls)

    later = (lines(series, range(number, number + 1)) for number in count(WEEKS))
    calls = {
        "CSV": lambda: desk.post_table(f"{path}/actuals", next(later), FORMATS["CSV"])(),
        "Client": lambda: client.post_actuals(name, next(later)),
        "Command": lambda: desk.command("actuals", name, next(later))(),
    }
    yield Case(f"Make and post a week, {size}", ready, calls)
    calls = {
        "JSON": desk.send("GET", f"{path}/accuracy?by=item"),
        "Client": partial(client.accuracy, name, by=["item"]),
        "Command": desk.command("accuracy", name, "--by", "item"),
        "Dashboard": desk.dashboard(f"models/{name}/accuracy", "canvas"),
    }
    yield Case(f"Accuracy by item, {size}", ready, calls)
