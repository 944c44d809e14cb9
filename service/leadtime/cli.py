"""The `leadtime` command. Each subcommand imports what is slow only when it runs."""

from importlib import import_module

import click

COMMAND_MODULES = {
    "serve": "leadtime.commands.serve",
    "worker": "leadtime.commands.worker",
    "migrate": "leadtime.commands.migrate",
    "keys": "leadtime.commands.keys",
    "sample": "leadtime.terminal.sample",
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
