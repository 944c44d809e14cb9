"""What the features benchmark times: each group yields cases against one running service."""

import io
import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from typing import Any

import pandas as pd
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq
from playwright.sync_api import Page, sync_playwright
from python_calamine import CalamineWorkbook
from sqlalchemy import create_engine, insert, select, update

import leadtime_models
from benchmarks.features_inputs import FORMATS, XLSX, Format, meters, orders
from benchmarks.service import Service
from leadtime import Client
from leadtime.client.frames import raw_body
from leadtime.jobs.records import Job, new_id
from leadtime.registry.records import ModelRecord, VersionRecord

Call = Callable[[], object]
LISTED = 10_000
TABLE_SPEC = {"target": "amount"}
_file_numbers = count()


@dataclass(frozen=True)
class Case:
    title: str
    bound: Call
    calls: dict[str, Call]


class Desk:
    """A user's ways to the service."""

    def __init__(self, service: Service, stack: ExitStack) -> None:
        self.service, self._stack = service, stack
        self.client = stack.enter_context(Client(service.url, progress=False))

    def warm_up(self) -> None:
        """Neither the service nor this process is timed while it imports torch."""
        spec = TABLE_SPEC | {"training": {"epochs": 1}}
        self.service.train("warm-up", orders(100), spec)
        leadtime_models.train(orders(100), spec, threads=1)

    def send(self, method: str, path: str, **request: Any) -> Call:
        return lambda: self.service.http.request(method, path, **request).raise_for_status()

    def post_table(self, path: str, frame: pd.DataFrame, form: Format, same_reply: bool = False) -> Call:
        accept = {"Accept": form.media_type} if same_reply else {}
        return self.send("POST", path, **raw_body(memoryview(form.write(frame)), form.media_type, accept))

    def in_each_format(self, path: str, frame: pd.DataFrame, same_reply: bool = False) -> dict[str, Call]:
        return {name: self.post_table(path, frame, form, same_reply) for name, form in FORMATS.items()}

    def command(self, *arguments: str | pd.DataFrame) -> Call:
        """A table among the arguments is given as a CSV file."""
        words = [word if isinstance(word, str) else self._saved(word) for word in arguments]
        command = [sys.executable, "-m", "leadtime", *words, "--url", self.service.url]
        return partial(subprocess.run, command, cwd=self.service.folder, check=True, capture_output=True)

    def _saved(self, frame: pd.DataFrame) -> str:
        path = self.service.folder / f"{next(_file_numbers)}.csv"
        path.write_bytes(FORMATS["CSV"].write(frame))
        return path.name

    def job(
        self, name: str, frame: pd.DataFrame, spec: dict[str, Any], route: str = "train"
    ) -> dict[str, Call]:
        return {
            "Parquet": partial(self.service.train, name, frame, spec, route),
            "Client": partial(getattr(self.client, route), name, frame, **spec),
            "Command": self.command(route, name, frame, "--spec", json.dumps(spec)),
        }

    def offline(self, name: str) -> Any:
        return leadtime_models.load(self.client.download(name, self.service.folder / "model.safetensors"))

    @cached_property
    def _page(self) -> Page:
        chromium = self._stack.enter_context(sync_playwright()).chromium
        quiet = ["--disable-background-networking", "--disable-component-update"]
        return chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()

    def dashboard(self, address: str, shown: str) -> Call:
        """From a blank tab until the page shows the element."""

        def visit() -> None:
            self._page.goto("about:blank")
            self._page.goto(f"{self.service.url}/#/{address}")
            self._page.wait_for_function("(shown) => document.querySelector(shown)", arg=shown)

        return visit


def _store_csv(data: bytes) -> None:
    pq.write_table(arrow_csv.read_csv(io.BytesIO(data)), io.BytesIO())


def uploads(desk: Desk) -> Iterator[Case]:
    """The bound is pyarrow's CSV read and Parquet write, or calamine's read."""
    tables = {"500 × 15": orders(500), "300,000 × 15": orders(300_000), "2,000 × 2,000": orders(2000, 1997)}
    for size, frame in tables.items():
        calls = desk.in_each_format("/v1/datasets", frame) | {"Client": partial(desk.client.upload, frame)}
        yield Case(f"Upload {size}", partial(_store_csv, FORMATS["CSV"].write(frame)), calls)
    for rows in (500, 20_000):
        data = XLSX.write(orders(rows))
        yield Case(
            f"Upload {rows:,} × 15, as a workbook",
            lambda data=data: (
                CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_index(0).to_python()
            ),
            {
                "xlsx": desk.send(
                    "POST", "/v1/datasets", content=data, headers={"Content-Type": XLSX.media_type}
                )
            },
        )


