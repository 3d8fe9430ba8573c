"""`prioq demo`, `doctor`, `routes`, `config` and `when-finished`."""

import os
import subprocess
import sys
from typing import get_args

import click

from prioq_gui import __version__
from prioq_gui.api import protocol
from prioq_gui.api.branches import route_line
from prioq_gui.api.studio import Fair
from prioq_gui.api.studio_requests import SetShares
from prioq_gui.api.views import Finding, FinishAction
from prioq_gui.cli.add import add_and_print
from prioq_gui.cli.job_info import json_flag
from prioq_gui.cli.main import Programs
from prioq_gui.cli.output import print_json, print_table, say, warn
from prioq_gui.client import Client
from prioq_gui.client.blocking import caller_environment, submission
from prioq_gui.common.errors import PrioQError
from prioq_gui.home import Home
from prioq_gui.launch import has_screen, own_program


@click.command("demo")
@click.pass_obj
def demo_command(programs: Programs) -> int:
    """Make sample files, queue them and open the window."""
    warn("Making a sample scene, video and image sequence...")
    with Client(local=True) as client:
        add_and_print(client, submission(client.send(protocol.MakeSamples(caller_environment()))))
    if has_screen():
        return programs("window", [])
    warn("There is no screen for the window. Follow the samples with: prioq wait")
    return 0


@click.command("doctor")
def doctor_command() -> int:
    """Show what is installed, what is missing, and how to mend it."""
    findings = [
        Finding(name="PrioQ", ok=True, detail=f"{__version__}, Python {sys.version.split()[0]}")
    ]
    findings.append(_check_window())
    try:
        with Client(local=True) as client:
            status = client.send(protocol.GetStatus())
            detail = f"process {status.pid}, {status.slots} slots, data in {Home.find().data}"
            findings.append(Finding(name="Queue", ok=True, detail=detail))
            findings += [
                Finding(name="Queue", ok=False, detail=notice.text) for notice in status.notices
            ]
            findings += client.send(protocol.Diagnose(caller_environment()))
    except PrioQError as error:
        findings.append(Finding(name="Queue", ok=False, detail=str(error)))
    rows = []
    for finding in findings:
        rows.append(("ok" if finding.ok else "PROBLEM", finding.name, finding.detail))
        if finding.remedy:
            rows.append(("", "", finding.remedy))
    print_table(rows)
    return int(not all(finding.ok for finding in findings))


def _check_window() -> Finding:
    if not has_screen():
        return Finding(name="Window", ok=True, detail="no screen here; the commands work without")
    check = subprocess.run(own_program("window", "--check"), capture_output=True)
    if check.returncode == 0:
        return Finding(name="Window", ok=True, detail=check.stdout.decode(errors="replace").strip())
    said = check.stderr.decode(errors="replace").strip().splitlines()
    return Finding(
        name="Window",
        ok=False,
        detail="cannot open. " + (said[0] if said else ""),
        remedy="Install Qt's libraries for X11. On Debian or Ubuntu, PrioQ's .deb brings them, "
        "as does packaging/setup.sh.",
    )


@click.command("routes")
@json_flag
def routes_command(as_json: bool) -> None:
    """List the routes, the presets, and the recipes with their settings."""
    with Client() as client:
        catalog = client.send(protocol.GetCatalog())
    for problem in catalog.problems:
        warn(problem)
    if as_json:
        return print_json(catalog)
    say("Routes")
    rows = [
        (route.name, route_line(route.stops, " > "), route.description) for route in catalog.routes
    ]
    print_table(rows, "  ")
    say()
    say("Presets")
    print_table([(preset.name, preset.description) for preset in catalog.presets], "  ")
    for recipe in catalog.recipes:
        say()
        untested = " (untested)" if recipe.untested else ""
        say(f"Recipe {recipe.name}{untested}: {recipe.description}")
        settings = [
            (f"{option.key}={option.default}", option.label, ", ".join(option.choices))
            for option in recipe.options
        ]
        print_table(settings, "  ")
    return None


@click.group("config")
def config_command() -> None:
    """List or change settings."""


@config_command.command("list")
def config_list() -> None:
    """Print every setting."""
    with Client() as client:
        for key, value in client.send(protocol.GetSettings()).items():
            say(f"{key} = {value}".rstrip())


@config_command.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key")
@click.argument("value")
def config_set(key: str, value: str) -> None:
    """Change a setting. It takes effect at once."""
    with Client() as client:
        by = next((each for each in get_args(Fair) if each == value.strip().lower()), None)
        if by and key.lower() == "fair":  # which a supervisor may change too
            client.send(SetShares({}, by))
        else:
            client.send(protocol.SetSetting(key, value, os.getcwd()))


@click.command("when-finished")
@click.argument("action", type=click.Choice(["sleep", "shutdown", "nothing"], case_sensitive=False))
def when_finished_command(action: FinishAction) -> None:
    """Sleep or shut down, once, after all work is done. "nothing" calls it off."""
    with Client() as client:
        client.send(protocol.WhenFinished(action))
