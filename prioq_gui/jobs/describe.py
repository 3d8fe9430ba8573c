"""Turns the queue's own records into the views that clients get."""

from collections.abc import Iterable
from datetime import datetime
from itertools import islice

from msgspec.structs import asdict

from prioq_gui.api.farm import MachineView
from prioq_gui.api.studio import Fair, Turn, share_name
from prioq_gui.api.views import (
    AttemptView,
    ChangeView,
    Forecast,
    JobDetail,
    JobView,
    State,
    StopDetail,
    StopView,
    TaskView,
)
from prioq_gui.common.frames import format_frames, unpack_frames
from prioq_gui.common.wording import counted
from prioq_gui.jobs.clock import local_time
from prioq_gui.jobs.live_job import LiveJob, RunningAttempt
from prioq_gui.jobs.live_stop import LiveStop
from prioq_gui.jobs.machines import Machine
from prioq_gui.jobs.records import MadeFile, Task
from prioq_gui.jobs.remarks import is_routine

FILES_LISTED_PER_STOP = 100
_MACHINES_NAMED = 3


def view_job(live: LiveJob, forecast: Forecast | None, waits_for: str) -> JobView:
    """`waits_for` is what `StateMachine.waits_for` says of the job."""
    job, progress, plan = live.job, live.progress, live.job.plan
    state, current = live.state, live.current
    stops = [
        StopView(
            name=at.stop.name,
            state=_stop_state(at, state),
            progress=_stop_fraction(at),
            after=list(live.trip.route.before(at.index)),
        )
        for at in live.stops
    ]
    shares = [stop.share for stop in plan.stops]
    overall = sum(share * stop.progress for share, stop in zip(shares, stops, strict=True))
    folders = [
        at.stop.folder
        for at in live.stops
        if at.stop.folder and (at.index <= current.index or at.progress.gathered)
    ]
    warnings = [*dict.fromkeys([*plan.warnings, *progress.warnings, *_passed_over_warnings(live)])]
    view = JobView(
        id=job.id,
        name=job.name,
        owner=job.owner,
        project=job.project,
        priority=job.priority,
        add_time=job.add_time,
        state=state,
        progress=round(overall / sum(shares), 4),
        ready_time=None,
        stops=stops,
        value=progress.value,
        error=live.error,
        warnings=warnings,
        remarks=[*filter(is_routine, warnings)],
        locks=job.locks,
        held=job.held,
        kind=plan.source.kind,
        file=plan.source.path,
        summary=plan.source.summary,
        route=plan.route,
        activity=_activity(current, state, stops[current.index].progress, waits_for),
        lanes=list(live.stop.lanes),
        place=job.place,
        due=job.due,
        end_time=_local(progress.end_time),
        folder=folders[-1] if folders else job.cwd,
        pictures=progress.pictures + bool(plan.source.picture),
        slots=live.stop.weight,
        silent=any(run.silent for run in live.runs),
        recovered=_recovered(live) if state != "failed" else "",
        by_guest=job.by_guest,
        needs=live.stop.needs,
        passed_over={machine: why.reason for machine, why in live.passed_over.items()},
        kept_off=job.kept_off,
        waiting_for=awaited.path if (awaited := live.awaited) and state == "queued" else "",
        missing=progress.missing if state == "failed" else "",
        draft=job.is_draft,
        fields=job.request.fields if job.request else {},
        samples=plan.stops[0].samples,
        variant=plan.stops[0].variant,
        changed_by=job.changes[-1].who if job.changes else "",
    )
    if forecast is not None:
        view.expect(forecast.of(job.id))
    return view


