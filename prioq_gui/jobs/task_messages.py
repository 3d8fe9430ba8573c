"""What passes between the queue process and a recipe's task.

The task reads a `TaskOrder` from a file and appends `News` to another, a JSON line each. Files
outlive the queue process, so a restarted one learns all that happened while it was away.
"""

from datetime import datetime

from msgspec import Struct

from prioq_gui.api.job_request import Existing
from prioq_gui.jobs.records import Absence, KnownFrame, Passenger, Source, Stop

FORMAT = 1
PICTURE_NAME = "picture.jpg"  # in a job's folder: its newest frame, for the window
FRAME_PICTURES = "frames"  # likewise: a folder with <frame>.jpg for each rendered frame
PREVIEW_NAME = "preview.mp4"  # likewise: the frames so far


class TaskOrder(Struct, kw_only=True):
    format: int = FORMAT
    job: int
    name: str
    owner: str
    project: str
    add_time: datetime
    existing: Existing
    source: Source
    stop: Stop
    frames: list[int]  # of a chunked stop: those that this attempt must make
    passengers: list[Passenger]  # from the stop before, in frame order; none at the first
    owned: list[Passenger]  # what this stop made earlier: replace one only while it is unchanged
    programs: dict[str, str]  # the user's settings, such as {"blender": "/opt/b/blender"}
    folder: str  # the job's own in the data directory; may not exist yet
    news_file: str
    yield_file: str  # once it exists, stop after the current frame and exit 0
    tag: str  # unique to this attempt, for temporary names
    branches: list[tuple[int, int]] = []  # if it gathers: each stop, and its number of passengers
    fields: dict[str, str] = {}  # the job's own
    within: list[str] | None = None  # see `Plan.within`
    watched: str = ""  # see `Plan.watched`
    # On the farm: it gains a byte for each `Placing` that the queue has saved. Wait for that.
    receipt_file: str = ""
    known: list[KnownFrame] = []  # of this shot, from any job
    is_in_copy: bool = False  # its files were fetched, and those of `known` come once `Wanted`
    forced: list[int] = []  # frames to render even if one of those is the same
    unchecked: list[int] = []  # frames to render without comparing them at all
    more_file: str = ""  # where the answer to `WantsMore` appears, as another order
    earlier_folder: str = ""  # for the frames that it replaces
    earlier_bytes: int = 0  # that all such folders may hold together
    draft_folder: str = ""  # of the job whose frames stand in for missing ones in the preview


class Began(Struct, tag="began"):
    """Work on a frame started, so a crash from here on is that frame's."""

    frame: int
    time: float


class Scratch(Struct, tag="scratch"):
    """A temporary file or folder, named before it is made, and removed however the task ends."""

    path: str


class Placing(Struct, tag="placing"):
    """Flushed before a checked file takes its real name; a crash cannot then disown the file."""

    passenger: Passenger
    time: float


class Made(Struct, tag="made"):
    passenger: Passenger
    time: float


class Reused(Struct, tag="reused"):
    """The frame that is placed next is a copy."""

    frame: int
    seconds_saved: float
    made_by: tuple[str, ...] = ()  # the machines of the frame that it is a copy of


class Known(Struct, tag="known"):
    known: KnownFrame


class Wanted(Struct, tag="wanted"):
    """The files of a known frame are needed. A receipt says that fetching them is over."""

    paths: list[str]


class WantsMore(Struct, tag="wants_more"):
    """Its frames are made, and its program is loaded. It gets more, or is told to give way."""


class Leaving(Struct, tag="leaving"):
    """No answer came to `WantsMore`, so any frames that it was given meanwhile are left."""


class Pictured(Struct, tag="pictured"):
    """The job's picture file was replaced."""


class Warned(Struct, tag="warned"):
    text: str


class Failed(Struct, tag="failed"):
    text: str
    hopeless: bool = False  # trying again cannot help, for this or any other frame
    unfit: bool = False  # but another computer could do it
    absence: Absence | None = None  # the cause, which is worth waiting out
    wait: float = 0.0  # seconds for which another computer asked to be left alone


class Returned(Struct, tag="returned"):
    value: str


News = (
    Began
    | Scratch
    | Placing
    | Made
    | Reused
    | Known
    | Wanted
    | WantsMore
    | Leaving
    | Pictured
    | Warned
    | Failed
    | Returned
)


class Leftovers(Struct):
    """What an attempt that has ended left on the disk without a word."""

    placed: list[Made] = []
    unconfirmed: list[Passenger] = []  # as in `Progress`
    litter: list[str] = []
