"""Watch folders as clients set them up and see them."""

from datetime import datetime

from msgspec import Struct

from prioq_gui.api.job_request import DEFAULT_PRIORITY, Existing
from prioq_gui.api.routes import Value

# The ready-made values of `WatchRule.group_by`, each with its label and its expression.
GROUPINGS = {
    "": ("Nothing", ""),
    "folder": ("Folder", "$folder"),
    "sequence": ("Sequence", "$sequence"),
    "extension": ("File type", "$extension"),
    "prefix": ("First part of the name", "$parts[0]"),
}
# What a query about a waiting file can use.
FILE_FIELDS = ("path", "name", "folder", "sequence", "extension", "parts", "size", "frames", "time")


class WatchRule(Struct, kw_only=True, forbid_unknown_fields=True):
    """The names are the flags of `prioq watch add`. Paths are absolute."""

    folder: str
    route: str = ""  # empty for each kind of file's usual route
    priority: int | float = DEFAULT_PRIORITY
    output: str = ""
    deliver: str = ""
    project: str = ""
    lane: str = ""
    existing: Existing = "version"
    settings: dict[str, Value] = {}
    presets: list[str] = []
    fields: dict[str, str] = {}
    keep_folders: bool | None = None  # repeat its subfolders in the output; None if it has presets
    hold: bool = False  # the jobs are added held
    allow_scripts: bool = False  # take files that can hold code, and so do anything
    quiet: float = 5.0  # seconds that a file must stay unchanged
    group_by: str = ""  # a key of GROUPINGS, or an expression such as "$parts[1]"
    batch: int | None = None  # files from each group at a time; None for all
    interval: float = 0.0  # seconds between batches; 0 at once; negative only on "Send now"
    capacity: int | None = None  # files in a group before the oldest is dropped
    every_save: bool = False  # otherwise a newer save replaces the waiting one
    repeat: bool = False  # sent files rejoin their group, at the back

    @property
    def keeps_folders(self) -> bool:
        return bool(self.presets) if self.keep_folders is None else self.keep_folders


class WatchView(Struct, kw_only=True):
    id: int
    rule: WatchRule
    problem: str | None  # such as that the folder is gone
    arriving: int  # not yet quiet and whole
    waiting: int
    taken: int  # jobs made so far
    skipped: int
    next_time: datetime | None  # of the next batch


class WatchedFile(Struct, kw_only=True):
    path: str  # a sequence has # for each digit of its frame number
    size: int
    frames: int  # 0 unless it is a sequence
    time: datetime
    note: str = ""  # why it is still arriving, or was skipped


class WatchGroup(Struct, kw_only=True):
    name: str  # empty for the files that are in no group
    count: int
    files: list[WatchedFile]


class WatchContents(Struct, kw_only=True):
    groups: list[WatchGroup]
    arriving: list[WatchedFile]
    skipped: list[WatchedFile]  # dropped for want of room, or refused; newest first
