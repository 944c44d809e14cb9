"""`leadtime forecast`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import forecast_options, read_options, series_ids

if TYPE_CHECKING:
    from leadtime.client import Client


@click.command()
@click.argument("model")
@forecast_options
@read_options
@connected
def forecast(
    client: Client, model: str, series: tuple[str, ...], output: Path | None, as_json: bool, **options: Any
) -> None:
    """Forecast with a series model."""
    from leadtime.cli import show

    ids = series_ids(client, model, series, options["version"])
    if output and not (options["totals"] or as_json):
        show.saved(output, client.save_forecast(output, model, series=ids, **options))
        return
    from leadtime.cli.output import emit

    emit(client.forecast(model, series=ids, **options), output, as_json)
