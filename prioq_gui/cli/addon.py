"""`prioq addon`."""

import click

from prioq_gui.api import protocol
from prioq_gui.cli.output import say
from prioq_gui.client import Client
from prioq_gui.client.blocking import caller_environment
from prioq_gui.common.parsing import full_path


@click.command("addon")
@click.option(
    "--blender", default="", metavar="PATH", help="Another Blender than the one PrioQ renders with."
)
def addon_command(blender: str) -> None:
    """Put "Send to PrioQ" in Blender's Render menu."""
    with Client(local=True) as client:
        version = client.send(protocol.InstallAddon(full_path(blender), caller_environment()))
    say(f'Blender {version} has "Send to PrioQ" in its Render menu from its next start.')
