"""`prioq view`, `note`, `notes`, `approve`, `send-back` and `cut`."""

import os
import sys

import click

from prioq_gui.api import protocol
from prioq_gui.api import review_requests as requests
from prioq_gui.api.export import notes_csv
from prioq_gui.api.review import VIEW_FLAG
from prioq_gui.api.shots import is_viewable
from prioq_gui.cli.add import add_and_print
from prioq_gui.cli.output import say, warn
from prioq_gui.client import Client
from prioq_gui.client.blocking import caller_environment
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.versioned_names import file_versions
from prioq_gui.engine.durable import make_folder, write_durably

_one_job = click.argument("job_id", type=int, metavar="ID")
_some_jobs = click.argument("job_ids", type=int, nargs=-1, required=True, metavar="ID...")


@click.command("view")
@_some_jobs
@click.pass_context
def view_command(ctx: click.Context, job_ids: tuple[int, ...]) -> int:
    """Open the viewer on these jobs, in this order."""
    with Client() as client:
        for job_id in job_ids:
            if not is_viewable(client.send(protocol.Show(job_id, False, False))):
                raise BadInputError(f"Job {job_id} is a command, so it has no pictures.")
    return int(ctx.obj("window", [VIEW_FLAG, *map(str, job_ids)]))


@click.command("note")
@_one_job
@click.argument("text")
@click.option("--frame", type=int, metavar="N", help="Without it, the note is on the whole shot.")
def note_command(job_id: int, text: str, frame: int | None) -> None:
    """Write a note on a job. It follows the shot to its later versions."""
    with Client() as client:
        client.send(requests.AddNote(job_id, text, frame))


@click.command("notes")
@_some_jobs
def notes_command(job_ids: tuple[int, ...]) -> None:
    """Print the notes on these jobs as CSV: prioq notes 12 13 > notes.csv"""
    with Client() as client:
        jobs = [client.send(protocol.Show(job_id, False, False)) for job_id in job_ids]
    sys.stdout.buffer.write(notes_csv((job.name, job.notes) for job in jobs).encode("utf-8-sig"))


@click.command("approve")
@_some_jobs
def approve_command(job_ids: tuple[int, ...]) -> None:
    """Approve these jobs' frames. That lasts until any is rendered again."""
    with Client() as client:
        client.send(requests.Approve(list(job_ids)))


@click.command("send-back")
@_one_job
@click.option("--note", required=True, metavar="TEXT", help="What is to change.")
@click.option("--frames", default="", metavar="RANGE", help="Where. The note is on the first.")
def send_back_command(job_id: int, note: str, frames: str) -> None:
    """Send a job back to its artist. Nothing is rendered until they ask for it."""
    if not note.strip():
        raise BadInputError("Say in --note what is to change.")
    with Client() as client:
        client.send(requests.SendBack(job_id, note, frames))


@click.command("cut")
@_some_jobs
@click.option("--output", required=True, metavar="FILE", help="A movie, or an .otio timeline.")
def cut_command(job_ids: tuple[int, ...], output: str) -> None:
    """Put these jobs end to end. It prints the id of the movie's job, or the timeline's path."""
    path = os.path.abspath(os.path.expanduser(output))
    name, extension = os.path.splitext(os.path.basename(path))
    with Client() as client:
        if extension.lower() != ".otio":
            cut = requests.MakeCut(list(job_ids), path, os.urandom(16).hex())
            cut.environment = caller_environment()
            return add_and_print(client, cut)
        text = client.send(requests.GetTimeline(list(job_ids), name))
    free = next(each for each in file_versions(path) if not os.path.lexists(each))
    make_folder(os.path.dirname(free))
    write_durably(free, text.encode())
    if free != path:
        warn(f"{name}{extension} is there already, so this goes to {os.path.basename(free)}.")
    return say(free)
