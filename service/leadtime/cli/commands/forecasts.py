"""`leadtime forecasts`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import (
    output_option,
    series_option,
)

if TYPE_CHECKING:
    from leadtime.client import Client


@click.command()
@click.argument("model")
@click.argument("forecast_id", required=False)
@series_option
@click.option("--totals", is_flag=True, help="Give the totals that it was issued with.")
@click.option("--limit", type=click.IntRange(1), help="Forecasts to list, or rows to give.")
@click.option("--delete", is_flag=True, help="Delete FORECAST_ID.")
@output_option
@connected
def forecasts(
    client: Client,
    model: str,
    forecast_id: str | None,
    series: tuple[str, ...],
    totals: bool,
    limit: int | None,
    delete: bool,
    output: Path | None,
    as_json: bool,
) -> None:
    """List MODEL's issued forecasts, or show one: an id, or latest."""
    from leadtime.cli import show

    if forecast_id is None:
        if series or totals or delete or output:
            raise click.UsageError("Name the forecast: an id, or latest.")
        columns = ["id", "origin", "version", "revision", "rows", "created_at"]
        show.items(client.issued_forecasts(model, limit or 20), columns, as_json)
    elif delete:
        client.delete_forecast(model, forecast_id)
        show.outcome({}, f"Deleted forecast {forecast_id}.", as_json)
    elif output and not (totals or as_json):
        show.saved(
            output,
            client.save_issued_forecast(output, model, forecast_id, series=series or None, limit=limit),
        )
    else:
        from leadtime.cli.output import emit

        emit(
            client.issued_forecast(model, forecast_id, series=series or None, limit=limit, totals=totals),
            output,
            as_json,
        )
