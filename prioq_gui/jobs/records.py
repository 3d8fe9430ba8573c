"""The stored shape of a job: what was asked for, and how far it has come."""

import os
from datetime import datetime
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from prioq_gui.api.job_request import Existing, JobRequest
from prioq_gui.api.machine_needs import NO_NEEDS, Needs
from prioq_gui.api.studio import Lock
from prioq_gui.api.views import Outcome, State

COMMAND_RETRIES = 0
RECIPE_RETRIES = 2
DROPPED = -1  # in place of a stop's index: the source


class Stored(Struct, kw_only=True, omit_defaults=True):
    """Stored without its defaults, so a default must never change meaning."""


class Lane(Struct, frozen=True):
    """A limit on how many tasks run at once, and the least time between their starts."""

    limit: int | None = None
    gap: float = 0.0
    per_machine: bool = False


class Absence(Struct, kw_only=True, frozen=True):
    """Something that a job needs, and that is not there now."""

    path: str
    kind: Literal["drive", "silent", "file"]

    @property
    def clause(self) -> str:
        return {"drive": "is not connected", "silent": "does not answer", "file": "is missing"}[
            self.kind
        ]

    @property
    def sentence(self) -> str:
        return f"{'The drive ' * (self.kind == 'drive')}{self.path} {self.clause}."


class Source(Stored, kw_only=True):
    """What inspection found out about a dropped file."""

    kind: str  # the recipe that recognised it, or "command"
    path: str = ""  # absolute; a sequence has # for each digit of its frame number
    name: str = ""  # for people: "shot.blend", "turntable.####.exr"
    summary: str = ""  # "Blender · 120 frames"
    frames: str = ""
    asks_for_frames: bool = False  # it has a range, which cannot be read
    width: int = 0
    height: int = 0
    fps: float = 0.0
    picture: str = ""  # a JPEG in the cache folder, where one is cheap to make
    stamp: str = ""  # changes whenever the file, or any frame of a sequence, does
    choices: dict[str, list[str]] = {}  # by setting, what this file offers: its cameras, say
    warnings: list[str] = []
    reads: list[str] = []  # other files that it names, such as textures
    fixed_reads: list[str] = []  # those that it names by full path, which no mapping reaches
    missing_reads: list[str] | None = None  # those that it lacked when planned; None if unknown
    versions: dict[str, str] = {}  # of the programs that inspected it, by name
    facts: dict[str, Any] = {}  # the recipes' own


class Passenger(Struct, kw_only=True, omit_defaults=True, frozen=True):
    """A file that a stop made. Its size and time show later whether it is still ours."""

    path: str
    size: int
    mtime_ns: int
    frame: int | None = None
    extra: bool = False  # listed among the outputs, but neither proves a frame nor rides on
    kept: bool = False  # it was there already, so it is never ours to replace
    seconds_saved: float | None = None  # if it is a copy of a frame that came out the same
    made_by: tuple[str, ...] = ()  # its machine, and those of what it is a copy of; none if unknown

    def is_still(self, found: os.stat_result) -> bool:
        """Whether the file is unchanged.

        Times match to 1 µs, as computers round them differently.
        """
        return found.st_size == self.size and abs(found.st_mtime_ns - self.mtime_ns) < 1000


