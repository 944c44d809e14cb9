"""`leadtime backtest`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import FILE, read_options, spec_options
from leadtime.cli.training import run_job, with_members

if TYPE_CHECKING:
    from leadtime.client import Client
    from leadtime.client.shapes import ReadOptions


@click.command()
@click.argument("model")
@click.argument("file", type=FILE)
@spec_options
@click.option("--folds", type=int, help="How many origins.")
@click.option("--step", type=int, help="Times between origins.")
@read_options
@connected
def backtest(
    client: Client,
    model: str,
    file: Path,
    spec: dict[str, Any],
    read: ReadOptions,
    as_json: bool,
    **folds: int,
) -> None:
    """Score a spec at rolling origins, without making a version."""
    from leadtime.cli import show

    result = run_job(client, "backtest", model, file, with_members(spec, **folds), read)["result"] or {}
    if as_json:
        show.as_json(result)
        return
    show.scores(result["verdict"], result["metrics"], result["baselines"])
    click.echo()
    show.metrics("fold", {str(fold["fold"]): fold["metrics"] for fold in result["folds"]})
