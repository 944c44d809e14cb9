"""`leadtime accuracy`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import (
    names_option,
    output_option,
    series_option,
)

if TYPE_CHECKING:
    from leadtime.client import Client


EXIT_DEGRADED = 5


@click.command()
@click.argument("model")
@names_option("--by", help="Any of step, origin, version, time, target, and id and static columns.")
@click.option("--level", metavar="COLUMNS", help="Score the forecasts that were issued with this --by.")
@click.option("--since", help="Only the rows for this time and later ones.")
@series_option
@click.option("--sort", metavar="[-]COLUMN", help="With -, the largest come first: --sort=-wape.")
@click.option("--limit", type=click.IntRange(1), help="Rows of the table.")
@output_option
@connected
def accuracy(
    client: Client, model: str, series: tuple[str, ...], output: Path | None, as_json: bool, **options: Any
) -> None:
    """Show how MODEL's issued forecasts really did."""
    from leadtime.cli import show
    from leadtime.cli.output import emit

    report = client.accuracy(model, series=series or None, **options)
    table = report.pop("table")
    table.attrs = report
    if report["metrics"].get("mae") is None and not (as_json or output):  # nothing was scored
        show.line(report["verdict"]["summary"])
        return
    if not as_json:
        show.scores(report["verdict"], report["metrics"], report["baselines"])
        click.echo()
    if as_json or output or options["by"]:
        emit(table, output, as_json)
    if report["degraded"]:
        raise SystemExit(EXIT_DEGRADED)
