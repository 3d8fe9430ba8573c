"""The messages between clients and the queue process, a JSON object on each line.

`service/server/requests.py` says which handler answers each request, and who may make it.
"""

# ruff: noqa: RUF012  (ruff cannot see that a `Request` is a `Struct`, which copies its defaults)

from datetime import datetime
from typing import Literal

from msgspec import Struct

from prioq_gui.api.farm import Cluster, FarmView, LendingTerms, LendingView
from prioq_gui.api.fit import Fit, Offer
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.protocol_core import VERSION as VERSION
from prioq_gui.api.protocol_core import Add as Add
from prioq_gui.api.protocol_core import Added as Added
from prioq_gui.api.protocol_core import Call as Call
from prioq_gui.api.protocol_core import Duplicate as Duplicate
from prioq_gui.api.protocol_core import Endpoint as Endpoint
from prioq_gui.api.protocol_core import FindSources as FindSources
from prioq_gui.api.protocol_core import Hello as Hello
from prioq_gui.api.protocol_core import Refresh as Refresh
from prioq_gui.api.protocol_core import Refusal as Refusal
from prioq_gui.api.protocol_core import Reply as Reply
from prioq_gui.api.protocol_core import Request as Request
from prioq_gui.api.protocol_core import Survey as Survey
from prioq_gui.api.protocol_core import Welcome as Welcome
from prioq_gui.api.protocol_core import Working as Working
from prioq_gui.api.protocol_core import encode as encode
from prioq_gui.api.routes import Catalog, Preset, PresetLook, Route, Sample, Value
from prioq_gui.api.sharing import Guest, SharedFolder, SharingView
from prioq_gui.api.views import (
    Draft,
    Finding,
    FinishAction,
    Forecast,
    JobDetail,
    JobView,
    LogPart,
    Loss,
    QueueStatus,
    ShotList,
)
from prioq_gui.api.watches import WatchContents, WatchRule


class ReadList(Request[ShotList], tag="read_list"):
    """Read a CSV or JSON lines shot list, without adding it."""

    path: str


class Edit(Request[Added], tag="edit"):
    """Give a job this request. It keeps its id, its place, and the work that is still right."""

    job: int
    request: JobRequest


class EditMany(Request[Added], tag="edit_many"):
    """Like `Edit`, for just these fields of each job's request. `settings` join those it has."""

    jobs: list[int]
    changes: JobRequest
    fields: list[str]


class MakeFinals(Request[Added], tag="finals"):
    """Add the final of each of these drafts, unless it is in the queue already."""

    jobs: list[int]
    submission: str


class PlanFit(Request[Fit], tag="plan_fit"):
    """The ways to have these jobs ready by then. It measures their frames first if it must."""

    jobs: list[int]
    by: datetime


class ApplyFit(Request[Added], tag="apply_fit"):
    """Carry out one of `PlanFit`'s offers, and make the jobs due by then."""

    jobs: list[int]
    by: datetime
    offer: Offer


class ShowSamples(Request[list[bytes]], tag="show_samples"):
    """JPEGs of part of a job's frame: with these samples, and with all of its own."""

    job: int
    samples: int


class DraftJob(Request[Draft], tag="draft"):
    """Inspect and plan a job without adding it."""

    job: JobRequest
    cwd: str
    environment: dict[str, str] = {}
    editing: int = 0  # the job that this request would replace


class ListJobs(Request[list[JobView]], tag="list"):
    finished: bool = False
    where: str | None = None


class Show(Request[JobDetail], tag="show"):
    job: int
    outputs: bool = True
    forecast: bool = True  # wait for a fresh ready time, and not the last one worked out


class ReadLog(Request[LogPart], tag="log"):
    job: int
    task: int
    attempt: int
    start: int = 0  # negative counts from the end


class GetPicture(Request[bytes], tag="picture"):
    """A JPEG of the job's newest frame or of the one named, or nothing."""

    job: int
    frame: int | None = None


class ExportHistory(Request[str], tag="export"):
    """Finished jobs as CSV. Write it as "utf-8-sig", with no newline translation."""

    where: str | None = None


