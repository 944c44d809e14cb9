"""`leadtime retrain`"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import (
    parse_object,
)
from leadtime.cli.training import PROMOTIONS, follow, show_new_version, with_members

if TYPE_CHECKING:
    from leadtime.client import Client


@click.command()
@click.argument("model")
@click.option(
    "--spec",
    default="{}",
    callback=parse_object,
    help="Members that replace the champion's, as JSON or @FILE.",
)
@click.option(
    "--promote", type=PROMOTIONS, help="When the new version becomes the champion.  [default: if_better]"
)
@connected
def retrain(client: Client, model: str, spec: dict[str, Any], promote: str | None, as_json: bool) -> None:
    """Train the champion's spec again, with the posted actuals."""
    from leadtime.cli import show

    job = follow(client, client.submit_retrain(model, **with_members(spec, promote=promote)))
    if as_json:
        show.as_json({**client.version(model, job["version"]), "job": job})
    else:
        show_new_version(client, job)
