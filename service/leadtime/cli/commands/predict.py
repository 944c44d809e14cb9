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
@names_option("--keep", help="Columns of FILE to put beside the predictions, such as its ids.")
@answer_options
@read_options
@connected
def predict(
    client: Client,
    model: str,
    file: Path,
    keep: tuple[str, ...],
    quantiles: list[float] | None,
    output: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Predict each row of FILE with a table model."""
    from leadtime.cli import show

    if keep and not isinstance(file, Path):
        raise click.UsageError("--keep needs a file.")
    if output and not (keep or as_json):  # the service writes the file, which saves importing pandas
        show.saved(output, client.save_predictions(output, model, file, quantiles=quantiles or (), **options))
        return
    from leadtime.cli.output import emit

    answers = client.predict(model, file, quantiles=quantiles or (), **options)
    if keep:
        from leadtime.cli.kept_columns import with_kept_columns

        answers = with_kept_columns(answers, file, keep, options["read"])
    emit(answers, output, as_json)
