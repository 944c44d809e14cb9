"""`leadtime forecast`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import FILE, answer_options, read_options

if TYPE_CHECKING:
    from leadtime.client import Client


@click.command()
@click.argument("model")
@click.option("--future", type=FILE, help="The columns known in advance, for the steps ahead.")
@click.option("--history", type=FILE, help="Rows since the training data ended.")
@click.option("--horizon", type=int, help="Fewer steps than the model was trained for.")
@click.option("--series", multiple=True, help="Only this series; commas join several id columns. Repeatable.")
@click.option("--totals", is_flag=True, help="Give each series' sum over the horizon.")
@answer_options
@read_options
@connected
def forecast(
    client: Client, model: str, series: tuple[str, ...], output: Path | None, as_json: bool, **options: Any
) -> None:
    """Forecast with a series model."""
    from leadtime.cli import show

    ids: list[Any] = list(series)
    if ids:
        columns = client.version(model, options["version"])["spec"]["series"]
        if isinstance(columns, list) and len(columns) > 1:
            ids = [text.split(",", len(columns) - 1) for text in series]
    if output and not (options["totals"] or as_json):
        show.saved(output, client.save_forecast(output, model, series=ids or None, **options))
        return
    from leadtime.cli.output import emit

    emit(client.forecast(model, series=ids or None, **options), output, as_json)
