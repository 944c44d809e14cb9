"""The `leadtime` command. Each subcommand imports what is slow only when it runs."""

from importlib import import_module

import click

# In the order of --help. Each is the function of that name in the file of that name in commands/.
COMMANDS = (
    "demo",
    "sample",
    "serve",
    "worker",
    "migrate",
    "keys",
    "propose",
    "train",
    "backtest",
    "search",
    "predict",
    "forecast",
    "orders",
    "evaluate",
    "drift",
    "actuals",
    "series",
    "template",
    "plan",
    "retrain",
    "issue",
    "forecasts",
    "accuracy",
    "schedule",
    "jobs",
    "versions",
    "promote",
    "prune",
)


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.commands.{cmd_name}"), cmd_name)
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="leadtime")
def main() -> None:
    """Train and serve forecasting models. Start with `leadtime demo`."""
