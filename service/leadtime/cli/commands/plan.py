"""`leadtime plan`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import (
    FILE,
    output_option,
    read_options,
)

if TYPE_CHECKING:
    from leadtime.client import Client
    from leadtime.client.shapes import ReadOptions


@click.command()
@click.argument("model")
@click.argument("file", type=FILE, required=False)
@click.option("--delete", is_flag=True, help="Delete the plan.")
@output_option
@read_options
@connected
def plan(
    client: Client,
    model: str,
    file: Path | None,
    delete: bool,
    output: Path | None,
    read: ReadOptions,
    as_json: bool,
) -> None:
    """Make FILE the future of MODEL's forecasts, or show that plan."""
    from leadtime.cli import show

    if sum([file is not None, delete, output is not None]) > 1:
        raise click.UsageError("Give only one of FILE, --delete and --output.")
    if file is not None:
        stored = client.set_plan(model, file, read)
        show.outcome(stored, f"{model}: the plan has {stored['rows']:,} rows.", as_json)
    elif delete:
        client.delete_plan(model)
        show.outcome({}, f"{model} has no plan now.", as_json)
    else:
        from leadtime.cli.output import emit

        emit(client.plan(model), output, as_json)
