"""`prioq lane`."""

import click

from prioq_gui.api import protocol
from prioq_gui.cli.job_info import json_flag
from prioq_gui.cli.output import print_json, print_table
from prioq_gui.client import Client
from prioq_gui.common.parsing import parse_limit, parse_seconds


@click.group("lane")
def lane_command() -> None:
    """Limit how many jobs of a kind run at once, or how often they start."""


@lane_command.command("set")
@click.argument("name")
@click.option("--limit", metavar="N", help='How many may run at once, or "none".')
@click.option("--gap", metavar="SECONDS", help="The least time between two starts.")
@click.option(
    "--per-machine/--whole-queue", default=None, help="What the limit counts; the queue by default."
)
def lane_set(name: str, limit: str | None, gap: str | None, per_machine: bool | None) -> None:
    """Make a lane, or change what is given and keep the rest."""
    with Client() as client:
        change = protocol.SetLane(name)
        for lane in client.send(protocol.GetStatus()).lanes:
            if lane.name == name:
                change = protocol.SetLane(name, lane.limit, lane.gap, lane.per_machine)
        if limit is not None:
            change.limit = parse_limit(limit, "A lane's limit")
        if gap is not None:
            change.gap = parse_seconds(gap)
        if per_machine is not None:
            change.per_machine = per_machine
        client.send(change)


@lane_command.command("list")
@json_flag
def lane_list(as_json: bool) -> None:
    """List the lanes, and how full they are."""
    with Client() as client:
        lanes = client.send(protocol.GetStatus()).lanes
    if as_json:
        return print_json(lanes)
    rows = [
        (
            lane.name,
            str(lane.busy),
            "none" if lane.limit is None else str(lane.limit),
            f"{lane.gap:g} s" if lane.gap else "none",
            "each machine" if lane.per_machine else "the whole queue",
        )
        for lane in lanes
    ]
    return print_table([("LANE", "RUNNING", "LIMIT", "GAP", "FOR"), *rows])


@lane_command.command("remove")
@click.argument("name")
def lane_remove(name: str) -> None:
    """Remove a lane. Its jobs go on without its limits."""
    with Client() as client:
        client.send(protocol.RemoveLane(name))
