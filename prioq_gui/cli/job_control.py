"""Commands that change jobs already in the queue: `prioq pause`, `cancel`, `move` and so on."""

import os
import sys
from datetime import datetime
from typing import Any

import click

from prioq_gui.api import protocol
from prioq_gui.api.bad_machines import OWN_COMPUTER, MakeElsewhere
from prioq_gui.api.filtering import FIELDS, checked_query
from prioq_gui.cli.output import duration, print_ids, warn
from prioq_gui.client import Client
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.parsing import parse_due, parse_priority
from prioq_gui.common.wording import counted

_one_job = click.argument("job_id", type=int, metavar="ID")
_some_jobs = click.argument("job_ids", type=int, nargs=-1, required=True, metavar="ID...")
_any_jobs = click.argument("job_ids", type=int, nargs=-1, metavar="[ID]...")


def _send(request: protocol.Request[Any]) -> None:
    with Client() as client:
        client.send(request)


@click.command("priority", context_settings={"ignore_unknown_options": True})
@_some_jobs
@click.argument("value")
def priority_command(job_ids: tuple[int, ...], value: str) -> None:
    """Set the priority of jobs, from 0 to 10. 10 goes first."""
    _send(protocol.SetPriority(list(job_ids), parse_priority(value)))


@click.command("move")
@_some_jobs
@click.option("--before", type=int, metavar="ID")
@click.option("--after", type=int, metavar="ID")
def move_command(job_ids: tuple[int, ...], before: int | None, after: int | None) -> None:
    """Move jobs next to another, whose priority they take."""
    if before is not None and after is None:
        _send(protocol.Move(list(job_ids), before, "before"))
    elif after is not None and before is None:
        _send(protocol.Move(list(job_ids), after, "after"))
    else:
        raise BadInputError("Say where with either --before ID or --after ID.")


@click.command("run-now")
@_one_job
@click.option("--yes", "-y", is_flag=True, help="Stop running work without asking.")
def run_now_command(job_id: int, yes: bool) -> None:
    """Move a job to the top, and stop the least urgent running task if it needs its place."""
    with Client() as client:
        losses = client.send(protocol.WeighRunNow(job_id))
        for loss in losses:
            kept = "" if loss.frame is None else f" on frame {loss.frame}; finished frames are kept"
            lost = duration(loss.seconds)
            warn(f"This stops {loss.name} (job {loss.job}), which loses {lost} of work{kept}.")
        if losses and not (yes or (sys.stdin.isatty() and click.confirm("Go on?", err=True))):
            raise PrioQError(f"Nothing was stopped. To go ahead: prioq run-now {job_id} --yes")
        client.send(protocol.RunNow(job_id, [loss.job for loss in losses]))


@click.command("pause")
@_any_jobs
def pause_command(job_ids: tuple[int, ...]) -> None:
    """Hold jobs, or with no id pause the queue. A render stops after its frame."""
    _send(protocol.Hold(list(job_ids)) if job_ids else protocol.Pause())


@click.command("resume")
@_any_jobs
def resume_command(job_ids: tuple[int, ...]) -> None:
    """Resume held jobs, or with no id the queue."""
    _send(protocol.Hold(list(job_ids), held=False) if job_ids else protocol.Pause(paused=False))


@click.command("cancel")
@_some_jobs
def cancel_command(job_ids: tuple[int, ...]) -> None:
    """Stop jobs and all that they started. Finished files stay."""
    _send(protocol.Cancel(list(job_ids)))


