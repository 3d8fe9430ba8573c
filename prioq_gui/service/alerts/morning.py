"""The morning report: what ended since the last one, what needs a person, and what is left."""

from collections.abc import Callable
from datetime import datetime, time, timedelta

from prioq_gui.api.views import Forecast, JobView
from prioq_gui.common.near_time import near_time
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.service.alerts import sentences
from prioq_gui.service.off_thread import in_slices
from prioq_gui.service.queue import Queue

DONE_COUNTED = 1000

_NAMED = 5  # of each kind


def last_time_due(at: str) -> float:
    now = datetime.now()
    today = datetime.combine(now.date(), time.fromisoformat(at))
    return (today if today <= now else today - timedelta(days=1)).timestamp()


async def report(
    queue: Queue, forecast: Forecast, since: float, view: Callable[[LiveJob], JobView]
) -> str:
    """A heading, and then a line for each of the first few jobs of each kind."""
    ended = [e for e in queue.ended_jobs(DONE_COUNTED) if (e.progress.end_time or 0) > since]
    done = [live for live in ended if live.state == "done"]
    groups: dict[str, list[LiveJob]] = {"failed": [], "late": [], "held": [], "to run": []}
    async for live in in_slices(list(queue.state_machine.jobs.values())):
        groups.get(live.state, groups["to run"]).append(live)
        if live.job.due and queue.view(live, forecast).late:
            groups["late"].append(live)
    counts = [f"{len(done):,}{' or more' * (len(ended) == DONE_COUNTED)} done"]
    counts += [f"{len(jobs):,} {name}" for name, jobs in groups.items() if jobs]
    heading = f"Morning report: {', '.join(counts)}."
    outlooks = [forecast.of(live.id) for live in groups["to run"]]
    if forecast.paused:
        heading += " The queue is paused."
    elif outlooks and all(outlooks):
        last = max(each.ready_time for each in outlooks if each)
        heading += f" What is left should be ready at {near_time(last)}."
    lines = [
        *(sentences.failed(view(live)) for live in groups["failed"][:_NAMED]),
        *(sentences.late(view(live)) for live in groups["late"][:_NAMED] if live.job.due),
        *(sentences.done(view(live)) for live in done[:_NAMED]),
    ]
    return "\n".join([heading, *lines])
