"""The `leadtime` command. Each subcommand imports what is slow only when it runs."""

from importlib import import_module

import click

COMMAND_MODULES = {
    "demo": "leadtime.terminal.demo",
    "sample": "leadtime.terminal.sample",
    "serve": "leadtime.commands.serve",
    "worker": "leadtime.commands.worker",
    "migrate": "leadtime.commands.migrate",
    "keys": "leadtime.commands.keys",
    "train": "leadtime.terminal.training",
    "backtest": "leadtime.terminal.training",
    "search": "leadtime.terminal.training",
    "predict": "leadtime.terminal.answers",
    "forecast": "leadtime.terminal.answers",
    "evaluate": "leadtime.terminal.answers",
    "jobs": "leadtime.terminal.registry",
    "versions": "leadtime.terminal.registry",
    "promote": "leadtime.terminal.registry",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMAND_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMAND_MODULES:
            return None
        command: click.Command = getattr(import_module(COMMAND_MODULES[cmd_name]), cmd_name)
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="leadtime")
def main() -> None:
    """Train and serve forecasting models. Start with `leadtime demo`."""