def tables(desk: Desk) -> Iterator[Case]:
    """The bound is `leadtime_models` in this process."""
    desk.warm_up()
    shapes = {"narrow": (500, 12, 30), "wide": (400, 497, 30), "sparse": (40_000, 12, 20_000)}
    titles = {"narrow": "15 columns", "wide": "500 columns", "sparse": "20,000 categories"}
    train_offline = partial(leadtime_models.train, spec=TABLE_SPEC, threads=1)
    for name, shape in shapes.items():
        frame = orders(*shape)
        yield Case(
            f"Train {shape[0]:,} rows, {titles[name]}",
            partial(train_offline, frame),
            desk.job(name, frame, TABLE_SPEC),
        )
    for name, rows in (("narrow", 10), ("narrow", 100_000), ("wide", 2000), ("sparse", 100_000)):
        frame, model = (
            orders(rows, *shapes[name][1:], seed=7).drop(columns=["day", "amount"]),
            desk.offline(name),
        )
        calls = desk.in_each_format(f"/v1/models/{name}/predict", frame, same_reply=True)
        calls["Client"] = partial(desk.client.predict, name, frame)
        calls["Command"] = desk.command("predict", name, frame, "-o", "out.csv")
        yield Case(f"Predict {rows:,} rows, {titles[name]}", partial(model.predict, frame), calls)
    for rows in (500, 100_000):
        frame = orders(rows, seed=8)
        calls = desk.in_each_format("/v1/models/narrow/evaluate", frame)
        calls["Client"] = partial(desk.client.evaluate, "narrow", frame)
        calls["Command"] = desk.command("evaluate", "narrow", frame)
        yield Case(f"Evaluate {rows:,} rows", partial(desk.offline("narrow").evaluate, frame), calls)
    frame = orders(500)
    yield Case(
        "Backtest 500 rows in 3 folds",
        lambda: [train_offline(frame[:rows]) for rows in (250, 333, 416)],
        desk.job("folds", frame, TABLE_SPEC, "backtest"),
    )


def series(desk: Desk) -> Iterator[Case]:
    """The bound is `leadtime_models` in this process."""
    desk.warm_up()
    shapes = {"few": (5, 200, "D", 14), "long": (10, 9000, "h", 720), "many": (30_000, 40, "D", 7)}
    for name, (ids, steps, frequency, horizon) in shapes.items():
        frame, size = meters(ids, steps, frequency), f"{ids:,} series × {horizon} ahead"
        spec = {"target": "load", "series": "meter", "horizon": horizon}
        yield Case(
            f"Train {size}",
            partial(leadtime_models.train, frame, spec, threads=1),
            desk.job(name, frame, spec),
        )
        model, path = desk.offline(name), f"/v1/models/{name}/forecast"
        calls = {
            title: desk.send("POST", path, json={}, headers={"Accept": form.media_type})
            for title, form in FORMATS.items()
        }
        calls["Client"] = partial(desk.client.forecast, name)
        calls["Command"] = desk.command("forecast", name, "-o", "out.csv")
        calls["Dashboard"] = desk.dashboard(f"models/{name}/versions/1/forecast", "canvas")
        yield Case(f"Forecast {size}", model.forecast, calls)
        yield Case(
            f"Totals from sent history, {size}",
            partial(model.forecast, history=frame, totals=True),
            {"Client": partial(desk.client.forecast, name, history=frame, totals=True)},
        )
        yield Case(
            f"Evaluate {size}",
            partial(model.evaluate, frame),
            desk.in_each_format(f"/v1/models/{name}/evaluate", frame),
        )


def lists(desk: Desk) -> Iterator[Case]:
    """The bound is `/health/ready`, one round trip with one query."""
    desk.service.train("listed", orders(500), TABLE_SPEC)
    ready, versions = desk.send("GET", "/health/ready"), partial(desk.client.versions, "listed")
    for total in (1, LISTED):
        _multiply(desk.service.database_url, total)
        for title, path, listed, words, address in (
            ("jobs", "/v1/jobs", desk.client.jobs, ["jobs"], "jobs"),
            (
                "versions",
                "/v1/models/listed/versions",
                versions,
                ["versions", "listed"],
                "models/listed/versions",
            ),
        ):
            calls = {"JSON": desk.send("GET", f"{path}?limit=25"), "Client": partial(listed, limit=25)}
            calls |= {"Command": desk.command(*words), "Dashboard": desk.dashboard(address, "tbody tr")}
            yield Case(f"A page of {total:,} {title}", ready, calls)
            if total > 1:
                yield Case(f"All {total:,} {title}", ready, {"Client": listed})
    path = "/v1/models/listed/versions"
    calls = {
        "JSON": desk.send("GET", f"{path}/1"),
        "Dashboard": desk.dashboard("models/listed/versions/1", "canvas"),
    }
    yield Case("One version's report", ready, calls)
    yield Case(
        "Promote",
        ready,
        {
            "Client": partial(desk.client.promote, "listed", 1),
            "Command": desk.command("promote", "listed", "1"),
        },
    )
    file = desk.service.folder / "listed.safetensors"
    yield Case("Download a checkpoint", ready, {"Client": partial(desk.client.download, "listed", file)})
    yield Case(
        "Import it",
        partial(leadtime_models.load, file),
        {"Client": partial(desk.client.import_version, "copy", file)},
    )


def _multiply(database_url: str, total: int) -> None:
    """Copies the one job and version in the database: training them all would take an hour."""
    engine = create_engine(database_url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        job, version = (
            connection.execute(select(record.__table__)).mappings().first() for record in (Job, VersionRecord)
        )
        if numbers := range(2, total + 1):
            connection.execute(
                insert(Job), [{**job, "id": new_id(), "version": number} for number in numbers]
            )
            connection.execute(insert(VersionRecord), [{**version, "number": number} for number in numbers])
            connection.execute(update(ModelRecord).values(last_number=total, latest=total))
    engine.dispose()
