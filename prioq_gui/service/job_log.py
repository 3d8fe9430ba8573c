"""What `service.log` says about jobs: each attempt's start and end, and each job's, with reasons.

A command line, and whatever a program printed, may hold a secret. So neither is quoted, and a line
names the attempt's own log instead.
"""

import re
from collections.abc import Iterator
from itertools import islice

from prioq_gui.common import limits
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.live_job import LiveJob, RunningAttempt
from prioq_gui.service import service_log

_MISSING_PROGRAM = re.compile(r'(?s)(The program )?".*"(?= was not found| is not a program)')
_ATTEMPT_ENDS = {
    "done": "is done",
    "failed": "failed",
    "declined": "could not run there",
    "interrupted": "was cut off from outside, and will run again",
    "yielded": "gave way, and will go on later",
    "cancelled": "was stopped",
}


def log_changes(changes: Changes) -> None:
    """Call once they are saved."""
    lines = _lines(changes)
    if entries := list(islice(lines, limits.LOG_LINES_PER_SAVE)):
        if left_out := sum(1 for _ in lines):
            entries.append(("INFO", f"{left_out:,} more lines about this change were left out"))
        service_log.write_all(entries)


def _lines(changes: Changes) -> Iterator[tuple[str, str]]:
    for run in changes.finished:
        attempt, live = run.attempt, run.live
        if attempt.outcome != "done" or live.progress.end != "done":  # or the job's end says it
            text = f"{_job(live)}: {_attempt(run)} {_ATTEMPT_ENDS[attempt.outcome or 'done']}"
            if attempt.error:
                yield "WARNING", f"{text}: {_without_quotes(attempt.error)}"
            else:
                yield "INFO", text
    for machine in changes.benched:
        yield "WARNING", f"Worker {machine} is benched, since it keeps failing"
    for live, change in changes.notes:
        yield "INFO", f"{_job(live)}: {change.who or 'someone'} {change.what}"
    for live in changes.outcomes:
        if live.state == "failed":
            yield "ERROR", f"{_job(live)} failed: {_why_it_failed(live)}"
        elif live.state in ("done", "cancelled"):
            yield "INFO", f"{_job(live)} is {live.state}"
    for run in changes.start:
        yield "INFO", f"{_job(run.live)}: {_attempt(run)} started"


def _job(live: LiveJob) -> str:
    job = live.job
    is_named_by_its_command = not job.plan.source.path and not (job.request and job.request.name)
    return f"Job {job.id}" if is_named_by_its_command else f"Job {job.id} ({job.name})"


def _attempt(run: RunningAttempt) -> str:
    frames = f", frames {run.task.frames[:60]}" if run.task.frames else ""
    machine = f" on {run.machine.name}" if run.machine.name else ""
    return f"{run.stop.name}{frames}{machine} [{run.tag}.log]"


def _why_it_failed(live: LiveJob) -> str:
    if live.error == live.blocked:  # which names the other job, perhaps by its command
        return f"It runs after job {', '.join(map(str, live.job.after))}, which did not finish."
    return _without_quotes(live.error or "")


def _without_quotes(reason: str) -> str:
    return _MISSING_PROGRAM.sub("Its program", reason.partition(" It said: ")[0])
