"""`leadtime template`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import FILE, output_option, read_options, series_ids, series_option, version_option

if TYPE_CHECKING:
    from leadtime.client import Client


@click.command()
@click.argument("model")
@click.option("--future", type=FILE, help="A plan to take values from. By default, the model's.")
@click.option("--changes", type=FILE, help="Rows whose filled cells replace the plan's.")
@click.option("--end", help="Only the steps up to this time.")
@series_option
@version_option
@output_option
@read_options
@connected
def template(
    client: Client, model: str, series: tuple[str, ...], output: Path | None, as_json: bool, **options: Any
) -> None:
    """Give the rows that MODEL's plan needs, with the right dates."""
    from leadtime.cli.output import emit

    ids = series_ids(client, model, series, options["version"])
    emit(client.plan_template(model, series=ids, **options), output, as_json)
