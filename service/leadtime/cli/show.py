"""Replies as a person reads them in a terminal. Users' text is never markup or an escape sequence."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import click
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from leadtime.cli.advice import as_options
from leadtime.client.shapes import TrainedVersion, Verdict, Version

METRIC_LABELS = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "mase": "MASE",
    "wape": "WAPE",
    "bias": "bias",
    "scaled_pinball": "scaled pinball",
    "coverage_80": "80% holds",
    "cost": "cost",
    "sharpe": "Sharpe",
    "hit_rate": "hit rate",
    "turnover": "turnover",
}
SHOWN_ROWS = 60
PIPE_WIDTH = 10_000  # nothing is wrapped or cut when a program reads the output


def _text(value: object, style: str = "") -> Text:
    if isinstance(value, float):
        value = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    plain = "" if value is None else str(value)
    return Text("".join(c if c.isprintable() else ascii(c)[1:-1] for c in plain), style=style)


def line(message: str, style: str = "", stderr: bool = False) -> None:
    Console(stderr=stderr).print(_text(message, style), soft_wrap=True)


def warning(message: str) -> None:
    line(f"Warning: {as_options(message)}", "yellow", stderr=True)


def error(message: str) -> None:
    line(f"Error: {as_options(message)}", "red", stderr=True)


def as_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def outcome(reply: object, sentence: str, wants_json: bool) -> None:
    if wants_json:
        as_json(reply)
    else:
        line(sentence)


def items(found: Sequence[Mapping[str, Any]], names: Sequence[str], wants_json: bool) -> None:
    if wants_json:
        as_json(found)
    else:
        table(names, ([moment(item[n]) if n.endswith("_at") else item[n] for n in names] for item in found))


class Figure(str):
    """A number that is already spelt."""


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    rows = list(rows)
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, name in enumerate(header):
        is_numeric = any(isinstance(row[position], int | float | Figure) for row in rows)
        grid.add_column(_text(name), justify="right" if is_numeric else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(_text, row))
    Console(width=None if Console().is_terminal else PIPE_WIDTH).print(grid)


def first_rows(
    header: list[str], rows: list[list[Any]], count: int, lay_out: Callable[..., None] = table
) -> None:
    lay_out(header, rows[:SHOWN_ROWS])
    if count > SHOWN_ROWS:
        line(f"The first {SHOWN_ROWS} of {count:,} rows. For all of them, add -o FILE or --json.")


def moment(iso: str | None) -> str:
    return f"{datetime.fromisoformat(iso).astimezone():%Y-%m-%d %H:%M}" if iso else ""


def _reported(rows: Collection[Mapping[str, Any]]) -> list[str]:
    return [name for name in METRIC_LABELS if any(row.get(name) is not None for row in rows)]


def metrics(label: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
    names = _reported(rows.values())
    header = [label, *(METRIC_LABELS[name] for name in names)]
    table(header, ([key, *map(row.get, names)] for key, row in rows.items()))


def leaderboard(trials: Sequence[Mapping[str, Any]]) -> None:
    names = _reported([trial["metrics"] for trial in trials])[:2]  # leaves room for the settings
    rows = (
        [
            f"{rank}. {t['spec']['estimator']['kind']}",
            t["score"],
            *map(t["metrics"].get, names),
            _settings(t, trials),
        ]
        for rank, t in enumerate(trials, 1)
    )
    table(["trial", "score", *(METRIC_LABELS[name] for name in names), "settings"], rows)


def _settings(trial: Mapping[str, Any], trials: Sequence[Mapping[str, Any]]) -> str:
    """The options that not every trial shares."""
    own = [
        f"{name}={json.dumps(value)}"
        for part in ("estimator", "training")
        for name, value in trial["spec"].get(part, {}).items()
        if name != "kind" and any(other["spec"].get(part, {}).get(name) != value for other in trials)
    ]
    return ", ".join(own) or "defaults"


def scores(verdict: Verdict, own: Mapping[str, Any], baselines: Mapping[str, Mapping[str, Any]]) -> None:
    line(verdict["summary"], "bold green" if verdict["beats_baselines"] else "bold yellow")
    click.echo()
    named = {name.replace("_", " ").capitalize(): row for name, row in baselines.items()}
    metrics("", {"This model": own, **named})


def version(version: Version | TrainedVersion) -> None:
    aliases = f" ({', '.join(version['aliases'])})" if version["aliases"] else ""
    line(f"{version['model']} version {version['version']}{aliases}", "bold")
    scores(version["verdict"], version["metrics"]["validation"], version["baselines"])
    levels(version.get("by_level", []))


def levels(scored: Sequence[Mapping[str, Any]]) -> None:
    if scored:
        click.echo()
        metrics("by", {", ".join(level["by"]) or "(total)": level["metrics"] for level in scored})


def saved(path: Path, version: int | None) -> None:
    line(f"{path}: written from version {version}." if version else f"{path}: written.", stderr=True)
