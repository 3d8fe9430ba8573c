"""Giving jobs to another owner."""

import asyncio
import time

from msgspec.structs import replace

from prioq_gui.api.studio import share_name
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.suggestions import suggestion
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.service.app import App
from prioq_gui.service.queue import Queue
from prioq_gui.service.rights import author_of
from prioq_gui.service.sharing.roles import Caller, user_name

_JOBS_PER_PAGE = 100


def possible_owners(app: App, caller: Caller) -> list[str]:
    """The guests who may have jobs, and then the host, unless it is a guest who asks."""
    guests = [guest.name for guest in app.sharing.view().guests if guest.role != "viewer"]
    return guests if caller.guest else [*guests, user_name()]


async def jobs_of(queue: Queue, owner: str) -> list[int]:
    wanted, turn = share_name(owner), 0
    found = [e.id for e in queue.state_machine.jobs.values() if share_name(e.job.owner) == wanted]
    while page := queue.ended_after(turn, _JOBS_PER_PAGE):
        turn = page[-1][0]
        found += [live.id for _, live in page if share_name(live.job.owner) == wanted]
        await asyncio.sleep(0)
    if not found:
        raise BadInputError(f'No job belongs to "{owner[:80]}".')
    return sorted(set(found))


async def give_jobs(app: App, caller: Caller, job_ids: list[int], to: str) -> None:
    queue, names = app.queue, possible_owners(app, caller)
    index = next((at for at, name in enumerate(names) if share_name(name) == share_name(to)), None)
    if index is None:
        hint = suggestion(to, names) if names else "Invite them first."
        raise BadInputError(f'"{to[:80]}" is not an artist or supervisor of this queue. {hint}')
    name, is_guest = names[index], bool(caller.guest) or index < len(names) - 1
    accesses = [caller.access, app.sharing.access(name) if is_guest else None]
    may_run_commands = all(access is None or access.commands for access in accesses)

    def give(job_id: int) -> None:
        job = (live := queue.find(job_id)).job
        if (job.owner, job.by_guest) == (name, is_guest):
            return
        # Work that a guest asked for goes on with the new owner's rights, if those suffice.
        if author := author_of(live):
            is_taken_over = may_run_commands or not _needs_commands(live)
            successor = name if is_guest else ""
            job.plan = replace(job.plan, guest=successor if is_taken_over else author)
        earlier = [*job.earlier_owners, (time.time(), job.owner)]
        job.earlier_owners = earlier[-limits.CHANGES_PER_JOB :]
        queue.state_machine.give(live, name, is_guest)
        queue.state_machine.note(live, caller.name, f"gave it to {name}")

    await app.bulk.change_each(job_ids, queue.find, give, caller.call)


def _needs_commands(live: LiveJob) -> bool:
    plan = live.job.plan
    return plan.needs_commands or any(stop.command or stop.needs_leave for stop in plan.stops)