def detail_job(live: LiveJob, view: JobView, outputs: bool) -> JobDetail:
    plan = live.job.plan
    saved = [
        file.passenger.seconds_saved
        for file in _frames_now(live, 0)
        if file.passenger.seconds_saved is not None and file.task >= live.progress.newest_run
    ]
    return JobDetail(
        **asdict(view),
        outputs=_outputs(live) if outputs else [],
        tasks=[_view_task(live, task) for task in live.tasks if task.stop < len(plan.stops)],
        stop_details=[detail_stop(live, index) for index in range(len(plan.stops))],
        command=plan.stops[0].command,
        after=live.job.after,
        width=plan.source.width,
        height=plan.source.height,
        frame_seconds=live.progress.frame_seconds,
        preview="",
        preview_frames=0,
        request=live.request,
        cwd=live.job.cwd,
        frames_reused=len(saved),
        seconds_saved=round(sum(saved), 1),
        changes=[
            ChangeView(time=local_time(change.time), who=change.who, what=change.what)
            for change in live.job.changes
        ],
    )


def view_machine(machine: Machine) -> MachineView:
    is_resting = machine.slots and not machine.open_slots
    return MachineView(
        name=machine.name,
        state="working" if machine.tasks else "resting" if is_resting else "idle",
        slots=machine.open_slots,
        busy=machine.pace.busy,
        jobs=[job for job, _ in machine.tasks],
        tags=machine.capabilities.tags,
        programs=machine.capabilities.programs,
        titles=machine.capabilities.titles,
        hours="",
        speed=machine.speed and round(machine.speed, 2),
        note=machine.last_problem,
    )


def view_turns(runs: Iterable[RunningAttempt], by: Fair) -> list[Turn]:
    last: dict[tuple[str, int, tuple[str, ...]], tuple[int, ...]] = {}
    for run in runs if by != "off" else ():
        job = run.live.job
        key = share_name(getattr(job, by)), job.priority, run.stop.lanes
        last[key] = max(last.get(key, job.place), job.place)
    return [Turn(*key, place) for key, place in last.items()]


def _passed_over_warnings(live: LiveJob) -> list[str]:
    named = islice(live.passed_over.items(), _MACHINES_NAMED)
    return [f"{machine} was passed over. {why.reason}" for machine, why in named]


def _recovered(live: LiveJob) -> str:
    counts = {"interruption": live.progress.interruptions, "failed attempt": live.progress.failures}
    told = [counted(count, what) for what, count in counts.items() if count]
    return f"Carried on after {' and '.join(told)}." if told else ""


def _local(seconds: float | None) -> datetime | None:
    return None if seconds is None else local_time(seconds)


def _stop_state(at: LiveStop, job_state: State) -> State:
    live = at.live
    if at.is_done:
        return "done"
    if at.runs:
        return "running"
    if job_state == "cancelled":
        return job_state
    if at.progress.error:
        return "failed"
    is_to_blame = job_state == "failed" and not live.failed_stops and at is live.current
    return job_state if is_to_blame or (job_state == "held" and at in live.open_stops) else "queued"


def _stop_fraction(at: LiveStop) -> float:
    live = at.live
    if at.is_done:
        return 1.0
    if live.progress.end:
        return live.progress.reached if at.index == live.trip.position else 0.0
    if not live.tasks or not at.stop.frames:
        return at.runs[0].fraction if at.runs else 0.0
    stop_frames = at.frames
    # Reports add only the part of a frame under way; whole frames count when they are checked.
    under_way = sum(
        min(
            max(run.fraction * len(run.frames) - len(stop_frames.done.intersection(run.frames)), 0),
            0.99,
        )
        for run in at.runs
    )
    return min((len(stop_frames.done) + under_way) / stop_frames.total, 1.0)


