"""`leadtime predict`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import FILE, answer_options, names_option, read_options

if TYPE_CHECKING:
    from leadtime.client import Client


@click.command()
@click.argument("model")
@click.argument("file", type=FILE)
@names_option("--keep", help="Columns of FILE to put beside the predictions, such as its ids; * for all.")
@click.option("--explain", is_flag=True, help="Add a base and each feature's contribution.")
@answer_options
@read_options
@connected
def predict(
    client: Client,
    model: str,
    file: Path,
    quantiles: list[float] | None,
    output: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Predict each row of FILE with a table model."""
    from leadtime.cli import show

    if output and not as_json:  # the service writes the file, which saves importing pandas
        show.saved(output, client.save_predictions(output, model, file, quantiles=quantiles or (), **options))
        return
    from leadtime.cli.output import emit

    emit(client.predict(model, file, quantiles=quantiles or (), **options), output, as_json)
