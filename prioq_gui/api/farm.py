"""The farm as clients see it, and what a lent computer offers."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from prioq_gui.api.machine_needs import Capabilities, Titles, program_title
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.paths import is_absolute

DEFAULT_PORT = 7788
CAUTION = (
    "A lent computer runs what this queue gives it, and sees the files and the environment "
    "variables of those tasks."
)
LENDING_CAUTION = (
    "The queue's host, and any guest who may run commands there, can run programs on this computer."
)
STILL_TRYING = "Still trying."  # ends a lent computer's news while it waits for the farm
STARTING = "Starting…"  # the news of a loan until its worker has any
BACK_HOURS = 2.0  # for which a computer is taken back, unless its owner says
_LINE_CHARACTERS = 200

MachineState = Literal["idle", "working", "resting", "draining", "drained", "benched", "away"]


class MachineView(Struct, kw_only=True):
    name: str  # empty for the queue's own computer
    state: MachineState
    slots: int  # that are open now
    busy: int
    jobs: list[int]  # one for each task that it runs
    tags: tuple[str, ...]
    programs: dict[str, list[str]] | None
    hours: str
    load: float | None = None  # of its processors, from 0 to 1
    speed: float | None = None  # of its frames, against the average frame of the same jobs
    note: str = ""  # what went wrong there last
    titles: Titles = ()
    rest: str = ""  # a sentence, while its owner has it

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(tags=self.tags, programs=self.programs)

    @property
    def has(self) -> str:
        """Its programs and tags, such as "Blender 4.2.1, ffmpeg 6.1, gpu"."""
        programs = (self.programs or {}).items()
        titles = (
            f"{program_title(name, self.titles)} {each}".strip()
            for name, found in programs
            for each in found
        )
        return ", ".join([*titles, *self.tags])


class Cluster(Struct, frozen=True, kw_only=True):
    """A Dask cluster that someone else runs. All but the address are paths of PEM files."""

    address: str
    ca: str
    cert: str
    key: str = ""  # empty if it is in `cert`


class FarmView(Struct, kw_only=True):
    on: bool
    address: str
    listen: str
    cluster: Cluster | None
    problem: str  # why it is not working, though it is on
    machines: list[MachineView]


class LendingTerms(Struct, frozen=True, kw_only=True):
    """The terms on which a computer is lent."""

    invitation: str = ""
    listen: str = ""  # empty for the network that leads to the farm
    name: str = ""
    slots: int = 4
    tags: str = ""
    maps: tuple[str, ...] = ()  # each "THE QUEUE'S FOLDER=THIS COMPUTER'S"
    idle_minutes: float = 0  # that nobody has used it before it works; 0 to work at any time
    cache_gb: float = 50  # for copies of the files that it cannot see on a shared drive


class LentTask(Struct, frozen=True):
    job: str  # its name
    owner: str


class LendingView(Struct, kw_only=True):
    on: bool
    offer: LendingTerms  # the last one made
    news: str  # how it is going
    connected: bool = False
    tasks: list[LentTask] = []
    rest: str = ""  # why it takes no work, as the farm is told
    in_use: bool = False  # which it looks for only with `idle_minutes`
    back_until: datetime | None = None  # while its owner has taken it back


def require_dask() -> None:
    from importlib.util import find_spec

    if find_spec("distributed") is None:
        raise PrioQError('The farm needs Dask. In PrioQ\'s folder, run: pip install ".[farm]"')


def parse_map(text: str) -> tuple[str, str]:
    signs = enumerate(text if len(text) <= limits.MAP_CHARACTERS else "")
    splits = ((text[:at], text[at + 1 :]) for at, sign in signs if sign == "=")
    pairs = ((theirs.strip(' "'), ours.strip(' "')) for theirs, ours in splits)
    for pair in pairs:
        if all(map(is_absolute, pair)):
            return pair
    raise BadInputError(
        f'"{text[:200]}" does not map a folder. Give its full path for the queue, =, and its full '
        "path on this computer, such as /mnt/show=P:\\show."
    )


def machine_name(text: str) -> str:
    """The text as one word, so that a machine's name can stand as a tag."""
    words = "".join(each if each.isprintable() and each not in ",;" else " " for each in text)
    return "-".join(words.split())[: limits.MACHINE_NAME_CHARACTERS]


def one_line(text: str) -> str:
    """Another computer's text, fit to be shown."""
    return "".join(each if each.isprintable() else " " for each in text[:_LINE_CHARACTERS])


def machine_titles(names: Iterable[str]) -> str:
    return ", ".join(name or "the queue's computer" for name in names)
