"""What someone asks for when they add a job."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from prioq_gui.api.routes import RouteStop, Value

Existing = Literal["version", "replace", "keep"]

DEFAULT_PRIORITY = 5
# The fields that name a file or folder. A guest's must lie in a shared folder.
PATH_FIELDS = ("file", "output", "deliver")


class JobRequest(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One job to add: a `file` or a `command`. The names are the flags of `prioq add`."""

    file: str = ""
    command: list[str] | str = []  # one string is for the user's shell
    priority: int | float = DEFAULT_PRIORITY
    name: str = ""
    project: str = ""
    existing: Existing = "version"
    frames: str = ""
    output: str = ""
    route: str = ""
    stops: list[RouteStop] = []  # a route edited for this job alone; replaces the named one's
    settings: dict[str, Value] = {}  # "key" for every stop that has it, or "stop name.key"
    presets: list[str] = []  # an Encode stop for each, in place of the route's own
    fields: dict[str, str] = {}  # the studio's own data, which names can use
    deliver: str = ""
    lane: str = ""
    needs: str = ""  # tags that a machine must have to run the first stop
    key: str = ""
    after: list[int] = []
    after_rows: list[str] = []  # the origins of earlier requests of the same add; see `Add`
    due: datetime | None = None
    retries: int | None = None
    timeout: float | None = None
    hold: bool = False
    draft: bool = False
    draft_first: bool = False  # two jobs: a draft, and the final