class SetPriority(Request[None], tag="priority"):
    jobs: list[int]
    priority: int | float


class Move(Request[None], tag="move"):
    """Put jobs, in this order, next to `target`, whose priority they take."""

    jobs: list[int]
    target: int
    side: Literal["before", "after"] = "before"


class GetForecast(Request[Forecast], tag="forecast"):
    """As the queue stands, or as it would after this move, which is not made."""

    after: Move | None = None


class WeighRunNow(Request[list[Loss]], tag="weigh_run_now"):
    """What `RunNow` would stop."""

    job: int


class RunNow(Request[None], tag="run_now"):
    """Move a job to the top, and stop the least urgent tasks if it needs their place."""

    job: int
    stopping: list[int] | None = None  # refuse if it would stop any job but these


class Hold(Request[None], tag="hold"):
    jobs: list[int]
    held: bool = True


class Pause(Request[None], tag="pause"):
    paused: bool = True


class Cancel(Request[None], tag="cancel"):
    """Answered once nothing of these jobs runs. A failed job leaves the queue as failed."""

    jobs: list[int]


class Retry(Request[None], tag="retry", omit_defaults=True):
    """Run what is missing. With `frames`, render those again and refresh the later stops."""

    jobs: list[int]
    frames: str = ""
    latest: bool = False  # from the file's latest save, even if the job has its copy as queued
    file: str = ""  # or from this other one, by its full path


class Restart(Request[None], tag="restart"):
    """Stop the running tasks of these jobs and run them again. Finished frames are kept."""

    jobs: list[int]


class Remove(Request[None], tag="remove"):
    """Cancel if need be, and take off every list. The files that were made stay."""

    jobs: list[int]


class Restore(Request[None], tag="restore"):
    """Undo `Remove` or `Cancel`: each job is back as it was, and where it was."""

    jobs: list[int]


class Locate(Request[list[int]], tag="locate"):
    """The files that these jobs miss are now in this folder. Answers with every job it mended."""

    jobs: list[int]
    folder: str
    cwd: str = ""


class SetDue(Request[None], tag="due"):
    jobs: list[int]
    due: datetime | None


class DismissNotice(Request[None], tag="dismiss_notice"):
    notice: str


class GetStatus(Request[QueueStatus], tag="status"):
    pass


class GetSettings(Request[dict[str, Value]], tag="settings"):
    pass


class SetSetting(Request[None], tag="set_setting"):
    key: str
    value: Value
    cwd: str = ""  # where a program's path starts, if it is relative


class SetLane(Request[None], tag="set_lane"):
    """Make or replace a lane. `QueueStatus.lanes` lists them."""

    name: str
    limit: int | None = None
    gap: float = 0.0
    per_machine: bool = False


class RemoveLane(Request[None], tag="remove_lane"):
    """Jobs in it go on, with no limit."""

    name: str


class AddWatch(Request[int], tag="add_watch"):
    """Watch a folder, and answer with its id. `QueueStatus.watches` lists them."""

    rule: WatchRule
    environment: dict[str, str] = {}
    new_only: bool = False  # leave alone what is in the folder already


class SetWatch(Request[None], tag="set_watch"):
    """Change anything but the folder. The files that wait are kept."""

    watch: int
    rule: WatchRule


class RemoveWatch(Request[None], tag="remove_watch"):
    watch: int


class ViewWatch(Request[WatchContents], tag="view_watch"):
    watch: int
    where: str | None = None  # a query on `watches.FILE_FIELDS`
    group: str | None = None
    limit: int | None = None  # the most files in each list


class EmitWatch(Request[list[int]], tag="emit_watch"):
    """Send the next batch now, and answer with its jobs' ids."""

    watch: int


class DropFromWatch(Request[list[str]], tag="drop_from_watch"):
    """Take waiting files off the list, and answer with their paths. The files stay."""

    watch: int
    where: str | None = None
    group: str | None = None
    paths: list[str] | None = None


class WhenFinished(Request[None], tag="when_finished"):
    """What the computer does, once, after all work is done. "nothing" ends a countdown."""

    action: FinishAction


