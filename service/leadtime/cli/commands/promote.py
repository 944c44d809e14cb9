"""`leadtime promote`"""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from leadtime.cli.connection import connected

if TYPE_CHECKING:
    from leadtime.client import Client


@click.command()
@click.argument("model")
@click.argument("version", required=False)
@click.option("--alias", default="champion", show_default=True)
@click.option("--rollback", is_flag=True, help="Undo the alias's last move.")
@click.option("--from", "start", type=int, help="Roll back only if the alias points at this version.")
@connected
def promote(
    client: Client,
    model: str,
    version: str | None,
    alias: str,
    rollback: bool,
    start: int | None,
    as_json: bool,
) -> None:
    """Serve VERSION of MODEL as its champion, or roll back."""
    from leadtime.cli import show

    if rollback == (version is not None):
        raise click.UsageError("Give either a version or --rollback.")
    if start is not None and not rollback:
        raise click.UsageError("--from goes with --rollback.")
    number = (
        client.rollback(model, alias, start=start)
        if version is None
        else client.promote(model, version, alias)
    )
    if as_json:
        show.as_json({"model": model, "alias": alias, "version": number})
    else:
        show.line(f"{model}: {alias} is version {number}.")
