"""`prioq phone`."""

import sys
from typing import get_args

import click

from prioq_gui.api import phone
from prioq_gui.api.sharing import DEFAULT_CEILING, Role
from prioq_gui.cli.job_info import json_flag
from prioq_gui.cli.output import print_json, print_table, say, short_time, warn
from prioq_gui.client import Client
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.parsing import full_path, parse_priority

_BLACK_ON_WHITE, _PLAIN = "\x1b[30;107m", "\x1b[0m"


@click.group("phone")
def phone_command() -> None:
    """Serve a page for phones, which shows the queue and can change jobs."""


@phone_command.command("start")
@click.option(
    "--listen", default="", metavar="HOST[:PORT]", help="The last one used, or every network."
)
@click.option(
    "--role",
    type=click.Choice(get_args(Role), case_sensitive=False),
    default="viewer",
    help="A viewer (the default) looks; an artist changes their own jobs; a supervisor, any.",
)
@click.option("--name", default="", help="Whose link it is; your own user name by default.")
@click.option(
    "--ceiling", default=str(DEFAULT_CEILING), metavar="0-10", help="An artist's highest priority."
)
@click.option("--cert", metavar="FILE", help='The studio\'s certificate, as PEM; "" for none.')
@click.option("--key", default="", metavar="FILE", help="Its key, unless that is in the same file.")
def phone_start(
    listen: str, role: Role, name: str, ceiling: str, cert: str | None, key: str
) -> None:
    """Serve the page, and print a new link to it."""
    if key and not cert:
        raise BadInputError("--key needs the certificate that it belongs to, in --cert.")
    files = cert and full_path(cert), full_path(key)
    with Client(local=True) as client:
        link = client.send(phone.StartPhone(role, name, parse_priority(ceiling), listen, *files))
    if sys.stdout.isatty():
        _print_code(link)
    warn(f"Whoever has this link can use the page as {role}. It is shown only now.")
    if link.startswith("http:"):
        warn(phone.NOT_ENCRYPTED)
    say(link)


@phone_command.command("list")
@json_flag
def phone_list(as_json: bool) -> None:
    """List the links, without their secrets."""
    with Client(local=True) as client:
        page = client.send(phone.GetPhone())
    if as_json:
        return print_json(page)
    if not page.on:
        return say("The phone page is off.")
    say(page.problem or f"The phone page is at {page.address}.")
    if not page.certificate:
        say(phone.NOT_ENCRYPTED)
    rows = [(str(each.id), each.name, each.role, short_time(each.made)) for each in page.links]
    return print_table([("ID", "NAME", "ROLE", "MADE"), *rows])


@phone_command.command("revoke")
@click.argument("link", metavar="ID|NAME")
def phone_revoke(link: str) -> None:
    """End one link, or all of one person's, at once."""
    with Client(local=True) as client:
        client.send(phone.RevokePhoneLink(link))


@phone_command.command("stop")
def phone_stop() -> None:
    """Stop serving the page, and revoke every link."""
    with Client(local=True) as client:
        client.send(phone.StopPhone())


def _print_code(link: str) -> None:
    """In fixed colours, since not every camera reads a code that a dark theme has inverted."""
    import segno

    rows = [*segno.make_qr(link).matrix_iter()]
    for upper, lower in zip(rows[::2], [*rows[1::2], rows[0]], strict=False):
        blocks = (" ▀▄█"[bool(a) + 2 * bool(b)] for a, b in zip(upper, lower, strict=True))
        click.echo(f"{_BLACK_ON_WHITE}{''.join(blocks)}{_PLAIN}")
