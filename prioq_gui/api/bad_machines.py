"""Requests about what one machine has made, and about keeping jobs off it.

A machine goes by its name, in any case. The queue's own is "" or `OWN_COMPUTER`.
"""

from msgspec import Struct

from prioq_gui.api.protocol import Request
from prioq_gui.api.views import State

OWN_COMPUTER = "here"


class MadeAtStop(Struct, kw_only=True):
    stop: str
    frames: str  # empty for a stop that works as a whole

    def __str__(self) -> str:
        return f"{self.stop} {self.frames}".strip()


class MadeThere(Struct, kw_only=True):
    """What one job has from the machine, with the frames that are copies of its frames."""

    id: int
    name: str
    state: State
    stops: list[MadeAtStop]
    problem: str = ""  # why it is not made again


class ListMade(Request[list[MadeThere]], tag="list_made"):
    machine: str


class MakeElsewhere(Request[list[MadeThere]], tag="make_elsewhere"):
    """Make again what the machine made, and keep those jobs off it."""

    machine: str
    jobs: list[int]  # none for every job that has work from it, or is running there


class KeepOff(Request[None], tag="keep_off"):
    machine: str
    jobs: list[int]
    off: bool = True
