"""`leadtime series`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import output_option, version_option

if TYPE_CHECKING:
    from leadtime.client import Client


@click.command()
@click.argument("model")
@click.option("--search", default="", help="Words that an id contains.")
@click.option(
    "--by", metavar="COLUMNS", help="A level of the model's groups: state,category. '' is the total."
)
@click.option("--within", metavar="COLUMN:VALUE", multiple=True, help="Only those in this group. Repeatable.")
@click.option("--history", metavar="ID", help="Give this one's last rows. Commas join several id columns.")
@version_option
@output_option
@connected
def series(
    client: Client,
    model: str,
    search: str,
    by: str | None,
    within: tuple[str, ...],
    history: str | None,
    version: str | None,
    output: Path | None,
    as_json: bool,
) -> None:
    """List MODEL's series or groups, or show the last rows of one."""
    from leadtime.cli.output import emit

    level = None if by is None else [name for name in by.split(",") if name]
    if history is None:
        values = dict(text.partition(":")[::2] for text in within)
        frame = client.series(model, search=search, by=level, within=values, version=version)
    else:
        frame = client.history(model, history.split(",") if history else [], by=level, version=version)
    emit(frame, output, as_json)
