"""`leadtime versions`"""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from leadtime.cli.connection import connected

if TYPE_CHECKING:
    from leadtime.client import Client
    from leadtime.client.shapes import Verdict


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
    from leadtime.cli import show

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
    from leadtime.cli import show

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
    from leadtime.cli import show

    version = client.version(model, ref)
    if as_json:
        show.as_json(version)
        return
    show.version(version)
    for notice in version["warnings"]:
        show.warning(notice["message"])
