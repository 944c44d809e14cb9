"""`leadtime issue`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import (
    forecast_options,
    read_options,
    series_ids,
)
from leadtime.cli.training import follow

if TYPE_CHECKING:
    from leadtime.client import Client


@click.command()
@click.argument("model")
@forecast_options
@read_options
@connected
def issue(
    client: Client, model: str, series: tuple[str, ...], output: Path | None, as_json: bool, **options: Any
) -> None:
    """Issue a forecast, and store it to be scored later."""
    from leadtime.cli import show

    given = {name: value for name, value in options.items() if value is not False}  # flags that are off
    ids = series_ids(client, model, series, options["version"], options["by"])
    job = follow(client, client.submit_issue(model, series=ids, **given))
    forecast_id = (job["result"] or {})["forecast"]
    show.outcome(job, f"Issued forecast {forecast_id}. To see it: leadtime forecasts {model} latest", as_json)
    if output:
        show.saved(output, client.save_issued_forecast(output, model, forecast_id))
    else:
        client.warn_of(model, forecast_id)
