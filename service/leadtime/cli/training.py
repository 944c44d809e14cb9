"""What the commands that run a job share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

if TYPE_CHECKING:
    from leadtime.client import Client
    from leadtime.client.shapes import Job, ReadOptions

EXIT_INTERRUPTED = 130
PROMOTIONS = click.Choice(["first", "always", "never", "if_better"])
PROMOTE_HELP = "When the new version becomes the champion.  [default: first]"


def run_job(
    client: Client,
    kind: Literal["train", "backtest", "search"],
    model: str,
    file: Path,
    spec: dict[str, Any],
    read: ReadOptions,
) -> Job:
    return follow(client, client.submit(kind, model, file, spec, read))


def follow(client: Client, job: Job) -> Job:
    from leadtime.cli import show

    try:
        return client.wait(job)
    except KeyboardInterrupt:
        show.line(f"The job goes on. To stop it: leadtime jobs {job['id']} --cancel", stderr=True)
        raise SystemExit(EXIT_INTERRUPTED) from None


def with_members(spec: dict[str, Any], **members: Any) -> dict[str, Any]:
    return spec | {name: value for name, value in members.items() if value not in (None, ())}


def show_new_version(client: Client, job: Job) -> None:
    from leadtime.cli import show

    version = client.version(job["model"], job["version"])
    show.version(version)
    for notice in version["warnings"]:
        show.warning(notice["message"])
    if job["result"] and "challenger" in job["result"]:  # `if_better` compared it with the champion
        show.line(job["result"]["reason"])
    if "champion" not in version["aliases"]:
        show.line(f"It is not the champion. To serve it: leadtime promote {job['model']} {job['version']}")
