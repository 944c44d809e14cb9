"""`leadtime migrate`"""

import click

from leadtime.cli.startup import configured


@click.command()
def migrate() -> None:
    """Bring the database to the current schema.

    It is safe when several start at once. `serve` and `worker` do it too.
    """
    from leadtime.database_urls import describe_database
    from leadtime.db import migrate as migrations

    with configured() as settings:
        migrations.migrate(settings)
        click.echo(f"{describe_database(settings.url)} is up to date.")
