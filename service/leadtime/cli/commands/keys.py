"""`leadtime keys`. It works on the database itself, so it needs no key and no running service."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import click

from leadtime.cli.startup import configured

if TYPE_CHECKING:
    from leadtime.auth.keys import Role
    from leadtime.db.engine import Database


@click.group()
def keys() -> None:
    """Create, list and revoke API keys."""


@keys.command()
@click.argument("name")
@click.option("--role", type=click.Choice(["predict", "admin"]), required=True, help="What the key may do.")
def create(name: str, role: "Role") -> None:
    """Make a key and print it, once. From the first key on, every call needs one."""
    from leadtime.auth.keys import create_key
    from leadtime.database_urls import describe_database

    with _database() as database:
        key = create_key(database, name, role)
    _let_services_notice()
    # Run from another folder, the default is a new database, and the service that was meant stays open.
    click.echo(f"Made {role} key {name!r} in {describe_database(database.engine.url)}", err=True)
    click.echo(key)


@keys.command("list")
def list_() -> None:
    """Show each key's name, role and dates."""
    from leadtime.auth.keys import list_keys

    with _database() as database:
        records = list_keys(database)
    width = max(len(name) for name in ["NAME", *(key.name for key in records)])
    click.echo(f"{'NAME':{width}}  ROLE     CREATED (UTC)     REVOKED")
    for key in records:
        revoked = f"{key.revoked_at:%Y-%m-%d %H:%M}" if key.revoked_at else "-"
        click.echo(f"{key.name:{width}}  {key.role:7}  {key.created_at:%Y-%m-%d %H:%M}  {revoked}")


@keys.command()
@click.argument("name")
def revoke(name: str) -> None:
    """End a key. Every process refuses it within a second."""
    from leadtime.auth.keys import revoke_key

    with _database() as database:
        revoke_key(database, name)
    _let_services_notice()
    click.echo(f"Revoked {name}.")


@contextmanager
def _database() -> Iterator["Database"]:
    from leadtime.db.engine import Database
    from leadtime.db.migrate import migrate_tables

    with configured() as settings, closing(Database(settings)) as database:
        migrate_tables(settings)
        yield database


def _let_services_notice() -> None:
    """So that a script's next line finds the change in force."""
    from leadtime.db.watcher import POLL_SECONDS

    time.sleep(2 * POLL_SECONDS)
