"""Jobs and the queue as clients see them. Field names are the `--json` output."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from msgspec import Struct

from prioq_gui.api.farm import MachineView
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.machine_needs import NO_NEEDS, Needs
from prioq_gui.api.review import Flags, Note, Verdict
from prioq_gui.api.routes import RouteStop
from prioq_gui.api.sharing import GuestStanding
from prioq_gui.api.studio import Fair, Lock, Turn
from prioq_gui.api.watches import WatchView

LATE_SECONDS = 60
State = Literal["queued", "held", "running", "done", "failed", "cancelled"]
Outcome = Literal["done", "failed", "interrupted", "yielded", "cancelled", "declined"]

FinishAction = Literal["nothing", "sleep", "shutdown"]
# What a forecast rests on: the job's own work, the shot's last version, other jobs, or nothing.
Basis = Literal["measured", "earlier", "similar", "guess"]


class StopView(Struct, kw_only=True):
    name: str
    state: State
    progress: float  # 0 to 1
    after: list[int] | None = None  # the indexes of the stops whose files it gets


class JobView(Struct, kw_only=True):
    id: int
    name: str
    owner: str
    project: str
    priority: int
    add_time: datetime
    state: State
    progress: float  # 0 to 1
    ready_time: datetime | None
    stops: list[StopView]
    value: str | None
    error: str | None
    warnings: list[str]
    held: bool  # a held job is still "running" until its task can stop
    kind: str  # "blender", "video", "sequence", "command", ...
    file: str
    summary: str  # "Blender · 120 frames"
    route: str
    activity: str  # "Rendering 66 of 120"; see `api.activity`
    lanes: list[str]  # that its next task needs
    place: tuple[int, ...]  # orders jobs of equal priority
    due: datetime | None
    end_time: datetime | None  # set once it has left the queue for the history
    folder: str
    pictures: int  # 0 for none; changes when there is a newer one
    slots: int = 1  # that its next task takes
    silent: bool = False  # a task has said nothing for far longer than its siblings did
    recovered: str = ""  # what it got over by itself: "Carried on after 1 interruption."
    by_guest: bool = False
    changed_by: str = ""  # whoever changed it last
    ready_earliest: datetime | None = None
    ready_latest: datetime | None = None
    ready_basis: Basis | None = None
    needs: Needs = NO_NEEDS  # of a machine, for its next task
    passed_over: dict[str, str] = {}  # machines that are not given it, each with the reason
    kept_off: list[str] = []  # machines, by someone's decision; "" is the queue's own
    waiting_for: str = ""  # a drive or a file that is away
    missing: str = ""  # the file or folder whose loss made it fail; see `Locate`
    draft: bool = False
    samples: int = 0  # for each frame of a scene; 0 for other work
    variant: str = ""  # which of its file's shots it is
    review: Verdict | None = None  # of the frames that it has now
    flagged: int = 0  # frames that a person should see
    fields: dict[str, str] = {}  # the studio's own data
    remarks: list[str] = []  # those of `warnings` that are routine, and call for no action
    locks: dict[Lock, str] = {}  # what its artist cannot undo, each with who decided so
    files_to_fetch: int = 0  # results that have yet to reach the guest's own computer
    bytes_to_fetch: int = 0
    fetch_seconds: int = 0  # that those and the ones to come will take
    fetch_error: str = ""  # why they cannot
    fetched_by: str = ""  # tells that guest from others

    @property
    def problems(self) -> list[str]:
        """The warnings that a person should act on."""
        return [text for text in self.warnings if text not in self.remarks]

    @property
    def late(self) -> bool:
        """Whether it ended, or cannot end until, a minute or more after it is due."""
        return self.lateness >= LATE_SECONDS

    @property
    def lateness(self) -> float:
        """A job with no ready time, such as a held or failed one, ends now at the soonest."""
        if self.due is None:
            return 0.0
        return ((self.end_time or self.ready_time or datetime.now(UTC)) - self.due).total_seconds()

    def ready_range(self, now: datetime) -> tuple[datetime, datetime] | None:
        """The earliest and latest ready times, or None if they are too close to matter."""
        if self.ready_time is None or self.ready_earliest is None or self.ready_latest is None:
            return None
        worth_telling = max((self.ready_time - now) / 4, timedelta(minutes=2))
        span = self.ready_earliest, self.ready_latest
        return span if span[1] - span[0] > worth_telling else None

    def expect(self, outlook: "Outlook | None") -> None:
        if outlook is None or self.end_time or self.held or self.error:
            self.ready_time = self.ready_earliest = self.ready_latest = self.ready_basis = None
        else:
            self.ready_time, self.ready_basis = outlook.ready_time, outlook.basis
            self.ready_earliest, self.ready_latest = outlook.earliest, outlook.latest
            self.allow_for_fetching()

    def comes_to(self, queue: "QueueStatus") -> bool:
        """Whether it has results that are waiting for the guest whose status this is."""
        return bool(self.files_to_fetch and queue.visit and queue.visit.key == self.fetched_by)

    def allow_for_fetching(self) -> None:
        """Results go home as they are made, so only a link that cannot keep up makes it later."""
        if self.fetch_seconds and self.ready_time and self.ready_earliest and self.ready_latest:
            home = datetime.now(self.ready_time.tzinfo) + timedelta(seconds=self.fetch_seconds)
            times = self.ready_time, self.ready_earliest, self.ready_latest
            self.ready_time, self.ready_earliest, self.ready_latest = (max(e, home) for e in times)


class AttemptView(Struct, kw_only=True):
    number: int
    start_time: datetime
    end_time: datetime | None
    outcome: Outcome | None
    exit_status: int | None
    error: str | None
    machine: str = ""  # empty for the queue's own computer


class TaskView(Struct, kw_only=True):
    number: int
    stop: int  # an index into the job's stops
    name: str  # "Frames 11-20"
    state: State
    attempts: list[AttemptView]


class StopDetail(Struct, kw_only=True):
    """Frames are compact ranges, as `common.frames.unpack_frames` reads them."""

    recipe: str
    output: str
    folder: str
    waiting: int  # passengers who have arrived and whose work here is not done
    made: int
    files: list[str]  # the first hundred that it made
    frames: str
    frames_done: str
    frames_running: str
    frames_failed: str
    error: str | None = None  # why it failed, even while other branches go on
    frames_copied: str = ""  # reused, and so not rendered
    frames_changed: str = ""  # rendered anew by an update or a patch


class ChangeView(Struct, kw_only=True):
    time: datetime
    who: str
    what: str  # "set the priority to 8"


class JobDetail(JobView, kw_only=True):
    outputs: list[str]
    tasks: list[TaskView]
    stop_details: list[StopDetail]
    command: list[str]
    after: list[int]
    width: int
    height: int
    frame_seconds: float
    preview: str  # a movie of the frames so far, or empty
    preview_frames: int
    request: JobRequest | None = None  # what was asked for, to edit and send back in `Edit`
    cwd: str = ""  # the request's paths are relative to this
    newer_save: bool = False  # its file has changed since it was queued; see `Refresh`
    newer_version: str = ""  # a file beside its own with a higher version number
    parcel: str = ""  # that its file came in, if a guest sent it
    frames_reused: int = 0  # by its newest run
    seconds_saved: float = 0.0  # by those
    earlier_frames: str = ""  # a folder with the frames as they were before that run
    changes: list[ChangeView] = []  # oldest first
    notes: list[Note] = []  # likewise, and on any version of the shot
    reviewed_by: str = ""
    frames_sent_back: str = ""
    flags: Flags = {}


class LaneView(Struct, kw_only=True):
    name: str
    limit: int | None
    gap: float
    per_machine: bool
    busy: int


class Notice(Struct, kw_only=True, frozen=True):
    """Something about the queue itself that a person should know."""

    id: str
    text: str
    path: str = ""


class QueueStatus(Struct, kw_only=True):
    pid: int
    version: str
    paused: bool
    slots: int
    busy: int
    jobs: int
    lanes: list[LaneView]
    notices: list[Notice]
    watches: list[WatchView] = []
    notify: bool = True
    when_finished: FinishAction = "nothing"
    countdown_end: datetime | None = None  # when that happens, once all work is done
    hours: str = ""  # `slots` is how many they leave open now
    slots_change: datetime | None = None  # when they next change that
    shared_at: str = ""  # the address, while sharing is on
    visit: GuestStanding | None = None  # only for a guest
    machines: list[MachineView] = []  # the queue's own computer first
    farm_at: str = ""  # the address, while the farm is on
    fair: Fair = "off"
    turns: list[Turn] = []  # from which a client sees that a job waits for its fair share


class Outlook(Struct, kw_only=True):
    ready_time: datetime
    earliest: datetime
    latest: datetime
    basis: Basis


class Booking(Struct):
    """A slot, from when to when a job's stop will have it."""

    machine: str
    slot: int  # from 0
    job: int
    stop: str
    start: datetime
    end: datetime


