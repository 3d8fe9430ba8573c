"""Retrying and restoring jobs, and working out what they have to do again."""

import contextlib
import os
from collections.abc import AsyncIterator, Collection

from msgspec.structs import replace

from prioq_gui.api.farm import machine_titles
from prioq_gui.common.blocking_calls import checkpoint
from prioq_gui.common.drives import is_connected
from prioq_gui.common.errors import BadInputError, DriveAwayError, PrioQError
from prioq_gui.common.frames import format_frames, parse_frames, unpack_frames
from prioq_gui.common.uploads import at_home, folder_of
from prioq_gui.jobs.absences import explain_loss
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.made_by import work_of
from prioq_gui.jobs.records import Passenger, Plan, Source, Stop
from prioq_gui.jobs.state_machine import check_not_cancelling
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.planning.drives import renew_bases
from prioq_gui.service.intake.edit import JobEditor, with_file
from prioq_gui.service.intake.resting import Seen, at_rest, until_cancelled
from prioq_gui.service.off_thread import in_slices, off_thread
from prioq_gui.service.queue import Queue
from prioq_gui.service.sharing.locks import Standing

Redo = dict[int, list[int]]  # the stops to go back to, each with its frames to make again

_CHANGED = "The scene was saved again, so its frames come from two different saves."


async def retry_jobs(
    queue: Queue, editor: JobEditor, job_ids: list[int], frames: str, latest: bool, file: str = ""
) -> None:
    latest |= bool(file)
    if latest and not frames:
        raise BadInputError("Name the frames to render again from the latest save.")
    all_seen: dict[int, Seen] = {}
    redos: dict[int, Redo] = {}
    plans: dict[int, Plan] = {}
    from_the_start = []
    # A job comes back before those that run after it.
    async for job_id in in_slices(sorted(set(job_ids))):
        all_seen[job_id] = Seen(live := queue.find(job_id))
        check_not_cancelling(live)
        editor.app.rights.admit(live)
        chosen = _chosen_frames(live, frames) if frames else None
        if latest and not file:
            editor.check_has_latest(live)
        is_next_save = folder_of(file) and at_home(file) == at_home(live.job.plan.source.path)
        if file and chosen and not is_next_save:
            _check_rest_is_rendered(live, chosen)
        redos[job_id], plans[job_id] = await _look_at_disks(live, chosen)
        from_the_start += [live] if 0 in (live.trip.position, *redos[job_id]) else []

    def check(job_id: int) -> LiveJob:
        live = all_seen[job_id].unchanged(queue)
        if not redos[job_id] and live.state == "done":
            raise PrioQError(f"Job {job_id} is done, and nothing of it is missing.")
        return live

    def retry(job_id: int) -> None:
        live, redo = check(job_id), redos[job_id]
        before = Standing.of(live)
        if redo or live.failed_stops or live.state in ("failed", "cancelled"):
            if file:
                queue.state_machine.relabel(live, with_file(live.job, file, plans[job_id]))
            for back_to, again in redo.items():
                queue.state_machine.retry(live, back_to, again, plans[job_id])
            if not redo:
                queue.state_machine.retry(live, plan=plans[job_id])
            what = f"asked for frames {frames[:60]} again" if frames else "retried it"
            save = f", from {os.path.basename(file) or 'the latest save'}" if latest else ""
            editor.caller.decided(live, before)
            queue.state_machine.note(live, editor.caller.name, what + save)
        if live.blocked and len(job_ids) == 1:
            raise PrioQError(live.blocked)

    async with _snapshots_renewed(editor, from_the_start, plans, latest, file):
        await editor.app.bulk.change_each(list(all_seen), check, retry, editor.caller.call)


async def retry_elsewhere(queue: Queue, editor: JobEditor, job_id: int, machine: str) -> None:
    """Make again what that machine made of a job, which must distrust it already."""
    seen = Seen(live := queue.find(job_id))
    check_not_cancelling(live)
    editor.app.rights.admit(live)
    redo = work_of(live, machine)
    plans = {job_id: (await _look_at_disks(live, redo))[1]}
    from_the_start = [live] if 0 in (live.trip.position, *redo) else []
    async with _snapshots_renewed(editor, from_the_start, plans):
        with queue.editing() as state_machine:
            before = Standing.of(live := seen.unchanged(queue))
            for back_to, again in work_of(live, machine).items():
                state_machine.retry(live, back_to, again, plans[job_id])
            editor.caller.decided(live, before)
            what = f"asked again for what {machine_titles([machine])} made"
            state_machine.note(live, editor.caller.name, what)


async def restore_jobs(queue: Queue, editor: JobEditor, job_ids: list[int]) -> None:
    await until_cancelled(queue, job_ids)
    job_ids = sorted(set(job_ids))
    returning: dict[int, Seen] = {}
    plans: dict[int, Plan] = {}
    from_the_start = []
    async for job_id in in_slices(job_ids):
        live = queue.find(job_id, even_removed=True)
        if live.progress.end in ("cancelled", "failed") and not live.progress.removed_when_ended:
            returning[job_id], plans[job_id] = Seen(live), live.job.plan
            from_the_start += [live] if live.trip.position == 0 else []

    def find(job_id: int) -> LiveJob:
        seen = returning.get(job_id)
        return seen.unchanged(queue) if seen else queue.find(job_id, even_removed=True)

    def restore(job_id: int) -> None:
        before = Standing.of(live := find(job_id))
        queue.state_machine.restore(live, plans.get(job_id))
        editor.caller.decided(live, before)
        queue.state_machine.note(live, editor.caller.name, "brought it back")

    async with _snapshots_renewed(editor, from_the_start, plans):
        await editor.app.bulk.change_each(job_ids, find, restore, editor.caller.call)


