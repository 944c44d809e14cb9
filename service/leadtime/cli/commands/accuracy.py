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

    report = client.accuracy_json(model, series=series or None, **options)
    table = report.pop("table")
    if as_json:
        show.as_json(report | table)
    elif report["metrics"].get("mae") is None:  # nothing was scored
        show.line(report["verdict"]["summary"])
    else:
        show.scores(report["verdict"], report["metrics"], report["baselines"])
        if options["by"] and not output:
            click.echo()
            show.first_rows(table["columns"], table["data"], len(table["data"]))
    if output:
        import pandas as pd  # most of a second, which printing does without

        from leadtime.cli.output import emit

        emit(pd.DataFrame(table["data"], columns=table["columns"]), output, as_json=False)
    if report["degraded"]:
        raise SystemExit(EXIT_DEGRADED)
