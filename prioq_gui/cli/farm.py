"""`prioq farm`."""

import contextlib

import click

from prioq_gui.api import joining, protocol
from prioq_gui.api.bad_machines import KeepOff, ListMade
from prioq_gui.api.farm import CAUTION, Cluster, MachineView
from prioq_gui.cli.job_info import json_flag
from prioq_gui.cli.output import print_json, print_table, say, warn
from prioq_gui.client import Client
from prioq_gui.client.connection import NotRunningError
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.parsing import full_path


def _client_of_the_farm() -> Client:
    """For this computer's own farm if that is on, and otherwise for the queue in use."""
    with contextlib.suppress(NotRunningError), Client(start=False) as own:
        if own.send(protocol.GetFarm()).on:
            return Client(local=True)
    return Client()


@click.group("farm")
def farm_command() -> None:
    """Run this queue's jobs on other computers too."""


@farm_command.command("start")
@click.option(
    "--listen", default="", metavar="HOST[:PORT]", help="The last used, or else every network."
)
@click.option("--renew", is_flag=True, help="Make a new invitation, and end the old one.")
@click.option("--scheduler", metavar="ADDRESS", help="Use this Dask cluster, with mutual TLS.")
@click.option("--ca", default="", metavar="FILE", help="Its authority's certificate.")
@click.option("--cert", default="", metavar="FILE", help="This computer's certificate for it.")
@click.option("--key", default="", metavar="FILE", help="The key, unless it is in that file.")
def farm_start(listen: str, renew: bool, scheduler: str | None, **files: str) -> None:
    """Start the farm in the background, and print its invitation."""
    cluster = None
    if scheduler is not None or any(files.values()):
        if listen or renew:
            raise BadInputError("--listen and --renew are for PrioQ's own farm, not a cluster.")
        paths = {name: path and full_path(path) for name, path in files.items()}
        cluster = Cluster(address=scheduler or "", **paths)
    with Client(local=True) as client:
        if invitation := client.send(protocol.StartFarm(listen, cluster, renew)):
            say(invitation)
            warn(f"On each other computer, run: prioq worker INVITATION. {CAUTION}")


@farm_command.command("invite")
@click.option("--name", required=True, help="What the machine is called here.")
@click.option("--listen", default="", metavar="HOST[:PORT]", help="As for farm start.")
def farm_invite(name: str, listen: str) -> None:
    """Print an invitation for one machine, and start the farm if it is off."""
    with Client(local=True) as client:
        invitation = client.send(joining.InviteMachine(name, listen))
    warn(f"On that computer, run: prioq worker INVITATION. {CAUTION}")
    say(invitation)


@farm_command.command("stop")
def farm_stop() -> None:
    """Stop the farm. Its tasks go back to wait, with their finished frames."""
    with Client(local=True) as client:
        client.send(protocol.StopFarm())


@farm_command.command("status")
@json_flag
def farm_status(as_json: bool) -> None:
    """List the machines."""
    with _client_of_the_farm() as client:
        farm = client.send(protocol.GetFarm())
    if as_json:
        return print_json(farm)
    if not farm.on:
        return say("The farm is off.")
    say(farm.problem or f"The farm is at {farm.address}.")
    heading = ("MACHINE", "STATE", "SLOTS", "JOBS", "LOAD", "SPEED", "HAS", "HOURS")
    print_table([heading, *map(_row, farm.machines)])
    for machine in farm.machines:
        for sentence in filter(None, (machine.rest, machine.note)):
            say(f"{machine.name}: {sentence}")
    return None


def _row(machine: MachineView) -> tuple[str, ...]:
    return (
        machine.name or "(the queue's computer)",
        machine.state,
        f"{machine.busy} of {machine.slots}" if machine.slots else str(machine.busy or ""),
        " ".join(map(str, list(dict.fromkeys(machine.jobs))[:5])),
        "" if machine.load is None else f"{machine.load:.0%}",
        "" if machine.speed is None else f"{machine.speed:.1f}x",
        machine.has,
        machine.hours,
    )


@farm_command.command("drain")
@click.argument("name")
def farm_drain(name: str) -> None:
    """Give a machine no more work. A render on it stops after its frame."""
    with _client_of_the_farm() as client:
        client.send(protocol.SetMachine(name, drained=True))


@farm_command.command("resume")
@click.argument("name")
def farm_resume(name: str) -> None:
    """Put a machine that is drained, benched or passed over back to work."""
    with _client_of_the_farm() as client:
        client.send(protocol.SetMachine(name, drained=False))


@farm_command.command("hours")
@click.argument("name")
@click.argument("words", nargs=-1, required=True, metavar="HOURS")
def farm_hours(name: str, words: tuple[str, ...]) -> None:
    """Set when a machine is lent, such as "Mon-Fri 19:00-08:00" or "always"."""
    with Client(local=True) as client:
        client.send(protocol.SetMachine(name, hours=" ".join(words)))


@farm_command.command("remove")
@click.argument("name")
def farm_remove(name: str) -> None:
    """Lock a machine out and forget it. Its tasks go to the others."""
    with Client(local=True) as client:
        client.send(protocol.RemoveMachine(name))


@farm_command.command("made")
@click.argument("name")
@json_flag
def farm_made(name: str, as_json: bool) -> None:
    """List the jobs and frames that a machine made. The queue's own is called here."""
    with Client() as client:
        jobs = client.send(ListMade(name))
    if as_json:
        return print_json(jobs)
    if not jobs:
        return say(f"No job has work from {name}.")
    rows = [(str(e.id), e.state, e.name, ", ".join(map(str, e.stops))) for e in jobs]
    return print_table([("ID", "STATE", "NAME", "MADE THERE"), *rows])


@farm_command.command("keep-off")
@click.argument("name")
@click.argument("job_ids", type=int, nargs=-1, required=True, metavar="ID...")
@click.option("--undo", is_flag=True, help="Let them run there again.")
def farm_keep_off(name: str, job_ids: tuple[int, ...], undo: bool) -> None:
    """Give a machine no more of these jobs. What it has made stays."""
    with Client() as client:
        client.send(KeepOff(name, list(job_ids), off=not undo))
