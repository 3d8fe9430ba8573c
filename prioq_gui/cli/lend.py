"""`prioq lend` and `prioq worker`."""

import sys
import time
from collections.abc import Callable
from typing import Any

import click
import msgspec

from prioq_gui.api import protocol
from prioq_gui.api.farm import (
    BACK_HOURS,
    LENDING_CAUTION,
    STILL_TRYING,
    LendingTerms,
    LendingView,
    require_dask,
)
from prioq_gui.cli.job_info import json_flag
from prioq_gui.cli.main import Programs
from prioq_gui.cli.output import print_json, say, short_time, warn
from prioq_gui.client import Client
from prioq_gui.client.invitations import checked_terms
from prioq_gui.common.errors import BadInputError, PrioQError

_USUAL = LendingTerms()
_SECONDS_TO_START = 30.0
_POLL_SECONDS = 0.1
_TERMS = (
    click.argument("words", nargs=-1, required=True, metavar="INVITATION"),
    click.option("--slots", type=int, default=_USUAL.slots, metavar="N", help="4 by default."),
    click.option("--name", default="", help="The computer's own by default."),
    click.option(
        "--idle",
        "idle_minutes",
        type=float,
        default=_USUAL.idle_minutes,
        metavar="MINUTES",
        help="Work only once nobody has used this computer for so long.",
    ),
    click.option(
        "--cache-gb",
        type=float,
        default=_USUAL.cache_gb,
        metavar="N",
        help="Room for copies of the jobs' files. 50 by default, and 0 for a shared drive only.",
    ),
    click.option("--tag", "tags", multiple=True, help="What jobs can ask for, such as gpu."),
    click.option(
        "--map",
        "maps",
        multiple=True,
        metavar="THEIRS=OURS",
        help="A folder's path for the queue and here, such as /mnt/show=P:\\show. Repeatable.",
    ),
    click.option("--listen", default="", hidden=True),  # from when a worker had a port
)


def _with_terms(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_TERMS):
        command = option(command)
    return command


def _terms(words: tuple[str, ...], tags: tuple[str, ...], **others: Any) -> LendingTerms:
    invitation = sys.stdin.read(10_000) if words == ("-",) else " ".join(words)
    return checked_terms(LendingTerms(invitation=invitation, tags=",".join(tags), **others))


@click.command("worker")
@_with_terms
@click.pass_obj
def worker_command(programs: Programs, /, **terms: Any) -> int:
    """Lend this computer until interrupted. With -, read the invitation from standard input."""
    encoded = msgspec.json.encode(_terms(**terms)).decode()
    require_dask()
    return programs("worker", [encoded])


@click.group("lend")
def lend_command() -> None:
    """Lend this computer to a farm in the background, and take it back."""


@lend_command.command("start")
@_with_terms
def lend_start(**terms: Any) -> None:
    """Lend it from now on. With -, read the invitation from standard input."""
    offer, patience = _terms(**terms), time.monotonic() + _SECONDS_TO_START
    with Client(local=True) as client:
        client.send(protocol.Lend(offer))
        while True:
            loan = client.send(protocol.GetLending())
            if not loan.on or loan.offer.invitation != offer.invitation:
                raise PrioQError(loan.news or "The lending was stopped meanwhile.")
            if _is_under_way(loan) or time.monotonic() > patience:
                break
            time.sleep(_POLL_SECONDS)
    warn(LENDING_CAUTION)
    _describe(loan)


def _is_under_way(loan: LendingView) -> bool:
    """Any other news may be the last words of a worker that was refused."""
    return loan.connected or loan.news.endswith(STILL_TRYING)


@lend_command.command("status")
@json_flag
def lend_status(as_json: bool) -> None:
    """Say whether it is lent, and what it works on."""
    with Client(local=True) as client:
        loan = client.send(protocol.GetLending())
    loan.offer = msgspec.structs.replace(loan.offer, invitation="")  # which is a secret
    (print_json if as_json else _describe)(loan)


def _describe(loan: LendingView) -> None:
    news = "" if loan.back_until else loan.news
    say(f"This computer is {'lent' if loan.on else 'not lent'}. {news}".strip())
    if loan.back_until:
        say(f"It is taken back until {short_time(loan.back_until)}.")
    elif loan.in_use:
        say(f"It rests until nobody has used it for {loan.offer.idle_minutes:g} min.")
    elif loan.rest:
        say(loan.rest)
    for task in loan.tasks:
        say(f"It works on {task.job} for {task.owner}.")


@lend_command.command("back", context_settings={"ignore_unknown_options": True})
@click.argument("hours", type=float, default=BACK_HOURS)
def lend_back(hours: float) -> None:
    """Stop the farm's work here now, for this many hours: 2 by default."""
    if not 0 < hours < float("inf"):
        raise BadInputError("Give a number of hours above 0. To lend it again: prioq lend resume")
    with Client(local=True) as client:
        client.send(protocol.TakeBack(hours))
        if until := client.send(protocol.GetLending()).back_until:
            say(f"It is taken back until {short_time(until)}.")


@lend_command.command("resume")
def lend_resume() -> None:
    """Lend it again, before the hours for which it was taken back are over."""
    with Client(local=True) as client:
        client.send(protocol.TakeBack(0))


@lend_command.command("stop")
def lend_stop() -> None:
    """Stop lending it. Its tasks go to other machines, with their finished frames."""
    with Client(local=True) as client:
        client.send(protocol.Lend(None))
