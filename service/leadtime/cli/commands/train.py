"""`leadtime train`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import FILE, read_options, spec_options
from leadtime.cli.training import PROMOTE_HELP, PROMOTIONS, run_job, show_new_version, with_members

if TYPE_CHECKING:
    from leadtime.client import Client
    from leadtime.client.shapes import ReadOptions


@click.command()
@click.argument("model")
@click.argument("file", type=FILE)
@spec_options
@click.option("--promote", type=PROMOTIONS, help=PROMOTE_HELP)
@read_options
@connected
def train(
    client: Client,
    model: str,
    file: Path,
    spec: dict[str, Any],
    promote: str | None,
    read: ReadOptions,
    as_json: bool,
) -> None:
    """Train a new version of MODEL on FILE."""
    from leadtime.cli import show

    job = run_job(client, "train", model, file, with_members(spec, promote=promote), read)
    if as_json:
        show.as_json({**client.version(model, job["version"]), "job": job})
    else:
        show_new_version(client, job)