class Stop(Stored, kw_only=True):
    """A stop as planned for one job. Editing its route later does not reach it."""

    name: str
    recipe: str
    verb: str = "Running"  # "Rendering", "Encoding"
    settings: dict[str, Any] = {}  # the recipe's own, with every path resolved
    command: list[str] = []  # if set, the task is exactly this and no recipe code runs
    frames: str = ""  # if set, the stop's tasks are chunks of these frames, in this order
    lanes: tuple[str, ...] = ()
    recipe_lanes: dict[str, Lane] = {}  # those of `lanes` that a recipe names, with its limits
    needs: Needs = NO_NEEDS
    retries: int = 0
    weight: int = 1  # slots that one task takes
    share: float = 1.0  # of the job's progress bar, relative to the other stops
    output: str = ""  # the file, pattern or folder it writes; no two jobs share one unasked
    folder: str = ""  # what "Show folder" opens
    hands_on: bool = False  # those who arrive ride on, in place of the files it makes
    heavy: bool = False  # it uses all the processor it can get, so it slows others like it
    effort: float = 0.0  # a rough guess at the seconds for a frame, or for all of it; 0 for none
    method: str = ""  # efforts compare only within one, such as a render engine or a codec
    runs_code: bool = False  # whoever makes its file or settings can do anything on the machine
    hosts_command: bool = False  # but a guest could choose neither, as it is the host's route
    opens_source: bool = False  # although it is not the first
    folders: list[str] = []  # all that it writes in
    bases: list[str] = []  # folders that were there when it was planned, and are never made anew
    drives: list[str] = []  # the mount points that it needs, other than the system's
    coarse_first: bool = False  # its frames are spread over the shot, and then filled in
    variant: str = ""  # which of a file's shots it renders, such as a scene and a camera
    samples: int = 0  # that each frame gets, if its recipe can render with fewer
    after: tuple[int, ...] | None = None  # whose files it gets: None the stop before, () the source
    gathers: bool = False  # it takes the branches that are done, even if others have failed
    flows: bool = False  # it starts on each frame as that arrives
    one_by_one: bool = False  # a chunk of one frame costs no more for each frame than a long one
    in_order: bool = False  # one task makes all its frames, from the lowest up
    chunk: int = 0  # frames in a task, if the recipe has fixed that
    earlier: list[Passenger] = []  # that the job made before an edit, and that may do again

    @property
    def needs_leave(self) -> bool:
        """Whether a guest must be allowed to run commands, to have this stop."""
        return self.runs_code and not self.hosts_command

    @property
    def is_one_run(self) -> bool:
        """Whether its program must go from the first frame to the last without a break."""
        return self.in_order and not self.one_by_one


class Plan(Stored, kw_only=True):
    """What the recipes make of a request."""

    source: Source
    route: str
    stops: list[Stop]
    warnings: list[str] = []
    snapshot: str = ""  # a hidden copy of the source as it was queued, which the job renders
    guest: str = ""  # who asked for this plan, unless the host did
    within: list[str] | None = None  # the folders that such a plan must stay inside
    needs_commands: bool = False  # that guest could ask for it only with leave to run commands
    watched: str = ""  # the watch folder that it came from
    file_runs_scripts: bool = False  # so that folder must allow scripts
    time: datetime | None = None  # when it was made, which its paths may name


class Revision(Stored, kw_only=True):
    """The latest edit that kept some of a job's work.

    It is in the job's file, which is written before the history, so no crash can part the two.
    """

    task: int  # the first after it
    count: int  # of such edits
    back_to: int  # the first stop whose work it changed
    void: dict[int, int] = {}  # by stop, the task before which no file counts
    spared: list[int] = []  # later stops than `back_to` that it left alone, on other branches


class Promise(Stored, kw_only=True):
    """What "Ready by" has offered for a job's due time."""

    halfway: bool = False  # only every second frame, after which it lets the others pass
    warned: bool = False


class Change(Stored, kw_only=True):
    time: float
    who: str
    what: str


class Unsorted(Stored, kw_only=True):
    """Where a job was before the queue was sorted."""

    time: float  # of the sort
    priority: int
    place: tuple[int, ...]
    locks: dict[Lock, str] = {}


class Job(Stored, kw_only=True):
    """The contents of a job's .qi file."""

    id: int
    name: str
    owner: str
    add_time: datetime
    plan: Plan
    cwd: str
    submission: str
    priority: int
    place: tuple[int, ...] = ()
    by_guest: bool = False  # so its owner is a guest's name, and not a user of this computer
    held: bool = False
    project: str = ""
    existing: Existing = "version"
    key: str = ""
    after: list[int] = []
    due: datetime | None = None
    timeout: float | None = None
    request: JobRequest | None = None
    identity: str = ""  # a later request with the same one joins this job while it waits
    joined: list[str] = []  # the submissions that did so
    first_task: int = 1  # earlier tasks and their files belong to a plan since replaced
    changes: list[Change] = []
    revision: Revision | None = None
    promise: Promise | None = None
    earlier_files: list[str] = []  # that it rendered before it was given another
    earlier_output: str = ""  # the folder of the frames that it had made before it started afresh
    runs_now: bool = False  # it was put first, and so does not wait for a fair share
    unsorted: Unsorted | None = None  # until it is moved again
    locks: dict[Lock, str] = {}  # each with the supervisor who decided so
    decided_priority: int = 0  # to which it was "lowered" or "raised"
    earlier_owners: list[tuple[float, str]] = []  # each with the time until which it was theirs
    kept_off: list[str] = []  # machines that get none of its tasks
    distrusted: list[str] = []  # those of them whose work it makes again, even if more arrives

    @property
    def is_draft(self) -> bool:
        return self.request is not None and self.request.draft

    @property
    def title(self) -> str:
        """Its name for anyone to read. A command line may hold a secret, so that is left out."""
        command = self.plan.stops[0].command
        if len(command) < 2 or (self.request and self.request.name):
            return self.name
        return (
            f"{os.path.basename(command[0])} …" if self.name == self.plan.source.name else self.name
        )