def _activity(at: LiveStop, state: State, fraction: float, waits_for: str) -> str:
    live = at.live
    if state == "running":
        verb = live.stop.verb
        if live.progress.cancelling:
            return "Cancelling"
        if any(run.silent for run in live.runs):
            return f"{verb}, but silent for unusually long"
        if (transfer := live.runs[0].transfer) and all(run.transfer for run in live.runs):
            return transfer.words(live.runs[0].machine.name)
        if live.job.held:
            return "Holds after this frame" if at.runs[0].can_give_way else f"{verb}, then holds"
        if live.stop.frames:
            stop_frames = at.frames
            return (
                f"{verb} {min(len(stop_frames.done) + 1, stop_frames.total)} of {stop_frames.total}"
            )
        verb = f"{verb} {at.stop.name}" if _is_a_branch(at) else verb
        return f"{verb} {fraction:.0%}" if fraction else verb
    if state != "queued":
        return state.capitalize()
    if waits_for:
        return f"After {waits_for}"
    if awaited := live.awaited:
        return f"Waiting for {awaited.path}, which {awaited.clause}"
    if live.asked_to_wait:
        return live.asked_to_wait.rstrip(".")
    if (task := at.queued_task) and task.alone:
        return "Short of memory, so waiting to run alone"
    return "Will try again" if any(task.failures for task in live.open_tasks) else "Waiting"


def _is_a_branch(at: LiveStop) -> bool:
    route = at.live.trip.route
    return sum(route.before(each) == route.before(at.index) for each in range(len(route))) > 1


def _outputs(live: LiveJob) -> list[str]:
    files = sorted(live.files.values(), key=lambda file: (file.stop, file.passenger.frame or 0))
    return list(dict.fromkeys(file.passenger.path for file in files))


def _view_task(live: LiveJob, task: Task) -> TaskView:
    if task.frames:
        frames = task.frames
        if live.job.plan.stops[task.stop].coarse_first:
            frames = format_frames(sorted(unpack_frames(frames)))
        name = f"Frame {frames}" if frames.lstrip("-").isdigit() else f"Frames {frames}"
    else:
        name = live.job.plan.stops[task.stop].name
    attempts = [
        AttemptView(
            number=attempt.number,
            start_time=local_time(attempt.started),
            end_time=_local(attempt.ended),
            outcome=attempt.outcome,
            exit_status=attempt.exit_status,
            error=attempt.error,
            machine=attempt.machine,
        )
        for attempt in task.attempts
    ]
    return TaskView(
        number=task.number, stop=task.stop, name=name, state=task.state, attempts=attempts
    )


def detail_stop(live: LiveJob, index: int) -> StopDetail:
    at = live.stops[index]
    stop, here = at.stop, at in live.open_stops
    made = live.made_at(index)
    done = live.frames_made(index).intersection(unpack_frames(stop.frames))
    running = [run.frame for run in at.runs if run.frame is not None and run.frame not in done]
    frames = _frames_now(live, index)
    copied = {
        file.passenger.frame or 0 for file in frames if file.passenger.seconds_saved is not None
    }
    since = live.progress.newest_run or (live.job.first_task if live.job.earlier_output else None)
    again = {file.passenger.frame or 0 for file in frames if since and file.task >= since}
    return StopDetail(
        recipe=stop.recipe,
        output=stop.output,
        folder=stop.folder,
        waiting=max(len(live.trip.arrived(index)) - len(done), 0) if here else 0,
        made=len(made),
        files=[passenger.path for passenger in made[:FILES_LISTED_PER_STOP]],
        frames=stop.frames,
        frames_done=format_frames(sorted(done)),
        frames_running=format_frames(sorted(running)) if here else "",
        frames_failed=format_frames(sorted(at.progress.failed_frames)),
        error=at.progress.error,
        frames_copied=format_frames(sorted(copied)),
        frames_changed=format_frames(sorted(again - copied)),
    )


def _frames_now(live: LiveJob, stop: int) -> list[MadeFile]:
    """The newest file of each frame that is done, unless none was reused or made again."""
    is_later_run = live.progress.newest_run or live.job.earlier_output
    has_copies = any(file.passenger.seconds_saved is not None for file in live.files.values())
    if not (live.job.plan.stops[stop].frames and (is_later_run or has_copies)):
        return []
    done = live.frames_made(stop)
    return [live.files[stop, each.path] for each in live.made_at(stop) if each.frame in done]
