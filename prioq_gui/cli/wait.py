"""`prioq wait`."""

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from prioq_gui.api import protocol
from prioq_gui.api.activity import describe_activity
from prioq_gui.api.views import JobView
from prioq_gui.cli.output import warn
from prioq_gui.client import Client

_PROBLEMS_LISTED = 20


@click.command("wait")
@click.argument("job_ids", type=int, nargs=-1, metavar="[ID]...")
def wait_command(job_ids: tuple[int, ...]) -> int:
    """Wait until these jobs, or all, end or are held. Exit 0 only if all are done."""
    with Client() as client:
        client.forget_fetch_errors()
        wanted = list(dict.fromkeys(job_ids)) or _all_wanted(client)
        jobs = _watch(client, wanted) if wanted else {}
    problems = [
        f"Job {job_id} was removed."
        if (job := jobs.get(job_id)) is None
        else f"Job {job_id} ({job.name}) "
        + (f"failed: {job.error}" if job.error else f"is {job.state}.")
        for job_id in wanted
        if job_id not in jobs or jobs[job_id].state != "done"
    ]
    problems += (f"Job {e.id} ({e.name}): {e.fetch_error}" for e in jobs.values() if e.fetch_error)
    for problem in problems[:_PROBLEMS_LISTED]:
        warn(problem)
    if len(problems) > _PROBLEMS_LISTED:
        warn(f"{len(problems) - _PROBLEMS_LISTED} more are not done. See: prioq list --all")
    return int(bool(problems))


def _all_wanted(client: Client) -> list[int]:
    jobs = client.send(protocol.ListJobs())
    if client.has_sent_files:
        status = client.send(protocol.GetStatus())
        jobs += client.send(protocol.ListJobs(finished=True))
        jobs = [job for job in jobs if job.end_time is None or job.comes_to(status)]
    return list(dict.fromkeys(job.id for job in jobs))


def _watch(client: Client, wanted: list[int]) -> dict[int, JobView]:
    """Show progress until none of these jobs is queued or running; return those not removed."""
    jobs: dict[int, JobView] = {}
    active: dict[int, JobView] = {}
    console = Console(stderr=True)
    columns = (
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        line = bar.add_task("", total=len(wanted))
        told_of_pause = False
        for update in client.updates(wanted):
            for job_id in update.removed:
                jobs.pop(job_id, None)
                active.pop(job_id, None)
            for job in update.jobs:
                jobs[job.id] = active[job.id] = job
                is_coming = client.awaits_results(job, update.status)
                if job.state not in ("queued", "running") and not is_coming:
                    del active[job.id]
            if update.more:
                continue
            if not active:
                break
            if update.status.paused and not told_of_pause:
                warn("The queue is paused. `prioq resume` lets it go on.")
            told_of_pause = update.status.paused
            if console.is_terminal:
                shown = min(active.values(), key=lambda job: job.state != "running")
                ended = len(wanted) - len(active)
                count = f" ({ended} of {len(wanted)} ended)" if len(wanted) > 1 else ""
                bar.update(
                    line,
                    completed=ended + sum(job.progress for job in active.values()),
                    description=f"{shown.name}: {describe_activity(shown, update.status)}{count}",
                )
    return jobs