@contextlib.asynccontextmanager
async def _snapshots_renewed(
    editor: JobEditor,
    live_jobs: list[LiveJob],
    plans: dict[int, Plan],
    latest: bool = False,
    file: str = "",
) -> AsyncIterator[None]:
    """Take new snapshots for jobs that lost theirs on ending, and put them in `plans`.

    With `latest`, a job that still has its snapshot gets a new one too, once it is at rest.
    """
    intake, renewed, replaced = editor.app.intake, [], []
    async for live in in_slices(live_jobs):
        old, seen = plans[live.id], Seen(live)
        is_missing = await intake.snapshots.is_missing(old)
        if file or is_missing or (old.snapshot and (latest or live.progress.end)):
            await off_thread(old.source.path, _check_drives, old.stops[0].drives)
            access = editor.access_for_new_file(live)
            request = replace(live.request, file=file or live.request.file)
            new, _ = await editor.plan_again(live, request, access, intake.outputs())
            changed = [_CHANGED] if new.source.stamp != old.source.stamp and live.files else []
            first, *later = old.stops
            if changed or file:
                first = _patching(await intake.library(), first, new)
            if at_home(new.source.path) != at_home(old.source.path):
                changed = [
                    f"Some frames come from {old.source.name}, and some from {new.source.name}."
                ]
            plans[live.id] = replace(
                old,
                source=_still_needing(new.source, old.source),
                stops=[replace(first, drives=new.stops[0].drives), *later],
                snapshot=new.snapshot,
                warnings=list(dict.fromkeys([*old.warnings, *new.source.warnings, *changed])),
            )
            renewed.append(plans[live.id])
            replaced += [] if is_missing else [seen]
    async with intake.snapshots.taken(renewed), at_rest(editor.app, replaced):
        yield


def _patching(library: Library, stop: Stop, new: Plan) -> Stop:
    try:
        if new.stops[0].recipe != stop.recipe:
            raise BadInputError("It is another kind of file.")
        return library.recipe(stop.recipe).patching(stop, new.stops[0])
    except BadInputError as error:
        raise BadInputError(
            f"{new.source.name} does not fit the frames that are done. {error} "
            "Update the whole job instead."
        ) from None


def _check_rest_is_rendered(live: LiveJob, chosen: Redo) -> None:
    """A job has one file at a time, so the others would come from the new one too."""
    if (frames := chosen.get(0)) is None:
        raise BadInputError(f"The frames of job {live.id} are not rendered from its file.")
    left = set(unpack_frames(live.job.plan.stops[0].frames)) - live.frames_made(0) - set(frames)
    if left:
        raise PrioQError(
            f"Job {live.id} has yet to render {format_frames(sorted(left))[:60]}. Patch it once "
            "those are done, or update the whole job."
        )


def _still_needing(new: Source, old: Source) -> Source:
    """A texture that the first frames had is needed by the rest, even if it is missing now."""
    had = set(old.reads).difference(old.missing_reads or ())
    if old.facts.get("located"):
        reads, facts = sorted({*new.reads, *old.reads}), new.facts | {"located": True}
        new = replace(new, reads=reads, facts=facts)
    return replace(new, missing_reads=[path for path in new.missing_reads or () if path not in had])


async def _look_at_disks(live: LiveJob, chosen: Redo | None) -> tuple[Redo, Plan]:
    """What to make again, and the plan with the folders that are there now."""
    plan = live.job.plan
    if not plan.source.path:
        return {}, plan
    made = [live.made_at(index) for index in range(len(plan.stops))]
    is_at_start = live.trip.position == 0

    def look() -> tuple[Redo, Plan]:
        redo = chosen or _losses(live, made)
        # What is on a drive that is away only looks lost.
        _check_drives({drive for stop in plan.stops for drive in stop.drives})
        checkpoint(folder := os.path.dirname(plan.source.path))
        if (is_at_start or redo) and not os.path.isdir(folder):
            raise PrioQError(explain_loss(folder))
        return redo, renew_bases(plan)

    return await off_thread(plan.source.path, look)


def _check_drives(drives: Collection[str]) -> None:
    for drive in drives:
        if not is_connected(drive):
            raise DriveAwayError(
                f"The drive {drive} is not connected. Connect it and try again, or use Locate if "
                "the files are somewhere else now."
            )


def _chosen_frames(live: LiveJob, typed: str) -> Redo:
    frames = parse_frames(typed)
    for index, stop in enumerate(live.job.plan.stops):
        if stop.frames:
            if strangers := set(frames).difference(unpack_frames(stop.frames)):
                own = format_frames(sorted(unpack_frames(stop.frames)))
                raise BadInputError(
                    f"Job {live.id} renders frames {own[:60]}, "
                    f"not {format_frames(sorted(strangers))[:60]}."
                )
            return {index: frames}
    raise BadInputError(f"Job {live.id} does not render frames.")


def _losses(live: LiveJob, made: list[list[Passenger]]) -> Redo:
    """The stops whose files have since been deleted or emptied."""
    redo = {}
    for index, passengers in enumerate(made):
        if lost := [passenger for passenger in passengers if _is_lost(passenger)]:
            chunked = live.job.plan.stops[index].frames
            redo[index] = [p.frame for p in lost if chunked and p.frame is not None]
    return redo


def _is_lost(passenger: Passenger) -> bool:
    checkpoint(passenger.path)
    try:
        return os.stat(passenger.path).st_size == 0 < passenger.size
    except OSError:
        return True
