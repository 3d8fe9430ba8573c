"""Fair shares, machine time and the order of the queue, as clients see them."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Fair = Literal["off", "project", "owner"]
UsageKey = Literal["project", "owner", "machine"]
# What a supervisor has decided about a job, and its artist cannot undo.
Lock = Literal["lowered", "raised", "moved", "held", "due", "project", "cancelled"]


def share_name(name: str) -> str:
    """Spellings that differ only in case or spaces are one project or owner."""
    return " ".join(name.casefold().split())


def usage_title(by: UsageKey, name: str) -> str:
    return name or ("The queue's computer" if by == "machine" else f"No {by}")


class Turn(Struct, frozen=True):
    """The last job in the queue that has these lanes for its project or owner."""

    name: str
    priority: int
    lanes: tuple[str, ...]
    place: tuple[int, ...]


class Shares(Struct, kw_only=True):
    by: Fair
    weights: dict[str, float]  # of all that have a weight, or unfinished jobs


class Usage(Struct):
    name: str  # empty for no project, or for the queue's own computer
    seconds: float


class Placing(Struct, frozen=True):
    job: int
    priority: int


class SortedJob(Struct, kw_only=True):
    """A job that a new order moves, or makes late, or saves from being late."""

    id: int
    name: str
    due: datetime | None
    priority: int
    new_priority: int
    ready_time: datetime | None
    new_ready_time: datetime | None
    late: bool
    new_late: bool

    @property
    def outcome(self) -> str:
        if self.new_late:
            return "still late" if self.late else "becomes late"
        return "now on time" if self.late else ""


class SortPlan(Struct, kw_only=True):
    late: int  # jobs, as the queue stands
    new_late: int
    jobs: list[SortedJob]
    first: list[Placing]  # they go to the front of these priorities, in this order
