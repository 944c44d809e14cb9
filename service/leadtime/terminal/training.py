"""`leadtime train`, `backtest` and `search`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from leadtime.terminal.connection import connected
from leadtime.terminal.options import FILE, names_option, read_options, spec_options

if TYPE_CHECKING:
    from leadtime.client import Client
    from leadtime.client.shapes import Job, ReadOptions

EXIT_INTERRUPTED = 130
PROMOTIONS = click.Choice(["first", "always", "never", "if_better"])
PROMOTE_HELP = "When the new version becomes the champion.  [default: first]"


def _run(
    client: Client,
    kind: Literal["train", "backtest", "search"],
    model: str,
    file: Path,
    spec: dict[str, Any],
    read: ReadOptions,
) -> Job:
    from leadtime.terminal import show

    job = client.submit(kind, model, file, spec, read)
    try:
        return client.wait(job)
    except KeyboardInterrupt:
        show.line(f"The job goes on. To stop it: leadtime jobs {job['id']} --cancel", stderr=True)
        raise SystemExit(EXIT_INTERRUPTED) from None


def _with(spec: dict[str, Any], **members: Any) -> dict[str, Any]:
    return spec | {name: value for name, value in members.items() if value not in (None, ())}


def _show_new_version(client: Client, job: Job) -> None:
    from leadtime.terminal import show

    version = client.version(job["model"], job["version"])
    show.version(version)
    for notice in version["warnings"]:
        show.warning(notice["message"])
    if job["result"] and "challenger" in job["result"]:  # `if_better` compared it with the champion
        show.line(job["result"]["reason"])
    if "champion" not in version["aliases"]:
        show.line(f"It is not the champion. To serve it: leadtime promote {job['model']} {job['version']}")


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
    from leadtime.terminal import show

    job = _run(client, "train", model, file, _with(spec, promote=promote), read)
    if as_json:
        show.as_json({**client.version(model, job["version"]), "job": job})
    else:
        _show_new_version(client, job)


@click.command()
@click.argument("model")
@click.argument("file", type=FILE)
@spec_options
@click.option("--folds", type=int, help="How many origins.")
@click.option("--step", type=int, help="Times between origins.")
@read_options
@connected
def backtest(
    client: Client,
    model: str,
    file: Path,
    spec: dict[str, Any],
    read: ReadOptions,
    as_json: bool,
    **folds: int,
) -> None:
    """Score a spec at rolling origins, without making a version."""
    from leadtime.terminal import show

    result = _run(client, "backtest", model, file, _with(spec, **folds), read)["result"] or {}
    if as_json:
        show.as_json(result)
        return
    show.scores(result["verdict"], result["metrics"], result["baselines"])
    click.echo()
    show.metrics("fold", {str(fold["fold"]): fold["metrics"] for fold in result["folds"]})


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
    from leadtime.terminal import show

    job = _run(client, "search", model, file, _with(spec, **limits), read)
    if as_json:
        show.as_json(job)
        return
    result = job["result"] or {}
    show.leaderboard(result["leaderboard"])
    click.echo(f"\n{result['summary']}\n")
    _show_new_version(client, job)
