"""The requests of someone who runs a queue for a team."""

from datetime import datetime

from prioq_gui.api.protocol_core import Request
from prioq_gui.api.sharing import Role
from prioq_gui.api.studio import Fair, Placing, Shares, SortPlan, Usage, UsageKey


class GetShares(Request[Shares], tag="shares"):
    by: Fair | None = None  # to list the names for another way of sharing than the present one


class SetShares(Request[None], tag="set_shares"):
    """Change these weights, and leave the others."""

    weights: dict[str, float]
    by: Fair | None = None


class PlanSort(Request[SortPlan], tag="plan_sort"):
    """The order in which the fewest jobs would be late. Nothing is changed."""

    keep_priorities: bool = False


class Sort(Request[None], tag="sort"):
    first: list[Placing]


class UndoSort(Request[list[int]], tag="undo_sort"):
    """Put back the jobs that the last `Sort` moved, and answer with their ids."""


class Unlock(Request[None], tag="unlock"):
    """Let the artist change again what a supervisor has decided."""

    jobs: list[int]


class Give(Request[list[int]], tag="give"):
    """Give these jobs, or all that `owner` has, to another. Answers with their ids."""

    to: str
    jobs: list[int] | None = None
    owner: str = ""


class GetOwners(Request[list[str]], tag="owners"):
    """Those to whom the caller can give jobs."""


class ChangeGuest(Request[None], tag="change_guest"):
    """The invitation stays the same, and so does whatever is left out here."""

    name: str
    role: Role | None = None
    ceiling: int | None = None
    commands: bool | None = None
    lends: bool | None = None


class GetUsage(Request[list[Usage]], tag="usage"):
    """Machine time, the most first."""

    by: UsageKey = "project"
    since: datetime | None = None
