"""`leadtime evaluate`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import FILE, read_options, version_option

if TYPE_CHECKING:
    from leadtime.client import Client
    from leadtime.client.shapes import ReadOptions

EXIT_NO_SKILL = 5


@click.command()
@click.argument("model")
@click.argument("file", type=FILE)
@version_option
@read_options
@connected
def evaluate(
    client: Client, model: str, file: Path, version: str | None, read: ReadOptions, as_json: bool
) -> None:
    """Score a version on the actual values in FILE."""
    from leadtime.cli import show

    result = client.evaluate(model, file, version=version, read=read)
    if as_json:
        show.as_json(result)
    else:
        show.scores(result["verdict"], result["metrics"], result["baselines"])
        drifted = [item["feature"] for item in result["drift"] if item["drifted"]]
        click.echo()
        show.line(f"Drifted from training: {', '.join(drifted)}." if drifted else "No feature has drifted.")
    if not result["verdict"]["beats_baselines"]:
        raise SystemExit(EXIT_NO_SKILL)
