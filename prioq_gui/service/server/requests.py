"""The table of requests: for each, its handler, who may make it, and the paths that it names.

To add a request, declare its message in `api/protocol.py`, write its handler in `handlers/`, and
give it a rule here. Everything is denied by default. Nobody can make a request that has no rule,
and a guest can make only one whose rule has both a role and its paths.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from prioq_gui.api import alerts as alerting
from prioq_gui.api import joining, protocol
from prioq_gui.api import phone as phoning
from prioq_gui.api import review_requests as reviewing
from prioq_gui.api import studio_requests as supervising
from prioq_gui.api import travel as travelling
from prioq_gui.api.bad_machines import KeepOff, ListMade, MakeElsewhere
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.service.queue import Queue
from prioq_gui.service.server.context import Context
from prioq_gui.service.server.handlers import (
    add,
    alerts,
    bad_machines,
    cut,
    farm,
    fit,
    listings,
    phone,
    presets,
    read,
    review,
    run_now,
    settings,
    share,
    steer,
    studio,
    travel,
    view,
    watch,
)
from prioq_gui.service.sharing import guest_answers, guest_paths, roles
from prioq_gui.service.sharing.guest_paths import no_paths
from prioq_gui.service.sharing.roles import LeastRole

Message = TypeVar("Message", bound=protocol.Request[Any])


@dataclass(frozen=True)
class Rule(Generic[Message]):
    message: type[Message]
    handler: Callable[[Context, Message], Awaitable[object]]
    role: LeastRole = "host"
    # Returns a guest's request with its paths in the host's terms, or refuses it.
    paths: Callable[[Queue, GuestAccess, Message], Awaitable[Message]] | None = None
    # The answer to a call whose key shows that its change was saved before a restart.
    again: Callable[[Context, Message], Awaitable[object]] | None = None

    @property
    def is_abortable(self) -> bool:
        """Its handler may be cancelled at any await, so it makes its change after the last."""
        return self.message in _SLOW or self.message in _READING

    @property
    def is_remembered(self) -> bool:
        """An add has its submission instead, and what is forwarded is remembered by the host."""
        others = protocol.Add, protocol.Subscribe, protocol.Abort, travelling.Forward
        return self.message not in (*_READING, *others)


_READING = {
    *(protocol.Ping, protocol.GetStatus, protocol.ListJobs, protocol.ExportHistory, protocol.Show),
    *(protocol.ReadLog, protocol.GetPicture, protocol.GetForecast, protocol.GetCatalog),
    *(protocol.FindSources, protocol.Survey, protocol.DraftJob, protocol.ReadList),
    *(protocol.WeighRunNow, protocol.GetSettings, protocol.ViewWatch, protocol.GetSharing),
    *(protocol.GetFarm, protocol.GetLending, protocol.Diagnose, protocol.PlanFit),
    *(protocol.ShowSamples, reviewing.GetClips, reviewing.GetFrame, reviewing.GetPixel),
    *(reviewing.GetSound, reviewing.FindChanges, reviewing.GetOpener, reviewing.GetDrawing),
    *(reviewing.Examine, reviewing.GetTimeline, reviewing.PrepareToView, protocol.TryPreset),
    *(supervising.GetShares, supervising.PlanSort, supervising.GetOwners, supervising.GetUsage),
    *(alerting.ListAlerts, phoning.GetPhone, ListMade),
    *(travelling.Compare, travelling.ListResults, travelling.ReadResult, travelling.GetNewer),
}
# What a task on a worker may ask. None of these runs a program, or reads or names a file.
_OF_TASKS = {
    *(protocol.Ping, protocol.Abort, protocol.Subscribe, protocol.GetStatus, protocol.ListJobs),
    *(protocol.Show, protocol.GetForecast, protocol.GetFarm, protocol.ExportHistory),
    *(protocol.SetPriority, protocol.Hold, protocol.SetDue, reviewing.AddNote),
}
_SLOW = {
    *(protocol.Add, protocol.Duplicate, protocol.Edit, protocol.EditMany, protocol.Refresh),
    *(protocol.MakeFinals, protocol.ApplyFit, protocol.Locate, reviewing.MakeCut),
    travelling.Forward,
}

_RULES: list[Rule[Any]] = [
    # Reading
    Rule(protocol.Ping, read.ping, "viewer", no_paths),
    Rule(protocol.Abort, read.abort, "viewer", no_paths),
    Rule(protocol.Subscribe, read.subscribe, "viewer", no_paths),
    Rule(protocol.GetStatus, read.status, "viewer", no_paths),
    Rule(protocol.ListJobs, listings.list_jobs, "viewer", no_paths),
    Rule(protocol.ExportHistory, listings.export_history, "viewer", no_paths),
    Rule(protocol.Show, read.show, "viewer", no_paths),
    Rule(protocol.ReadLog, read.log, "viewer", no_paths),
    Rule(protocol.GetPicture, read.picture, "viewer", no_paths),
    Rule(protocol.GetForecast, read.forecast, "viewer", no_paths),
    Rule(protocol.GetCatalog, read.catalog, "viewer", no_paths),
    # Adding jobs, and making them again
    Rule(protocol.Add, add.add, "artist", guest_paths.of_add),
    Rule(protocol.FindSources, add.find_sources, "artist", guest_paths.of_find_sources),
    Rule(protocol.Survey, add.survey, "artist", guest_paths.of_survey),
    Rule(protocol.DraftJob, add.draft, "artist", guest_paths.of_draft),
    Rule(protocol.Edit, add.edit, "owner", guest_paths.of_edit, add.edited),
    Rule(protocol.Duplicate, add.duplicate, "owner", no_paths),
    Rule(protocol.EditMany, add.edit_many, "owner", guest_paths.of_edit_many, add.refreshed),
    Rule(protocol.Refresh, add.refresh, "owner", guest_paths.of_other_file, add.refreshed),
    Rule(protocol.MakeFinals, add.make_finals, "owner", no_paths),
    Rule(protocol.ReadList, add.read_list),
    Rule(protocol.MakeSamples, add.make_samples),
    # Changing jobs
    Rule(protocol.SetPriority, steer.set_priority, "owner", no_paths),
    Rule(protocol.Move, steer.move, "owner", no_paths),
    Rule(protocol.Hold, steer.hold, "owner", no_paths),
    Rule(protocol.SetDue, steer.set_due, "owner", no_paths),
    Rule(protocol.Restart, steer.restart, "owner", no_paths, steer.done),
    Rule(protocol.Cancel, steer.cancel, "owner", no_paths, steer.stopped),
    Rule(protocol.Remove, steer.remove, "owner", no_paths, steer.stopped),
    Rule(protocol.Retry, steer.retry, "owner", guest_paths.of_other_file, steer.done),
    Rule(protocol.Restore, steer.restore, "owner", no_paths, steer.done),
    Rule(protocol.Locate, steer.locate, "owner", guest_paths.of_locate, steer.located),
    Rule(protocol.WeighRunNow, run_now.weigh, "supervisor", no_paths),
    Rule(protocol.RunNow, run_now.run_now, "supervisor", no_paths, steer.done),
    Rule(protocol.PlanFit, fit.plan, "owner", no_paths),
    Rule(protocol.ShowSamples, fit.show_samples, "owner", no_paths),
    Rule(protocol.ApplyFit, fit.apply, "owner", no_paths, add.refreshed),
    # Running a studio's queue
    Rule(supervising.GetShares, studio.get_shares, "viewer", no_paths),
    Rule(supervising.SetShares, studio.set_shares, "supervisor", no_paths),
    Rule(supervising.PlanSort, studio.plan_sort, "supervisor", no_paths),
    Rule(supervising.Sort, studio.sort, "supervisor", no_paths),
    Rule(supervising.UndoSort, studio.undo_sort, "supervisor", no_paths, studio.undone),
    Rule(supervising.Unlock, studio.unlock, "supervisor", no_paths),
    Rule(supervising.Give, studio.give, "supervisor", no_paths, studio.undone),
    Rule(supervising.GetOwners, studio.get_owners, "supervisor", no_paths),
    Rule(supervising.GetUsage, studio.usage, "supervisor", no_paths),
    # Reviewing
    Rule(reviewing.GetClips, view.get_clips, "viewer", no_paths),
    Rule(reviewing.PrepareToView, view.prepare, "viewer", no_paths),
    Rule(reviewing.GetFrame, view.get_frame, "viewer", no_paths),
    Rule(reviewing.GetPixel, view.get_pixel, "viewer", no_paths),
    Rule(reviewing.GetSound, view.get_sound, "viewer", no_paths),
    Rule(reviewing.FindChanges, view.find_changes, "viewer", no_paths),
    Rule(reviewing.Examine, view.examine, "viewer", no_paths),
    Rule(reviewing.GetOpener, view.get_opener),
    Rule(reviewing.GetDrawing, review.get_drawing, "viewer", no_paths),
    Rule(reviewing.AddNote, review.add_note, "owner", no_paths),
    Rule(reviewing.RemoveNote, review.remove_note, "artist", no_paths),
    Rule(reviewing.Approve, review.approve, "supervisor", no_paths),
    Rule(reviewing.SendBack, review.send_back, "supervisor", no_paths),
    Rule(reviewing.ClearReview, review.clear_review, "supervisor", no_paths),
    Rule(reviewing.GetTimeline, cut.get_timeline, "viewer", no_paths),
    Rule(reviewing.MakeCut, cut.make_cut, "artist", guest_paths.of_cut),
    # The queue itself
    Rule(protocol.Pause, settings.pause, "supervisor", no_paths),
    Rule(protocol.GetSettings, settings.get_settings),
    Rule(protocol.SetSetting, settings.set_setting),
    Rule(protocol.SetLane, settings.set_lane),
    Rule(protocol.RemoveLane, settings.remove_lane),
    Rule(protocol.DismissNotice, settings.dismiss_notice),
    Rule(protocol.WhenFinished, settings.when_finished),
    Rule(protocol.SaveRoute, settings.save_route),
    Rule(protocol.SavePreset, presets.save),
    Rule(protocol.TryPreset, presets.try_out),
    Rule(protocol.Diagnose, settings.diagnose),
    Rule(protocol.InstallAddon, settings.install_addon),
    Rule(protocol.Shutdown, settings.shut_down),
    # Watch folders
    Rule(protocol.AddWatch, watch.add),
    Rule(protocol.SetWatch, watch.change),
    Rule(protocol.RemoveWatch, watch.remove),
    Rule(protocol.ViewWatch, watch.view),
    Rule(protocol.EmitWatch, watch.emit),
    Rule(protocol.DropFromWatch, watch.drop),
    # Sharing
    Rule(protocol.GetSharing, share.view),
    Rule(protocol.SetSharing, share.switch),
    Rule(protocol.Invite, share.invite),
    Rule(supervising.ChangeGuest, share.change_guest),
    Rule(protocol.Revoke, share.revoke),
    Rule(protocol.ShareFolder, share.share_folder),
    Rule(protocol.UnshareFolder, share.unshare_folder),
    # Files that travel. A guest who has become a viewer still gets the results of their jobs.
    Rule(travelling.Compare, travel.compare, "artist", no_paths),
    Rule(travelling.MakeRoom, travel.make_room, "artist", no_paths),
    Rule(travelling.SendPart, travel.send_part, "artist", no_paths),
    Rule(travelling.Unpack, travel.unpack, "artist", no_paths),
    Rule(travelling.ListResults, travel.list_results, "viewer", no_paths),
    Rule(travelling.ReadResult, travel.read_result, "viewer", no_paths),
    Rule(travelling.TellHome, travel.tell_home, "viewer", no_paths),
    Rule(travelling.ForgetResults, travel.forget_results, "artist", guest_paths.of_forget),
    Rule(travelling.Forward, travel.forward),
    Rule(travelling.GetNewer, travel.get_newer),
    Rule(travelling.FetchResults, travel.fetch_results),
    # Alerts and the phone page
    Rule(alerting.ListAlerts, alerts.view),
    Rule(alerting.AddAlert, alerts.add),
    Rule(alerting.RemoveAlert, alerts.remove),
    Rule(alerting.TryAlert, alerts.try_out),
    Rule(phoning.GetPhone, phone.view),
    Rule(phoning.StartPhone, phone.start),
    Rule(phoning.RevokePhoneLink, phone.revoke),
    Rule(phoning.StopPhone, phone.stop),
    # The farm
    Rule(protocol.GetFarm, farm.view, "viewer", no_paths),
    Rule(protocol.StartFarm, farm.start),
    Rule(joining.InviteMachine, farm.invite),
    Rule(joining.JoinFarm, farm.join, "viewer", no_paths),
    Rule(protocol.StopFarm, farm.stop),
    Rule(protocol.SetMachine, farm.set_machine, "supervisor", no_paths),
    Rule(protocol.RemoveMachine, farm.remove_machine),
    Rule(ListMade, bad_machines.list_made, "viewer", no_paths),
    Rule(MakeElsewhere, bad_machines.make_elsewhere, "supervisor", no_paths),
    Rule(KeepOff, bad_machines.keep_off, "supervisor", no_paths),
    Rule(protocol.GetLending, farm.view_lending),
    Rule(protocol.Lend, farm.lend),
    Rule(protocol.TakeBack, farm.take_back),
]
RULES: dict[type, Rule[Any]] = {rule.message: rule for rule in _RULES}


def rule_for(request: protocol.Request[Any]) -> Rule[Any]:
    if (rule := RULES.get(type(request))) is None:
        raise BadInputError(f"The queue does not answer {type(request).__name__}.")
    return rule


async def answer(context: Context, request: protocol.Request[Any]) -> object:
    """Check a request against its rule, and return what its handler answers."""
    rule, caller = rule_for(request), context.caller
    if caller.is_task and rule.message not in _OF_TASKS:
        raise PrioQError(
            "A task on a worker can only look at jobs, add a note, and set a job's priority, due "
            "time or hold. For more, run it on the queue's computer."
        )
    if rule.again is not None and context.queue.has_carried_out(caller.call):
        return await rule.again(context, request)
    if caller.is_task:
        return await guest_answers.for_guest(await rule.handler(context, request), context)
    if caller.guest is None:
        return await rule.handler(context, request)
    if rule.paths is None or caller.access is None:
        raise roles.only_the_host()
    roles.check_allowed(context.queue, caller.guest, rule.role, request)
    request = await rule.paths(context.queue, caller.access, request)
    return await guest_answers.for_guest(await rule.handler(context, request), context)
