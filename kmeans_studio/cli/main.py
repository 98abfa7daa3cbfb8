"""The command group."""

from importlib import import_module

import click

COMMANDS = ("cluster", "compress", "segment", "apply")


class _LazyGroup(click.Group):
    """Imports only the command that runs: each is the function of its name in its own module."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__package__}.{cmd_name}"), cmd_name)
        return command


@click.group(
    cls=_LazyGroup,
    subcommand_metavar="[FILE | COMMAND [ARGS]...]",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="kmeans-studio")
def studio() -> None:
    """k-means for tables, photos and scans. With no command, opens the window."""
