"""`prioq share`, `connect` and `disconnect`."""

import sys
from typing import get_args

import click

from prioq_gui.api import protocol
from prioq_gui.api.sharing import CAUTION, DEFAULT_CEILING, Guest, GuestStanding, Role, SharedFolder
from prioq_gui.api.studio_requests import ChangeGuest
from prioq_gui.cli.job_info import json_flag
from prioq_gui.cli.output import print_json, print_table, say, short_time, warn
from prioq_gui.client import Client
from prioq_gui.client.invitations import join, parse_invitation
from prioq_gui.client.lend_to_host import lend_to_host
from prioq_gui.client.remote_queue import visit
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.parsing import full_path, parse_priority
from prioq_gui.home import Home

_ROLES = click.Choice(get_args(Role), case_sensitive=False)


@click.group("share", invoke_without_command=True)
@click.option("--listen", default="", metavar="HOST[:PORT]", help="Every network by default.")
@click.option(
    "--role",
    type=_ROLES,
    default="viewer",
    help="A viewer (the default) looks; an artist submits and changes their own jobs; "
    "a supervisor changes any.",
)
@click.option("--name", help="Whose invitation it is. It replaces any earlier one of that name.")
@click.option(
    "--ceiling",
    default=str(DEFAULT_CEILING),
    metavar="0-10",
    help=f"The highest priority that an artist can give; {DEFAULT_CEILING} by default.",
)
@click.option(
    "--allow-commands",
    is_flag=True,
    help="Allow their own commands and scene scripts: anything you could do here.",
)
@click.option("--lend", is_flag=True, help="Let them lend their computer, and start the farm.")
@click.option("--folder", "folders", multiple=True, metavar="DIR", help="Share this folder too.")
@click.pass_context
def share_command(
    ctx: click.Context,
    listen: str,
    role: Role,
    name: str | None,
    ceiling: str,
    allow_commands: bool,
    lend: bool,
    folders: tuple[str, ...],
) -> None:
    """Share this computer's queue, and print an invitation.

    Submitting jobs to a computer can run code on it, so invite only people you trust.
    """
    if ctx.invoked_subcommand is not None:
        return
    highest = parse_priority(ceiling)
    with Client(local=True) as client:
        before = client.send(protocol.GetSharing())
        for path in {*map(full_path, folders)} - {folder.path for folder in before.folders}:
            client.send(protocol.ShareFolder(SharedFolder(path)))
        if name is None:
            taken = {guest.name.casefold() for guest in before.guests}
            names = (f"{role} {number}" for number in range(1, len(taken) + 2))
            name = next(each for each in names if each not in taken)
        guest = Guest(name=name, role=role, ceiling=highest, commands=allow_commands, lends=lend)
        say(client.send(protocol.Invite(guest, listen)))
    if role != "viewer":
        warn(CAUTION)


@share_command.command("folder")
@click.argument("folder", metavar="DIR")
@click.option(
    "--as",
    "aliases",
    multiple=True,
    metavar="PATH",
    help="What guests' computers call it, such as P:\\show. Repeatable.",
)
@click.option("--remove", is_flag=True, help="Stop sharing it. Its files stay.")
def share_folder(folder: str, aliases: tuple[str, ...], remove: bool) -> None:
    """Let guests' jobs read and write in a folder."""
    path = full_path(folder)
    with Client(local=True) as client:
        if remove:
            client.send(protocol.UnshareFolder(path))
        else:
            client.send(protocol.ShareFolder(SharedFolder(path, aliases)))


@share_command.command("list")
@json_flag
def share_list(as_json: bool) -> None:
    """List the guests and the shared folders."""
    with Client(local=True) as client:
        sharing = client.send(protocol.GetSharing())
    if as_json:
        return print_json(sharing)
    say(f"The queue is shared at {sharing.address}." if sharing.on else "Sharing is off.")
    rows = [
        (
            guest.name,
            guest.rights,
            short_time(guest.invited),
            "connected" if guest.connected else "",
        )
        for guest in sharing.guests
    ]
    print_table([("GUEST", "ROLE", "INVITED", ""), *rows] if rows else [])
    folders = [(folder.path, ", ".join(folder.aliases)) for folder in sharing.folders]
    return print_table([("FOLDER", "ALSO KNOWN AS"), *folders] if folders else [])


@share_command.command("set")
@click.argument("name")
@click.option("--role", type=_ROLES)
@click.option("--ceiling", metavar="0-10")
@click.option("--allow-commands/--no-commands", default=None)
@click.option("--lend/--no-lend", default=None)
def share_set(
    name: str,
    role: Role | None,
    ceiling: str | None,
    allow_commands: bool | None,
    lend: bool | None,
) -> None:
    """Change a guest's rights. Their invitation goes on working."""
    if (role, ceiling, allow_commands, lend) == (None, None, None, None):
        raise BadInputError("Say what to change: --role, --ceiling, --allow-commands or --lend.")
    highest = None if ceiling is None else parse_priority(ceiling)
    with Client(local=True) as client:
        client.send(ChangeGuest(name, role, highest, allow_commands, lend))


@share_command.command("revoke")
@click.argument("name")
def share_revoke(name: str) -> None:
    """End an invitation, and lock out the computers that it lends. Their jobs stay."""
    with Client(local=True) as client:
        client.send(protocol.Revoke(name))


@share_command.command("off")
def share_off() -> None:
    """Stop sharing. The invitations work again when it is next turned on."""
    with Client(local=True) as client:
        client.send(protocol.SetSharing(False))


@share_command.command("on")
@click.option("--listen", default="", metavar="HOST[:PORT]", help="The last one used by default.")
def share_on(listen: str) -> None:
    """Share again, without making an invitation."""
    with Client(local=True) as client:
        client.send(protocol.SetSharing(True, listen))
    warn(CAUTION)


@click.command("connect")
@click.argument("words", nargs=-1, required=True, metavar="INVITATION")
@click.option("--lend", is_flag=True, help="Also let that queue run its jobs on this computer.")
def connect_command(words: tuple[str, ...], lend: bool) -> None:
    """Use another computer's queue from now on. With -, read the invitation from standard input."""
    invitation = parse_invitation(sys.stdin.read(10_000) if words == ("-",) else " ".join(words))
    visit(invitation).close()
    join(Home.find(), invitation)
    with Client() as client:
        if (standing := client.send(protocol.GetStatus()).visit) is not None:
            warn(_describe(standing))
    if lend:
        lend_to_host(Home.find(), invitation)
        warn("This computer is lent to its farm. See: prioq lend --help")


@click.command("disconnect")
def disconnect_command() -> None:
    """Use this computer's own queue again. Jobs sent to the other one go on."""
    join(Home.find(), None)


def _describe(standing: GuestStanding) -> str:
    return f"Connected to {standing.host} as {standing.guest.name} ({standing.guest.rights})."
