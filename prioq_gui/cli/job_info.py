"""`prioq list`, `show`, `log` and `export`."""

import shlex
import sys
import time
from datetime import datetime

import click

from prioq_gui.api import protocol
from prioq_gui.api.activity import describe_activity
from prioq_gui.api.farm import machine_titles
from prioq_gui.api.review import FLAG_WORDS, Note
from prioq_gui.api.views import JobDetail, JobView, StopDetail, TaskView
from prioq_gui.cli.output import duration, print_json, print_table, say, short_time
from prioq_gui.client import Client
from prioq_gui.common.wording import counted

_FOLLOW_SECONDS = 0.2
_TASKS_SHOWN = 40
_MARKS = {"done": "[x]", "running": "[>]", "failed": "[!]", "cancelled": "[-]"}

json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")


@click.command("list")
@click.option("--all", "finished", is_flag=True, help="Add the finished jobs.")
@click.option("--where", metavar="QUERY", help="Only those that match, such as '$priority > 5'.")
@json_flag
def list_command(finished: bool, where: str | None, as_json: bool) -> None:
    """List unfinished jobs in the order they will run."""
    with Client() as client:
        jobs = client.send(protocol.ListJobs(finished, where))
        queue = client.send(protocol.GetStatus())
    for notice in queue.notices:
        click.echo(notice.text, err=True)
    if as_json:
        print_json(jobs)
    elif not jobs:
        empty = "No jobs." if where is None else "No jobs match."
        say(empty if finished else f"{empty} `--all` lists finished jobs too.")
    else:
        rows = [
            (
                str(job.id),
                str(job.priority),
                job.state,
                f"{job.progress:.0%}",
                _ready(job),
                job.name,
                job.error or describe_activity(job, queue),
            )
            for job in jobs
        ]
        print_table([("ID", "PRIORITY", "STATE", "DONE", "READY", "NAME", "NOW"), *rows])


def _ready(job: JobView) -> str:
    """When the job ended or should end, such as "14:05 to 14:30 (a guess)"."""
    span = job.ready_range(datetime.now().astimezone())
    time = " to ".join(map(short_time, span or [job.end_time or job.ready_time]))
    notes = []
    if job.ready_basis == "guess":
        notes.append("a guess")
    if job.late:
        notes.append(f"{duration(job.lateness)} late")
    return f"{time} ({', '.join(notes)})" if notes else time


@click.command("show")
@click.argument("job_id", type=int, metavar="ID")
@json_flag
def show_command(job_id: int, as_json: bool) -> None:
    """Show one job, with its stops and tasks."""
    with Client() as client:
        job = client.send(protocol.Show(job_id, outputs=as_json))
        if as_json:
            return print_json(job)
        queue = client.send(protocol.GetStatus())
    say(f"Job {job.id}: {job.name}")
    facts = [
        ("State", f"{job.state}, {job.progress:.0%}"),
        ("Now", "" if job.error or job.end_time else describe_activity(job, queue)),
        ("Problem", job.error or ""),
        *(("Warning", warning) for warning in job.problems),
        *(("Remark", remark) for remark in job.remarks),
        ("Priority", str(job.priority)),
        ("What", shlex.join(job.command) or f"{job.summary}, {job.file}"),
        ("Locked", ", ".join(f"{lock} by {who}" for lock, who in job.locks.items())),
        ("Kept off", machine_titles(job.kept_off)),
        ("Project", job.project),
        *(("Field", f"{key}={value}") for key, value in job.fields.items()),
        ("Added", f"{short_time(job.add_time)} by {job.owner}"),
        ("Due", short_time(job.due)),
        ("Ended" if job.end_time else "Ready", _ready(job)),
        ("Value", job.value or ""),
        ("Recovered", job.recovered),
        ("Preview", job.preview and f"{counted(job.preview_frames, 'frame')}, {job.preview}"),
        ("Reused", _reused(job)),
        ("Earlier frames", job.earlier_frames),
        ("Newer version", job.newer_version and _to_update(job)),
        ("Newer save", f"To render that one: prioq update {job.id}" if job.newer_save else ""),
        ("Review", _review(job)),
        *(("Flagged", f"{frames}: {FLAG_WORDS[kind]}") for kind, frames in job.flags.items()),
        *(("Note", _note(note)) for note in job.notes),
        *(("Changed", f"{short_time(c.time)} {c.who} {c.what}") for c in job.changes),
    ]
    print_table([fact for fact in facts if fact[1]], "  ")
    _print_route(job)
    return None


