"""Requests about a team's queue: fair shares, the order, owners and machine time."""

import asyncio
import sqlite3
import time

import msgspec

from prioq_gui.api import studio_requests as requests
from prioq_gui.api.studio import Placing, Shares, SortPlan, Usage, share_name
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.jobs.records import Unsorted
from prioq_gui.service.intake.validate import checked_priority
from prioq_gui.service.server.context import Context
from prioq_gui.service.sharing.locks import Standing
from prioq_gui.service.studio import owners
from prioq_gui.service.studio.sorting import Sorter, put_first
from prioq_gui.store.usage import machine_time


async def get_shares(context: Context, request: requests.GetShares) -> Shares:
    settings, jobs = context.queue.settings, context.queue.state_machine.jobs.values()
    by = request.by or settings.fair
    present = {getattr(live.job, by): 1.0 for live in jobs} if by != "off" else {}
    named = {share_name(each[0]): each for each in (*present.items(), *settings.weights.items())}
    listed = sorted(named, key=lambda name: (named[name][1] == 1, name))[: limits.WEIGHTS]
    return Shares(by=settings.fair, weights=dict(named[name] for name in sorted(listed)))


async def set_shares(context: Context, request: requests.SetShares) -> None:
    settings = context.queue.settings.with_weights(request.weights)
    context.queue.change_settings(settings.with_value("fair", request.by or settings.fair))


async def plan_sort(context: Context, request: requests.PlanSort) -> SortPlan:
    supposing = context.app.forecaster.supposing
    sorter = Sorter(context.queue.state_machine, lambda change, jobs: supposing(change, jobs, {}))
    return await sorter.plan(request.keep_priorities)


async def sort(context: Context, request: requests.Sort) -> None:
    if len(request.first) > limits.FORECAST_JOBS:
        raise BadInputError(f"At most {limits.FORECAST_JOBS:,} jobs can be sorted at a time.")
    priorities = {each.job: checked_priority(each.priority) for each in request.first}
    caller, now = context.caller, time.time()
    with context.queue.editing(caller.call) as state_machine:
        moved = {e: Standing.of(e) for e in map(state_machine.jobs.get, priorities) if e}
        put_first(state_machine, [Placing(*each) for each in priorities.items()])
        for live, was in moved.items():
            job = live.job
            job.unsorted = Unsorted(
                time=now, priority=was.priority, place=was.place, locks=job.locks
            )
            caller.decided(live, was)
            raised = f", at priority {job.priority}" if job.priority != was.priority else ""
            state_machine.note(live, caller.name, f"sorted it by its due time{raised}")


async def undo_sort(context: Context, request: requests.UndoSort) -> list[int]:
    with context.queue.editing(context.caller.call) as state_machine:
        moved = {e: e.job.unsorted for e in state_machine.jobs.values() if e.job.unsorted}
        if not moved:
            raise PrioQError("No job stands where a sort has put it, so there is nothing to undo.")
        latest = max(was.time for was in moved.values())
        moved = {live: was for live, was in moved.items() if was.time == latest}
        for live, was in moved.items():
            state_machine.put_back(live, was)
            state_machine.note(live, context.caller.name, "put it back where it was")
    return sorted(live.id for live in moved)


async def undone(context: Context, request: requests.UndoSort | requests.Give) -> list[int]:
    """The answer after a restart, when which jobs it changed is no longer known."""
    return []


async def unlock(context: Context, request: requests.Unlock) -> None:
    queue, caller = context.queue, context.caller

    def change(job_id: int) -> None:
        if (live := queue.find(job_id)).job.locks:
            queue.state_machine.unlock(live)
            queue.state_machine.note(live, caller.name, f"unlocked it for {live.job.owner}")

    await context.app.bulk.change_each(request.jobs, queue.find, change, caller.call)


async def give(context: Context, request: requests.Give) -> list[int]:
    if (request.jobs is None) == (not request.owner):
        raise BadInputError("Name the jobs either by id or by their owner.")
    job_ids = request.jobs or await owners.jobs_of(context.queue, request.owner)
    await owners.give_jobs(context.app, context.caller, job_ids, request.to)
    return job_ids


async def get_owners(context: Context, request: requests.GetOwners) -> list[str]:
    return owners.possible_owners(context.app, context.caller)


async def usage(context: Context, request: requests.GetUsage) -> list[Usage]:
    queue, since = context.queue, request.since.timestamp() if request.since else 0.0
    queue.save_before_telling()
    jobs = {e.id: e.job for e in queue.state_machine.jobs.values() if e.next_task > 1}
    try:
        return await asyncio.to_thread(
            machine_time, queue.store.history_file, jobs, request.by, since, time.time()
        )
    except (sqlite3.Error, msgspec.DecodeError, TypeError) as error:
        raise PrioQError(f"The history cannot be read: {error}.") from None
