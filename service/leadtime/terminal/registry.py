"""`leadtime jobs`, `versions` and `promote`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from leadtime.terminal.connection import connected

if TYPE_CHECKING:
    from leadtime.client import Client
    from leadtime.client.shapes import Job, Verdict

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
@connected
def jobs(
    client: Client,
    job_id: str | None,
    model: str | None,
    status: str | None,
    limit: int,
    wait: bool,
    cancel: bool,
    as_json: bool,
) -> None:
    """List jobs, or show, follow or cancel one."""
    from leadtime.terminal import show

    if job_id:
        job = client.cancel(job_id) if cancel else client.job(job_id)
        found = [client.wait(job) if wait else job]
    elif wait or cancel:
        raise click.UsageError("Name the job to follow or cancel.")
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


@click.command()
@click.argument("model", required=False)
@click.argument("version", required=False)
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@connected
def versions(client: Client, model: str | None, version: str | None, limit: int, as_json: bool) -> None:
    """List the models, list MODEL's versions, or show one."""
    if model is None:
        _list_models(client, limit, as_json)
    elif version is None:
        _list_versions(client, model, limit, as_json)
    else:
        _show_version(client, model, version, as_json)


def _list_models(client: Client, limit: int, as_json: bool) -> None:
    from leadtime.terminal import show

    models = client.models(limit)
    if as_json:
        show.as_json(models)
    else:
        rows = ([m["name"], m["aliases"].get("champion"), m["latest_version"]] for m in models)
        show.table(["model", "champion", "latest"], rows)


def _verdict(verdict: Verdict) -> str:
    answer = "yes" if verdict["beats_baselines"] else "no"
    return answer if verdict["ratio"] is None else f"{answer} ({verdict['ratio']:.2f}x)"


def _list_versions(client: Client, model: str, limit: int, as_json: bool) -> None:
    from leadtime.terminal import show

    found = client.versions(model, limit)
    if as_json:
        show.as_json(found)
        return
    names = [
        n for n in ("rmse", "sharpe") if any(v["metrics"]["validation"].get(n) is not None for v in found)
    ]
    rows = (
        [
            v["version"],
            ", ".join(v["aliases"]),
            v["spec"]["estimator"]["kind"],
            show.moment(v["created_at"]),
            *map(v["metrics"]["validation"].get, names),
            _verdict(v["verdict"]),
            len(v["warnings"]),
        ]
        for v in found
    )
    scores = [*(show.METRIC_LABELS[name] for name in names), "beats baselines"]
    show.table(["version", "aliases", "kind", "created", *scores, "warnings"], rows)


def _show_version(client: Client, model: str, ref: str, as_json: bool) -> None:
    from leadtime.terminal import show

    version = client.version(model, ref)
    if as_json:
        show.as_json(version)
        return
    show.version(version)
    for notice in version["warnings"]:
        show.warning(notice["message"])


@click.command()
@click.argument("model")
@click.argument("version", required=False)
@click.option("--alias", default="champion", show_default=True)
@click.option("--rollback", is_flag=True, help="Undo the alias's last move.")
@connected
def promote(
    client: Client, model: str, version: str | None, alias: str, rollback: bool, as_json: bool
) -> None:
    """Serve VERSION of MODEL as its champion, or roll back."""
    from leadtime.terminal import show

    if rollback == (version is not None):
        raise click.UsageError("Give either a version or --rollback.")
    number = client.rollback(model, alias) if version is None else client.promote(model, version, alias)
    if as_json:
        show.as_json({"model": model, "alias": alias, "version": number})
    else:
        show.line(f"{model}: {alias} is version {number}.")
