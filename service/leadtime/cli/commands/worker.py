"""`leadtime worker`"""

import time

import click

from leadtime.cli.startup import configured, leave_blocks_on_signals


@click.command()
@click.option("--workers", type=click.IntRange(min=1), default=1, show_default=True, help="Jobs run at once.")
def worker(workers: int) -> None:
    """Run training workers alone.

    Any machine that reaches LEADTIME_DATABASE_URL will do.
    """
    leave_blocks_on_signals()
    from leadtime.db.migrate import migrate
    from leadtime.webhooks.delivery import delivering_webhooks
    from leadtime.worker.supervisor import Workers

    with configured() as settings:
        migrate(settings)
        with Workers(settings, workers), delivering_webhooks(settings):
            while True:
                time.sleep(3600)