class GetCatalog(Request[Catalog], tag="catalog"):
    pass


class SaveRoute(Request[None], tag="save_route"):
    route: Route
    replace: bool = False


class SavePreset(Request[None], tag="save_preset"):
    preset: Preset
    replace: bool = False


class TryPreset(Request[PresetLook], tag="try_preset"):
    preset: Preset
    sample: Sample
    environment: dict[str, str] = {}


class MakeSamples(Request[list[JobRequest]], tag="samples"):
    """Make the sample files, and answer with the jobs to add for them."""

    environment: dict[str, str] = {}


class Diagnose(Request[list[Finding]], tag="diagnose"):
    environment: dict[str, str] = {}


class InstallAddon(Request[str], tag="install_addon", rename={"program": "blender"}):
    """Install and enable the Blender add-on, and answer with that Blender's version."""

    program: str = ""  # empty for the one that renders
    environment: dict[str, str] = {}


class GetSharing(Request[SharingView], tag="sharing"):
    pass


class SetSharing(Request[None], tag="set_sharing"):
    """Turned off, it keeps its invitations, which work again once it is on."""

    on: bool
    listen: str = ""  # HOST or HOST:PORT; empty for the last used, or else every network


class Invite(Request[str], tag="invite"):
    """Turn sharing on, and answer with an invitation, which replaces any other of that name."""

    guest: Guest
    listen: str = ""  # as in `SetSharing`


class Revoke(Request[None], tag="revoke"):
    name: str


class ShareFolder(Request[None], tag="share_folder"):
    folder: SharedFolder


class UnshareFolder(Request[None], tag="unshare_folder"):
    path: str


class GetFarm(Request[FarmView], tag="farm"):
    pass


class StartFarm(Request[str], tag="start_farm"):
    """Answered once it listens, with its invitation. An existing cluster has none."""

    listen: str = ""  # as in `SetSharing`
    cluster: Cluster | None = None
    renew: bool = False  # make a new invitation, and end the old one


class StopFarm(Request[None], tag="stop_farm"):
    """Answered once nothing runs on it."""


class SetMachine(Request[None], tag="set_machine"):
    """Undraining a machine also takes it off the bench, and lets it try every job again."""

    name: str
    drained: bool | None = None
    hours: str | None = None


class RemoveMachine(Request[None], tag="remove_machine"):
    name: str


class GetLending(Request[LendingView], tag="lending"):
    pass


class Lend(Request[None], tag="lend"):
    """Work for another queue's farm, from now on. With no offer, stop."""

    offer: LendingTerms | None


class TakeBack(Request[None], tag="take_back"):
    """Stop the farm's work on this computer now, for so long. With 0, lend it again."""

    hours: float


class Ping(Request[None], tag="ping"):
    pass


class Abort(Request[None], tag="abort"):
    """Give up an earlier call of this connection, unless it has made its change already."""

    call: int


class Subscribe(Request[None], tag="subscribe"):
    """Start `Update`s: every unfinished job and the newest finished ones, then each change."""

    jobs: list[int] | None = None  # only these, finished or not
    notifies: bool = False  # this client tells the user when jobs end, so the queue need not
    forecasts: bool = False  # keep the forecast coming too


class Shutdown(Request[None], tag="stop"):
    """End the queue process. Running commands go on, and the next one adopts them."""

    handover: bool = False  # a newer PrioQ is about to take its place


class Update(Struct, tag="update"):
    """Jobs as they now stand. A connection's updates are numbered from 1, with no gaps."""

    number: int
    jobs: list[JobView]
    removed: list[int]
    status: QueueStatus
    more: bool  # further changes are already waiting; the first False ends the snapshot
    forecast: Forecast | None = None  # a newer one, which outdates every job's ready time


class Goodbye(Struct, tag="goodbye"):
    """The queue process is stopping on purpose, so do not start it again unasked."""

    handover: bool = False  # a newer one follows, so connect again


Incoming = Welcome | Reply | Refusal | Working | Update | Goodbye