def _review(job: JobDetail) -> str:
    if job.review == "approved":
        return f"Approved by {job.reviewed_by}"
    frames = job.frames_sent_back and f", frames {job.frames_sent_back}"
    return f"Sent back by {job.reviewed_by}{frames}" if job.review else ""


def _note(note: Note) -> str:
    where = note.file + ("" if note.frame is None else f", frame {note.frame}")
    drawing = " (with a drawing)" * note.drawn
    return f"{short_time(note.time)} {note.who} on {where}: {note.text}{drawing}"


def _reused(job: JobDetail) -> str:
    if not job.frames_reused:
        return ""
    return f"{counted(job.frames_reused, 'frame')}, which saved {duration(job.seconds_saved)}"


def _to_update(job: JobDetail) -> str:
    return f"To render what changed: prioq update {job.id} --file {shlex.quote(job.newer_version)}"


def _print_route(job: JobDetail) -> None:
    say()
    say(f"Route {job.route}".strip())
    for index, (stop, detail) in enumerate(zip(job.stops, job.stop_details, strict=True)):
        mark = _MARKS.get(stop.state, "[ ]")
        say(f"  {mark} {stop.name}: {stop.state}  {_output_of(detail)}".rstrip())
        if index and stop.after not in (None, [index - 1]):
            names = [job.stops[at].name for at in stop.after or ()]
            say(f"        from {', '.join(names) or 'the source'}")
        tasks = [task for task in job.tasks if task.stop == index]
        if len(tasks) > _TASKS_SHOWN:
            say(f"        ({len(tasks) - _TASKS_SHOWN} earlier tasks)")
        print_table([_task_row(task) for task in tasks[-_TASKS_SHOWN:]], " " * 8)


def _output_of(stop: StopDetail) -> str:
    """One file may have been given another name than the planned one."""
    is_one_file = stop.made == len(stop.files) == 1 and not stop.frames
    return stop.files[0] if is_one_file and stop.output else stop.output


def _task_row(task: TaskView) -> tuple[str, ...]:
    count = len(task.attempts)
    seconds = sum((a.end_time - a.start_time).total_seconds() for a in task.attempts if a.end_time)
    errors = [attempt.error for attempt in task.attempts if attempt.error]
    return (
        task.name,
        task.state,
        counted(count, "attempt"),
        f"{seconds:.1f} s" if seconds else "",
        ", ".join(
            dict.fromkeys(a.machine for a in task.attempts if a.machine and a.outcome != "declined")
        ),
        errors[-1] if errors else "",
    )


@click.command("export")
@click.option("--where", metavar="QUERY", help="Only those that match.")
def export_command(where: str | None) -> None:
    """Print the finished jobs as CSV: prioq export > history.csv"""
    with Client() as client:
        sys.stdout.buffer.write(client.send(protocol.ExportHistory(where)).encode("utf-8-sig"))


@click.command("log")
@click.argument("job_id", type=int, metavar="ID")
@click.option("--follow", "-f", is_flag=True, help="Keep printing until the job ends or is held.")
def log_command(job_id: int, follow: bool) -> None:
    """Print what a job's programs printed."""
    printed: dict[tuple[int, int], int] = {}
    complete: set[tuple[int, int]] = set()
    heading_for = None
    with Client() as client:
        while True:
            job = client.send(protocol.Show(job_id, outputs=False, forecast=False))
            attempts = [(attempt, task) for task in job.tasks for attempt in task.attempts]
            for attempt, task in sorted(attempts, key=lambda pair: pair[0].start_time):
                key = (task.number, attempt.number)
                while key not in complete:
                    part = client.send(protocol.ReadLog(job_id, *key, printed.get(key, 0)))
                    if not part.text:
                        break
                    if heading_for != key and (len(attempts) > 1 or not job.command):
                        say(f"--- {task.name}, attempt {attempt.number} ---")
                    heading_for, printed[key] = key, part.end
                    sys.stdout.write(part.text)
                if attempt.end_time:
                    complete.add(key)
            sys.stdout.flush()
            if not follow or job.state not in ("queued", "running"):
                return
            time.sleep(_FOLLOW_SECONDS)
