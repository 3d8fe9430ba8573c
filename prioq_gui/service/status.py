"""The queue's status, read from each part of the queue process."""

import os

from prioq_gui import __version__
from prioq_gui.api.views import LaneView, Notice, QueueStatus
from prioq_gui.jobs.clock import local_time
from prioq_gui.jobs.describe import view_turns
from prioq_gui.service.app import App

CANNOT_SAVE = "cannot-save"  # a notice's id


def queue_status(app: App) -> QueueStatus:
    queue, settings = app.queue, app.queue.settings
    scheduler, machines = queue.state_machine.scheduler, app.farm.machines()
    next_change = scheduler.here.next_change
    return QueueStatus(
        pid=os.getpid(),
        version=__version__,
        paused=settings.paused,
        notify=settings.notify,
        slots=sum(machine.slots for machine in machines),
        busy=sum(machine.busy for machine in machines),
        hours=settings.hours,
        slots_change=None if next_change is None else local_time(next_change),
        jobs=len(queue.state_machine.jobs),
        lanes=[
            LaneView(
                name=name,
                limit=lane.limit,
                gap=lane.gap,
                per_machine=lane.per_machine,
                busy=scheduler.lane(name).busy,
            )
            for name, lane in queue.lanes.items()
        ],
        notices=_notices(app),
        watches=app.watches.views(),
        when_finished=app.power.action,
        countdown_end=app.power.countdown_end,
        machines=machines,
        shared_at=app.sharing.address if app.sharing.is_on else "",
        farm_at=app.farm.address if app.farm.is_on else "",
        fair=settings.fair,
        turns=view_turns(queue.state_machine.runs.values(), settings.fair),
    )


def _notices(app: App) -> list[Notice]:
    queue = app.queue
    problems = [part.problem.notice for part in (app.sharing, app.farm, app.lending, app.power)]
    problems += [each.problem.notice for each in app.alerts.senders.values()]
    problems.append(app.phone.problem.notice)
    notices = [
        notice
        for notice in (*queue.store.notices, *filter(None, problems))
        if notice.id not in queue.settings.dismissed_notices
    ]
    if queue.save_problem:
        text = f"{queue.save_problem} Nothing new starts until it can."
        notices.insert(0, Notice(id=CANNOT_SAVE, text=text))
    return notices
