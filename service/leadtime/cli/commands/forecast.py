"""`leadtime forecast`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import OUTPUT, check_output, forecast_options, read_options, series_ids

if TYPE_CHECKING:
    from leadtime.client import Client


@click.command()
@click.argument("model")
@forecast_options
@click.option(
    "--steps-output", type=OUTPUT, callback=check_output, help="With totals, a file for the steps too."
)
@read_options
@connected
def forecast(
    client: Client,
    model: str,
    series: tuple[str, ...],
    output: Path | None,
    steps_output: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Forecast with a series model."""
    from leadtime.cli import show

    ids = series_ids(client, model, series, options["version"], options["by"])
    options["totals"] = bool(options["totals"] or options["lead_times"] or steps_output)
    if output and not (options["totals"] or as_json):
        show.saved(output, client.save_forecast(output, model, series=ids, **options))
        return
    from leadtime.cli.output import emit

    if steps_output:
        steps, answer = client.forecast_with_totals(model, series=ids, **options)
        emit(steps, steps_output, as_json=False)
    else:
        answer = client.forecast(model, series=ids, **options)
    emit(answer, output, as_json, options["explain"])
