"""`leadtime drift`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import (
    FILE,
    read_options,
    version_option,
)

if TYPE_CHECKING:
    from leadtime.client import Client


@click.command()
@click.argument("model")
@click.argument("file", type=FILE)
@version_option
@read_options
@connected
def drift(client: Client, model: str, file: Path, as_json: bool, **options: Any) -> None:
    """Show how far the rows of FILE are from the training data."""
    from leadtime.cli import show

    show.items(client.drift(model, file, **options), ["feature", "score", "drifted"], as_json)
