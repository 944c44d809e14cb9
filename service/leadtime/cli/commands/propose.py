"""`leadtime propose`"""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import FILE, read_options

if TYPE_CHECKING:
    from leadtime.client import Client
    from leadtime.client.shapes import ReadOptions


@click.command()
@click.argument("file", type=FILE)
@click.option("--preview", is_flag=True, help="Give its defaults too, and the largest series that it makes.")
@read_options
@connected
def propose(client: Client, file: Path, preview: bool, read: ReadOptions, as_json: bool) -> None:
    """Guess a spec for FILE, to check and then give to train as --spec."""
    dataset = client.upload(file, read, temporary=True)
    spec = client.propose(dataset)
    click.echo(
        json.dumps(client.preview(dataset, **spec) if preview else spec, indent=None if as_json else 2)
    )
