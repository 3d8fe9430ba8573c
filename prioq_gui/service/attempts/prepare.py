"""What to start for an attempt."""

import os
import re
from collections.abc import Mapping

import msgspec

from prioq_gui.api import reports
from prioq_gui.api.reports import field_variable
from prioq_gui.client.task_queue import TaskQueue, pointing_to
from prioq_gui.common.frames import unpack_frames
from prioq_gui.home import Home
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.live_job import LiveJob, RunningAttempt
from prioq_gui.jobs.machines import HERE
from prioq_gui.jobs.records import KnownFrame
from prioq_gui.launch import own_program
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.service.attempts.files import AttemptFiles
from prioq_gui.service.attempts.process import Launch
from prioq_gui.store.settings import Settings

_UMASK = re.compile("0?[0-7]{1,3}")


def launch_for(
    home: Home,
    run: RunningAttempt,
    stored: dict[str, str],
    settings: Settings,
    report_address: str,
    access: GuestAccess | None,
    known: list[KnownFrame],
) -> Launch:
    live, files = run.live, AttemptFiles(home, run.tag)
    environment = _with_fields(stored or os.environ, live)
    environment = pointing_to(TaskQueue(home, is_relayed=False), environment) | {
        "PRIOQ_JOB": str(live.id),
        reports.ADDRESS_VARIABLE: report_address,
        reports.SECRET_VARIABLE: run.attempt.secret,
        reports.NEWS_VARIABLE: files.news,
    }
    typed = environment.pop(reports.UMASK_VARIABLE, "")
    umask, is_low = int(typed, 8) if _UMASK.fullmatch(typed) else -1, settings.low_priority
    if run.stop.command:
        return Launch(run.stop.command, live.job.cwd, environment, None, is_low, umask)
    order = order_to_run(home, run, run.frames, settings, known)
    order.within = access.paths if access else None
    # A plan's paths are absolute, so the folder it was added from need not still exist.
    command = own_program("recipe", "run", files.order)
    return Launch(command, str(home.data), environment, msgspec.json.encode(order), is_low, umask)


def _with_fields(environment: Mapping[str, str], live: LiveJob) -> dict[str, str]:
    """The job's own fields, and none of the job from inside which it may have been added."""
    prefix, fields = reports.FIELD_PREFIX, live.job.request.fields if live.job.request else {}
    others = {name: text for name, text in environment.items() if not name.startswith(prefix)}
    return others | {field_variable(key): text for key, text in fields.items()}


def order_to_run(
    home: Home, run: RunningAttempt, frames: list[int], settings: Settings, known: list[KnownFrame]
) -> task_messages.TaskOrder:
    live = run.live
    order = order_for(home, live, run.task.stop, run.tag, settings.programs)
    order.frames, order.known = frames, known
    order.passengers = run.at.arrived_for(run.task, frames)
    if run.stop.gathers:
        order.branches = [(at, len(files)) for at, files in run.at.branches_for(run.task).items()]
    order.owned = live.owned_by(run.task.stop, frames)
    order.forced = [*set(frames).intersection(unpack_frames(run.at.progress.redo))]
    # It may be the comparing that crashes the renderer.
    failed = [e.frame for e in run.task.attempts if e.outcome == "failed" and e.frame is not None]
    order.unchecked = frames if len(set(failed)) > 1 else failed
    if run.machine.name == HERE:
        order.more_file = AttemptFiles(home, run.tag).more
        order.earlier_folder = str(home.earlier_folder(live.id))
        order.earlier_bytes = int(settings.earlier_gb * 1e9)
    return order


def order_for(
    home: Home, live: LiveJob, stop: int, tag: str, programs: dict[str, str]
) -> task_messages.TaskOrder:
    """The order for one of a job's stops, with no frames or files in it yet."""
    job, files = live.job, AttemptFiles(home, tag)
    return task_messages.TaskOrder(
        job=job.id,
        name=job.name,
        owner=job.owner,
        project=job.project,
        fields=job.request.fields if job.request else {},
        add_time=job.add_time,
        existing=job.existing,
        source=job.plan.source,
        stop=job.plan.stops[stop],
        frames=[],
        passengers=[],
        owned=[],
        programs=programs,
        folder=str(home.job_folder(job.id)),
        news_file=files.news,
        yield_file=files.give_way,
        tag=tag,
        within=job.plan.within,
        watched=job.plan.watched,
    )
