"""`leadtime prune`"""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from leadtime.cli.connection import connected

if TYPE_CHECKING:
    from leadtime.client import Client


@click.command()
@click.argument("model")
@click.option("--keep", type=click.IntRange(1), required=True, help="How many of the newest versions stay.")
@click.option("--jobs", is_flag=True, help="Also delete the jobs that are older than those.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@connected
def prune(client: Client, model: str, keep: int, jobs: bool, dry_run: bool, as_json: bool) -> None:
    """Delete MODEL's old versions, sparing aliases and rollbacks."""
    from leadtime.cli import show

    pruned = client.prune(model, keep, jobs=jobs, dry_run=dry_run)
    counts = f"{len(pruned['deleted']):,} versions and {pruned['deleted_jobs']:,} jobs"
    kept = ", ".join(map(str, pruned["kept"]))
    show.outcome(
        pruned, f"{'Would delete' if dry_run else 'Deleted'} {counts}. Versions {kept} stay.", as_json
    )