class Forecast(Struct, kw_only=True):
    time: datetime
    paused: bool  # then it says what would happen if the queue were resumed now
    whole: bool  # False if the queue is too long to look to its end
    jobs: dict[int, Outlook]  # without those that wait for a person or cannot run
    bookings: list[Booking]

    def of(self, job_id: int) -> Outlook | None:
        return None if self.paused else self.jobs.get(job_id)


class Loss(Struct, kw_only=True):
    """A task that "Run now" would stop."""

    job: int
    name: str
    frame: int | None  # the one under way; finished frames are kept
    seconds: float  # of work that must be done again


class Draft(Struct, kw_only=True):
    """What a request would become, for the submit sheet."""

    kind: str
    name: str
    summary: str
    frames: str
    frames_editable: bool
    width: int
    height: int
    route: str
    routes: list[str]  # those that can take this file
    stops: list[RouteStop]  # the route as it would be used, with each stop's name and settings
    choices: dict[str, list[str]]  # by setting, what this file offers: its cameras, say
    outputs: list[str]  # one for each stop of each job; empty where a stop writes nothing
    folder: str
    warnings: list[str]
    picture: bytes  # a JPEG, or empty
    jobs: int = 1  # that the request makes: one for each camera, say
    has_drafts: bool = False
    own_values: dict[str, str] = {}  # by setting, what the file itself has
    several: list[str] = []  # the settings that take any number of their `choices`


class ShotList(Struct, kw_only=True):
    """A list as read. Pass `jobs`, `origins` and `folder` (as `cwd`) on to `Add`."""

    jobs: list[JobRequest]
    origins: list[str]  # "shots.csv, line 7"
    folder: str
    commands: list[str]  # every command in it, to show before adding
    warnings: list[str]


class LogPart(Struct, kw_only=True):
    text: str
    start: int
    end: int  # ask from here for more
    size: int


class Finding(Struct, kw_only=True):
    """A line of `prioq doctor`."""

    name: str
    ok: bool
    detail: str
    remedy: str = ""
    program: str = ""  # the name of the recipe's program that it is about, if any
    download_page: str = ""  # of a program that the first-run card lists
    how_to_get: str = ""
    package: str = ""  # of conda-forge, if PrioQ can download the program
    is_limited: bool = False  # it works, but cannot do all that the package can