class Evidence(Struct, kw_only=True, omit_defaults=True, frozen=True):
    """What shows that another frame would come out as this one did."""

    state: str  # a digest of the scene at that frame, and of every setting
    probe: str = ""  # a digest of a quick render, if one was made
    is_partial: bool = False  # the state leaves something out, so only a probe can tell
    seconds: float = 0.0  # that it took to render
    made_by: tuple[str, ...] = ()  # as in `Passenger`


class KnownFrame(Struct, kw_only=True, frozen=True):
    frame: int
    evidence: Evidence
    files: dict[str, Passenger]  # by the recipe's name for each; the frame itself comes first

    @property
    def path(self) -> str:
        return next(iter(self.files.values())).path


class MadeFile(NamedTuple):
    stop: int
    task: int
    passenger: Passenger


class Attempt(Stored, kw_only=True):
    """One run of a task. Times are seconds since the epoch."""

    number: int
    secret: str
    started: float
    ended: float | None = None
    outcome: Outcome | None = None
    exit_status: int | None = None
    error: str | None = None
    frame: int | None = None  # the first that it began and has not made
    machine: str = ""  # empty for the queue's own
    slots: int = 1  # that it took


class Task(Stored, kw_only=True):
    number: int
    stop: int
    frames: str = ""
    state: State = "queued"
    attempts: list[Attempt] = []
    failures: int = 0  # since it last got anywhere
    interruptions: int = 0  # likewise
    waits: int = 0  # likewise: attempts that ended to wait for something
    branches: list[int] = []  # the stops whose files it takes, if it goes without some
    alone: bool = False  # it was short of memory, so nothing runs beside it


class Timing(Stored, kw_only=True):
    """Seconds as they would be with the machine to itself, for each frame or for a whole stop."""

    count: int = 0
    seconds: float = 0.0
    squares: float = 0.0
    startup: float = 0.0  # of the latest task, before its first frame


class StopProgress(Stored, kw_only=True):
    """What has gone wrong at a stop, or is to be done again there."""

    error: str | None = None
    failed_frames: dict[int, str] = {}  # each with its reason
    redo: str = ""  # frames to make again although their files are there
    going_back: str | None = None  # the job returns here for these frames, once that is at rest
    gathered: list[int] = []  # see `Task.branches`


class Progress(Stored, kw_only=True):
    """How far a job has come, apart from its tasks and files, which are stored row by row."""

    first_task: int = 1  # the job's; if they differ, this is the progress of an earlier plan
    stop: int = 0  # the saved position of its `JobTrip`; read `LiveJob.trip.position`
    ahead: list[int] = []  # later stops that are done, on other branches; also the trip's
    stops: dict[int, StopProgress] = {}
    error: str | None = None  # of the whole job
    end: Literal["done", "failed", "cancelled"] | None = None
    end_time: float | None = None
    cancelling: bool = False
    removed: bool = False
    removed_when_ended: bool = False  # so undoing that does not put it back in the queue
    value: str | None = None
    warnings: list[str] = []
    failed_frames: dict[int, str] = {}  # from earlier releases, and moved to `stops` on loading
    redo: str = ""  # likewise
    back_to: int | None = None  # the first stop that is `going_back`
    reached: float = 0.0  # how much of its stop was done when it ended
    startup_seconds: float = 0.0
    frame_seconds: float = 0.0
    timings: dict[int, Timing] = {}  # by stop
    interruptions: int = 0
    failures: int = 0
    pictures: int = 0  # counts up whenever there is a newer picture to show
    missing: str = ""  # the file or folder whose loss is the `error`
    revisions: int = 0  # the count of the job's `Revision` that this has caught up with
    newest_run: int = 0  # the first task since frames were last asked for again
    # What attempts left behind on a drive that was away as they ended:
    unconfirmed: list[Passenger] = []  # files of this stop that may have taken their names
    litter: list[str] = []  # temporary folders
