"""Requests that find what a machine made, make that again elsewhere, and keep jobs off it."""

import asyncio
import contextlib
import socket
import sqlite3
from typing import NamedTuple

from prioq_gui.api.bad_machines import (
    OWN_COMPUTER,
    KeepOff,
    ListMade,
    MadeAtStop,
    MadeThere,
    MakeElsewhere,
)
from prioq_gui.api.farm import machine_titles
from prioq_gui.api.machine_needs import is_among
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.file_versions import shot_of
from prioq_gui.common.frames import format_frames
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.machines import HERE
from prioq_gui.jobs.made_by import Work, work_of
from prioq_gui.service.intake.retry import retry_elsewhere
from prioq_gui.service.off_thread import in_slices
from prioq_gui.service.queue import Queue
from prioq_gui.service.server.context import Context
from prioq_gui.store.makers import jobs_by_machine


class _Machine(NamedTuple):
    name: str
    spellings: list[str]  # one that was removed may have come back in another case
    jobs: set[int]  # that may have work of its


async def list_made(context: Context, request: ListMade) -> list[MadeThere]:
    machine = await _find(context.queue, request.machine)
    return [_view(live, work) for live, work in await _made_by(context.queue, machine) if work]


async def make_elsewhere(context: Context, request: MakeElsewhere) -> list[MadeThere]:
    queue, named = context.queue, sorted(set(request.jobs))
    machine = await _find(queue, request.machine)
    for job_id in named:
        queue.find(job_id)
    made = await _made_by(queue, machine)
    _stop_reuse(queue, machine, made)
    # A job comes back before those that run after it.
    job_ids = named or [live.id for live, _ in made]
    return [
        await _redo(context, job_id, machine.name, bool(named))
        async for job_id in in_slices(job_ids)
    ]


async def keep_off(context: Context, request: KeepOff) -> None:
    queue, job_ids = context.queue, list(dict.fromkeys(request.jobs))
    listed = [name async for job in in_slices(job_ids) for name in queue.find(job).job.kept_off]
    machine = (await _find(queue, request.machine, listed)).name

    def change(job_id: int) -> None:
        live, state_machine = queue.find(job_id), queue.state_machine
        if is_among(machine, live.job.kept_off) != request.off:
            (state_machine.keep_off if request.off else state_machine.let_on)(live, machine)
            state_machine.note(live, context.caller.name, _what(machine, request.off))

    await context.app.bulk.change_each(job_ids, queue.find, change, context.caller.call)


async def _find(queue: Queue, typed: str, others: list[str] | None = None) -> _Machine:
    """A machine of the farm, one that the history still names, or the queue's own computer."""
    queue.save_before_telling()
    try:
        jobs = await asyncio.to_thread(jobs_by_machine, queue.store.history_file)
    except sqlite3.Error as error:
        raise PrioQError(f"The history cannot be read: {error}.") from None
    names = dict.fromkeys([*queue.state_machine.scheduler.machines, *jobs, *(others or ())])
    wanted = [typed.strip()]
    spellings = [name for name in names if is_among(name, wanted)]
    own_names = (OWN_COMPUTER, host := socket.gethostname(), host.partition(".")[0])
    if not spellings and is_among(wanted[0], own_names):
        spellings = [HERE]
    if not spellings:
        raise BadInputError(
            f'No machine "{typed[:100]}" is in the farm, or has worked on a job that is still '
            f"listed. The queue's own computer is called {OWN_COMPUTER}."
        )
    return _Machine(spellings[0], spellings, set().union(*(jobs.get(e, ()) for e in spellings)))


async def _made_by(queue: Queue, machine: _Machine) -> list[tuple[LiveJob, Work]]:
    """With the jobs that are running there, even if they have made nothing yet."""
    found = []
    async for job_id in in_slices(sorted(machine.jobs)):
        with contextlib.suppress(BadInputError):  # it has been removed
            work = work_of(live := queue.find(job_id), machine.name)
            if work or any(run.machine.name in machine.spellings for run in live.runs):
                found.append((live, work))
    return found


def _stop_reuse(queue: Queue, machine: _Machine, made: list[tuple[LiveJob, Work]]) -> None:
    paths = [file.path for live, work in made if work.get(0) for file in live.owned_by(0, work[0])]
    queue.store.with_history(lambda history: history.forget_frames(machine.spellings, paths))
    # A render of the same shot was told of those frames as it started, so it starts afresh.
    shots = {shot_of(live.job.plan.source.path) for live, _ in made}
    with queue.editing() as state_machine:
        for run in state_machine.runs.values():
            if run.stop.samples and shot_of(run.live.job.plan.source.path) in shots:
                state_machine.changes.ask_to_give_way(run)


async def _redo(context: Context, job_id: int, machine: str, is_named: bool) -> MadeThere:
    """One job that cannot be made again does not hold up the others."""
    queue = context.queue
    live = queue.find(job_id, even_removed=True)
    work = work_of(live, machine)
    is_given_up = live.progress.end in ("cancelled", "failed") and not is_named
    try:
        with queue.editing() as state_machine:
            if not is_among(machine, live.job.kept_off):
                state_machine.note(live, context.caller.name, _what(machine, True))
            state_machine.keep_off(live, machine, distrust=True)
            if is_given_up:  # only whoever did so should bring it back
                state_machine.redo_if_restored(live, work)
        if work and not is_given_up:
            await retry_elsewhere(queue, context.editor, job_id, machine)
    except PrioQError as error:
        return _view(live, work, str(error))
    return _view(queue.find(job_id, even_removed=True), work)


def _view(live: LiveJob, work: Work, problem: str = "") -> MadeThere:
    stops = [
        MadeAtStop(stop=live.job.plan.stops[index].name, frames=format_frames(frames))
        for index, frames in work.items()
    ]
    return MadeThere(
        id=live.id, name=live.job.title, state=live.state, stops=stops, problem=problem
    )


def _what(machine: str, off: bool) -> str:
    return f"{'kept it off' if off else 'let it run on'} {machine_titles([machine])}"
