"""`leadtime jobs`"""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from leadtime.cli.connection import connected

if TYPE_CHECKING:
    from leadtime.client import Client
    from leadtime.client.shapes import Job

STATUSES = click.Choice(["queued", "running", "succeeded", "failed", "cancelled"])


def _note(job: Job) -> str:
    if job["error"]:
        return job["error"]["message"]
    return job["progress"]["stage"] if job["progress"] and job["status"] == "running" else ""


@click.command()
@click.argument("job_id", required=False)
@click.option("--model", help="Only this model's jobs.")
@click.option("--status", type=STATUSES)
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@click.option("--wait", is_flag=True, help="Follow JOB_ID until it ends.")
@click.option("--cancel", is_flag=True, help="Cancel JOB_ID.")
@click.option("--delete", is_flag=True, help="Delete JOB_ID, which has ended.")
@connected
def jobs(
    client: Client,
    job_id: str | None,
    model: str | None,
    status: str | None,
    limit: int,
    wait: bool,
    cancel: bool,
    delete: bool,
    as_json: bool,
) -> None:
    """List jobs, or show, follow, cancel or delete one."""
    from leadtime.cli import show

    if job_id:
        job = client.cancel(job_id) if cancel else client.job(job_id)
        found = [client.wait(job) if wait else job]
        if delete:
            client.delete_job(job_id)
    elif wait or cancel or delete:
        raise click.UsageError("Name the job to follow, cancel or delete.")
    else:
        found = client.jobs(model, status, limit)
    if as_json:
        show.as_json(found[0] if job_id else found)
        return
    show.table(
        ["id", "model", "kind", "status", "version", "created", ""],
        (
            [
                j["id"],
                j["model"],
                j["kind"],
                j["status"],
                j["version"],
                show.moment(j["created_at"]),
                _note(j),
            ]
            for j in found
        ),
    )
