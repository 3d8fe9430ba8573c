"""What passes between the queue process, its foreman and the workers."""

from msgspec import Struct

from prioq_gui.api.farm import Cluster
from prioq_gui.api.needs import Skills
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.attempts import Ending
from prioq_gui.service.attempts.process import Launch

LOG_BYTES_PER_PARCEL = 1024 * 1024


class Assignment(Struct, kw_only=True):
    """An attempt, with every path as the queue knows it."""

    secret: str
    tag: str
    subject: str
    launch: Launch
    inputs: list[str] = []  # the worker must see these
    fixed_inputs: list[str] = []  # and these under the very same names
    marker: str = ""  # a file put where the output goes, for the worker to find and remove
    round: "Round | None" = None


class Declaration(Struct, kw_only=True):
    identity: str  # outlasts a restart of the worker
    token: str  # does not
    name: str
    version: str
    slots: int
    skills: Skills
    problem: str = ""


# From the queue process to the foreman


class Setup(Struct, tag=True, kw_only=True):
    """Comes once, after a `Send` for each attempt that was under way."""

    farm: str  # tells queues that share a cluster apart
    listen: str
    port: int
    secret: str
    cluster: Cluster | None


class Patience(Struct, tag=True):
    seconds: float  # of silence, after which a worker's tasks go to another


class Send(Struct, tag=True, kw_only=True):
    secret: str
    tag: str
    job: int
    worker: str  # an identity
    fenced: bool  # it can do no harm without the queue's leave, so it may overlap its successor
    assignment: Assignment | None  # None to pick up one that was sent before


class Stop(Struct, tag=True):
    secret: str


class GiveWay(Struct, tag=True):
    secret: str


class Dismiss(Struct, tag=True):
    worker: str


ToForeman = Setup | Patience | Send | Stop | GiveWay | Dismiss


# From the foreman to the queue process


class Condition(Struct, tag=True):
    port: int = 0
    problem: str = ""  # empty once it is working


class Present(Struct, tag=True):
    declaration: Declaration
    load: float


class Absent(Struct, tag=True):
    worker: str


class Heard(Struct, tag=True):
    """The attempt's files have grown."""

    secret: str
    percent: float | None = None
    warnings: list[str] = []


class Ended(Struct, tag=True):
    secret: str
    ending: Ending


FromForeman = Condition | Present | Absent | Heard | Ended


# Between the foreman and a worker. Each says how things stand, so a repeat or a loss does no harm.


class Round(Struct, kw_only=True):
    """Orders a foreman's tasks and pulses, which Dask may deliver out of turn."""

    foreman: str
    number: int

    def is_after(self, other: "Round") -> bool:
        return self.foreman != other.foreman or self.number > other.number


class Wish(Struct, kw_only=True):
    news_saved: int = 0
    log_saved: int = 0
    stop: bool = False
    give_way: bool = False
    is_late: bool = False  # no Dask task is bringing it, so it is lost unless it is there


class Pulse(Struct, kw_only=True):
    round: Round
    time: float
    lease: float  # end all work if no other pulse comes in this many seconds
    wishes: dict[str, Wish]  # by secret; any other attempt is no longer wanted
    leave: bool = False


class Parcel(Struct, kw_only=True):
    secret: str
    news_start: int = 0
    news: list[task_messages.News] = []
    log_start: int = 0
    log: bytes = b""
    pictures: dict[str, bytes] = {}  # by path in the job's folder
    percent: float | None = None
    more: bool = False
    ending: Ending | None = None  # only in the last


class Answer(Struct, kw_only=True):
    declaration: Declaration
    load: float
    parcels: list[Parcel]
