"""`leadtime backtest`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import FILE, output_option, read_options, spec_options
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
@click.option("--start", help="The first time that is scored. The folds then run to the table's end.")
@click.option("--window", type=int, help="Train on only this many of the latest times.")
@output_option
@read_options
@connected
def backtest(
    client: Client,
    model: str,
    file: Path,
    spec: dict[str, Any],
    read: ReadOptions,
    output: Path | None,
    as_json: bool,
    **folds: Any,
) -> None:
    """Score a spec at rolling origins, without making a version. -o saves its predictions."""
    from leadtime.cli import show
    from leadtime.client import frames

    job = run_job(client, "backtest", model, file, with_members(spec, **folds), read)
    result: dict[str, Any] = (job["result"] or {}) | {"job": job["id"]}
    frames.warn(result["warnings"])
    if output:
        from leadtime.cli.output import emit

        emit(client.backtest_predictions(job["id"]), output, as_json=False)
    if as_json:
        show.as_json(result)
        return
    show.scores(result["verdict"], result["metrics"], result["baselines"])
    show.levels(result.get("by_level", []))
    click.echo()
    show.metrics("fold", {str(fold["fold"]): fold["metrics"] for fold in result["folds"]})
