"""`prioq alert`."""

import sys
from typing import cast, get_args

import click

from prioq_gui.api import alerts
from prioq_gui.api.alerts import DEFAULT_MORNING, EVENTS, Event, Format
from prioq_gui.cli.job_info import json_flag
from prioq_gui.cli.output import print_ids, print_json, print_table, say, short_time
from prioq_gui.client import Client
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.parsing import parse_names, plain
from prioq_gui.common.suggestions import guess

_which = click.argument("alert", default="", metavar="[ID]")


@click.group("alert")
def alert_command() -> None:
    """Send word of failed and late jobs to Slack, Discord, Teams, ntfy or any webhook."""


@alert_command.command("add")
@click.argument("url")
@click.option(
    "--on", multiple=True, metavar="EVENT,...", help=f"{', '.join(EVENTS)}; all by default."
)
@click.option("--at", metavar="TIME", help=f"Of the morning report; {DEFAULT_MORNING} by default.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(get_args(Format), case_sensitive=False),
    help="Needed only if the URL does not show it, as with a server of your own.",
)
def alert_add(url: str, on: tuple[str, ...], at: str | None, kind: Format | None) -> None:
    """Add an address, and print its id. With -, read the URL from standard input."""
    events = _events(on) if on else EVENTS
    if at is not None and "morning" not in events:
        raise BadInputError("--at is the time of the morning report, so add morning to --on.")
    url = sys.stdin.read(10_000) if url == "-" else url
    request = alerts.AddAlert(url, events, DEFAULT_MORNING if at is None else at, kind)
    with Client(local=True) as client:
        print_ids([client.send(request)])


@alert_command.command("list")
@json_flag
def alert_list(as_json: bool) -> None:
    """List the addresses, without the secret part of their URLs."""
    with Client(local=True) as client:
        addresses = client.send(alerts.ListAlerts())
    if as_json:
        return print_json(addresses)
    if not addresses:
        return say("Alerts go nowhere. Add an address: prioq alert add URL")
    rows = [
        (
            str(each.id),
            each.host,
            each.format,
            ",".join(each.events).replace("morning", f"morning at {each.at}"),
            short_time(each.sent),
            f"{each.waiting:,} {each.problem}" if each.waiting else "",
        )
        for each in addresses
    ]
    return print_table([("ID", "HOST", "FORMAT", "EVENTS", "LAST SENT", "WAITING"), *rows])


@alert_command.command("remove")
@_which
def alert_remove(alert: str) -> None:
    """Remove an address, and the alerts that wait for it. Give its id or its URL."""
    with Client(local=True) as client:
        client.send(alerts.RemoveAlert(alert))


@alert_command.command("test")
@_which
def alert_test(alert: str) -> None:
    """Post a test message now, and say whether it was taken."""
    with Client(local=True) as client:
        client.send(alerts.TryAlert(alert))
    say("The test message was taken.")


def _events(texts: tuple[str, ...]) -> tuple[Event, ...]:
    names = [plain(name).replace("-", "_").replace(" ", "_") for name in parse_names(texts)]
    for name in names:
        if name not in EVENTS:
            hint = guess(name, EVENTS, '"{}"') or f"The events are {', '.join(EVENTS)}."
            raise BadInputError(f'There is no event "{name[:40]}". {hint}')
    return cast(tuple[Event, ...], tuple(names))
