"""`leadtime search`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import FILE, names_option, read_options, spec_options
from leadtime.cli.training import PROMOTE_HELP, PROMOTIONS, run_job, show_new_version, with_members

if TYPE_CHECKING:
    from leadtime.client import Client
    from leadtime.client.shapes import ReadOptions


@click.command()
@click.argument("model")
@click.argument("file", type=FILE)
@spec_options
@names_option("--kinds", "--try", "kinds", help="The kinds to compare.  [default: all that fit]")
@click.option("--trials", type=int, help="How many settings to try.")
@click.option("--max-seconds", type=float, help="The time allowed.")
@click.option("--promote", type=PROMOTIONS, help=PROMOTE_HELP)
@read_options
@connected
def search(
    client: Client,
    model: str,
    file: Path,
    spec: dict[str, Any],
    read: ReadOptions,
    as_json: bool,
    **limits: Any,
) -> None:
    """Compare kinds of model; the winner becomes a version."""
    from leadtime.cli import show

    job = run_job(client, "search", model, file, with_members(spec, **limits), read)
    if as_json:
        show.as_json(job)
        return
    result = job["result"] or {}
    show.leaderboard(result["leaderboard"])
    click.echo(f"\n{result['summary']}\n")
    show_new_version(client, job)