@click.command("retry")
@_any_jobs
@click.option(
    "--frames", default="", metavar="RANGE", help="Render these again, and refresh what follows."
)
@click.option(
    "--machine",
    metavar="NAME",
    help="Make again elsewhere what it made, and keep the jobs off it. With no id, for all jobs.",
)
def retry_command(job_ids: tuple[int, ...], frames: str, machine: str | None) -> None:
    """Run the missing work of jobs again."""
    if machine is not None:
        if frames:
            raise BadInputError("Give either --frames or --machine, not both.")
        _make_elsewhere(list(job_ids), machine)
        return
    if not job_ids:
        raise BadInputError("Name the jobs to retry, or give --machine NAME.")
    with Client() as client:
        shown = [client.send(protocol.Show(job, False, False)) for job in job_ids if frames]
        client.send(protocol.Retry(list(job_ids), frames))
    for job in shown:
        if job.newer_save and job.end_time is None:
            warn(
                f"{job.name}: It renders as it was queued, though it has been saved since. "
                f"For the latest save: prioq update {job.id} --frames {frames}"
            )


def _make_elsewhere(job_ids: list[int], machine: str) -> None:
    """Prints the ids of the jobs that have something to make again."""
    if not machine.strip():  # as from an unset variable, which must not mean this computer
        raise BadInputError(f"Name a machine. The queue's own is called {OWN_COMPUTER}.")
    with Client() as client:
        jobs = client.send(MakeElsewhere(machine, job_ids))
    print_ids([job.id for job in jobs if job.stops and not job.problem])
    if not jobs:
        warn(f"No job has work from {machine}.")
    for job in jobs:
        work = ", ".join(map(str, job.stops))
        if job.problem:
            warn(f"Job {job.id}, {job.name}: {job.problem}")
        elif not work:
            warn(f"Job {job.id}, {job.name}: It has nothing from {machine}, and is kept off it.")
        elif job.state in ("cancelled", "failed"):
            warn(f"Job {job.id}, {job.name}: If it is retried, it makes this again: {work}.")
        else:
            warn(f"Job {job.id}, {job.name}: It makes this again: {work}.")
    if stuck := sum(bool(job.problem) for job in jobs):
        raise PrioQError(f"{counted(stuck, 'job')} could not be retried.")


@click.command("locate")
@_some_jobs
@click.argument("folder")
def locate_command(job_ids: tuple[int, ...], folder: str) -> None:
    """Say where the files that jobs miss are now, and print the id of every job that is mended."""
    with Client() as client:
        print_ids(client.send(protocol.Locate(list(job_ids), folder, os.getcwd())))


@click.command("remove")
@_any_jobs
@click.option("--where", metavar="QUERY", help="All that match, such as '$project == \"test\"'.")
@click.option(
    "--all",
    "finished",
    is_flag=True,
    help="Match finished jobs too; a query about $state or $end_time always does.",
)
def remove_command(job_ids: tuple[int, ...], where: str | None, finished: bool) -> None:
    """Take jobs off every list, and print their ids. The files they made stay."""
    if bool(job_ids) == (where is not None):
        raise BadInputError("Name the jobs either by id or with --where QUERY.")
    with Client() as client:
        chosen = list(job_ids)
        if where is not None:
            finished |= not checked_query(where, FIELDS).names.isdisjoint({"state", "end_time"})
            chosen = [job.id for job in client.send(protocol.ListJobs(finished, where))]
        client.send(protocol.Remove(chosen))
    print_ids(chosen)


@click.command("restore")
@_some_jobs
def restore_command(job_ids: tuple[int, ...]) -> None:
    """Undo `remove` or `cancel`."""
    _send(protocol.Restore(list(job_ids)))


@click.command("restart")
@_some_jobs
def restart_command(job_ids: tuple[int, ...]) -> None:
    """Stop a job's running task and run it again. Finished frames are kept."""
    _send(protocol.Restart(list(job_ids)))


@click.command("due")
@_some_jobs
@click.argument("time")
def due_command(job_ids: tuple[int, ...], time: str) -> None:
    """Set when jobs are due, such as 09:00, or "none"."""
    due = None if time.strip().lower() == "none" else parse_due(time, datetime.now())
    _send(protocol.SetDue(list(job_ids), due))
