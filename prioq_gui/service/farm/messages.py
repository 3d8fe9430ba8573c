"""What passes between the queue process, its bridge and the workers.

`Heartbeat` and `HeartbeatReply` must stay readable by every release, or a worker of another
version could not be told apart from a broken one. So tags and `rename` pin the names that are sent.
"""

from msgspec import Struct

from prioq_gui.api.farm import Cluster
from prioq_gui.api.machine_needs import Capabilities
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.attempts import Ending
from prioq_gui.jobs.transfers import Transfer
from prioq_gui.service.attempts.process import Launch

LOG_BYTES_PER_UPDATE = 1024 * 1024


class Sequence(Struct, kw_only=True, rename={"bridge": "foreman"}):
    """Numbers a bridge's tasks and heartbeats, which Dask may deliver out of order."""

    bridge: str
    number: int

    def is_after(self, other: "Sequence") -> bool:
        return self.bridge != other.bridge or self.number > other.number


class AttemptRequest(Struct, kw_only=True, rename={"sequence": "round"}):
    """What a worker needs to run one attempt, with every path as the queue knows it."""

    secret: str
    tag: str
    subject: str
    launch: Launch
    inputs: list[str] = []  # the worker must see these
    fixed_inputs: list[str] = []  # and these under the very same names
    marker: str = ""  # a file put where the output goes, for the worker to find and remove
    sequence: Sequence | None = None
    travels: bool = False  # a worker that does not see them may fetch them, and send its outputs
    job: str = ""  # its name and its owner's, for the lent computer's window
    owner: str = ""


class WorkerInfo(Struct, kw_only=True, rename={"capabilities": "skills"}):
    identity: str  # outlasts a restart of the worker
    token: str  # does not
    name: str
    version: str
    slots: int
    capabilities: Capabilities
    problem: str = ""
    dask: str = ""  # its version
    rest: str = ""  # a sentence, while its owner has it


# From the queue process to the bridge


class Setup(Struct, tag="Setup", kw_only=True):
    """Comes once, after a `StartAttempt` for each attempt that was under way."""

    farm: str  # tells queues that share a cluster apart
    listen: str
    port: int
    secret: str
    key: str
    cluster: Cluster | None


class Keys(Struct, tag="Keys"):
    """Comes before `Setup`, and whenever a machine is invited or removed."""

    own: dict[str, str] = {}  # identities, by the hash of the secret that is theirs alone
    removed: frozenset[str] = frozenset()  # identities that the common invitation does not let in


class LostSeconds(Struct, tag="Patience"):
    seconds: float  # of silence, after which a worker's tasks go to another


class StartAttempt(Struct, tag="Send", kw_only=True, rename={"request": "assignment"}):
    secret: str
    tag: str
    job: int
    worker: str  # an identity
    fenced: bool  # it places no file without a receipt, so it may overlap the next attempt
    request: AttemptRequest | None  # None to pick up one that was sent before


class Kill(Struct, tag="Stop"):
    secret: str


class GiveWay(Struct, tag="GiveWay"):
    secret: str


class Dismiss(Struct, tag="Dismiss"):
    worker: str


ToBridge = Setup | Keys | LostSeconds | StartAttempt | Kill | GiveWay | Dismiss


# From the bridge to the queue process


class BridgeStatus(Struct, tag="Condition"):
    port: int = 0
    problem: str = ""  # empty once it is working
    fingerprint: str = ""


class WorkerPresent(Struct, tag="Present", rename={"info": "declaration"}):
    info: WorkerInfo
    load: float


class WorkerAbsent(Struct, tag="Absent"):
    worker: str


class AttemptProgress(Struct, tag="Heard"):
    """The attempt's files have grown."""

    secret: str
    percent: float | None = None
    warnings: list[str] = []
    transfer: Transfer | None = None


class AttemptEnded(Struct, tag="Ended"):
    secret: str
    ending: Ending


FromBridge = BridgeStatus | WorkerPresent | WorkerAbsent | AttemptProgress | AttemptEnded


# Between the bridge and a worker. Each says how things stand, so a repeat or a loss does no harm.


class AttemptControl(Struct, kw_only=True):
    """How much of an attempt the queue has saved, and what it wants done with it."""

    news_saved: int = 0
    log_saved: int = 0
    stop: bool = False
    give_way: bool = False
    is_late: bool = False  # no Dask task is bringing it, so it is lost unless it is there


class Segment(Struct, frozen=True):
    """The next bytes of a task's connection to the queue. These alone are never repeated."""

    data: bytes = b""
    is_last: bool = False


class Heartbeat(Struct, kw_only=True, rename={"sequence": "round", "controls": "wishes"}):
    sequence: Sequence
    time: float
    lease: float  # end all work if no other heartbeat comes in this many seconds
    controls: dict[str, AttemptControl]  # by secret; any other attempt is no longer wanted
    leave: bool = False
    relayed: dict[str, Segment] = {}  # by connection


class AttemptUpdate(Struct, kw_only=True):
    """What an attempt has produced that the queue has not saved yet."""

    secret: str
    news_start: int = 0
    news: list[task_messages.News] = []
    log_start: int = 0
    log: bytes = b""
    pictures: dict[str, bytes] = {}  # by path in the job's folder
    percent: float | None = None
    transfer: Transfer | None = None
    more: bool = False
    ending: Ending | None = None  # only in the last


class HeartbeatReply(Struct, kw_only=True, rename={"info": "declaration", "updates": "parcels"}):
    info: WorkerInfo
    load: float
    updates: list[AttemptUpdate]
    relayed: dict[str, Segment] = {}
