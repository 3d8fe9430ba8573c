"""What to start for an attempt."""

import os

import msgspec

from prioq_gui.api import reports
from prioq_gui.home import Home
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.live_job import LiveJob, RunningAttempt
from prioq_gui.launch import own_program
from prioq_gui.service.attempts.files import AttemptFiles
from prioq_gui.service.attempts.process import Launch
from prioq_gui.store.settings import Settings


def launch_for(
    home: Home, run: RunningAttempt, stored: dict[str, str], settings: Settings, report_address: str
) -> Launch:
    live, files = run.live, AttemptFiles(home, run.tag)
    environment = (stored or dict(os.environ)) | {
        "PRIOQ_JOB": str(live.id),
        reports.ADDRESS_VARIABLE: report_address,
        reports.SECRET_VARIABLE: run.attempt.secret,
        reports.NEWS_VARIABLE: files.news,
    }
    if run.stop.command:
        return Launch(run.stop.command, live.job.cwd, environment, None, settings.low_priority)
    order = order_for(home, live, run.task.stop, run.tag, settings.programs)
    order.frames, order.owned = run.frames, live.owned_by(run)
    order.passengers = live.trip.arrived
    # A plan's paths are absolute, so the folder it was added from need not still exist.
    command = own_program("recipe", "run", files.order)
    return Launch(
        command, str(home.data), environment, msgspec.json.encode(order), settings.low_priority
    )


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
    )
