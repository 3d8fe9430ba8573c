"""What alerts say."""

from prioq_gui.api.alerts import Event
from prioq_gui.api.views import JobView
from prioq_gui.common.near_time import near_time
from prioq_gui.common.wording import counted
from prioq_gui.service.alerts.formats import Message
from prioq_gui.store.alerts import Batch

NAME_CHARACTERS = 100
LINE_CHARACTERS = 400

TEST = Message("test", "This is a test from PrioQ. Its alerts will arrive here.", [])

_SEVERAL: dict[Event, str] = {
    "failed": "{} jobs failed.",
    "late": "{} jobs are late.",
    "done": "{} jobs are done.",
    "sent_back": "{} jobs were sent back.",
    "machine": "{} drives or machines are away.",
}


def message_of(batch: Batch) -> Message:
    event, jobs = batch.first[0].event, tuple(each.job for each in batch.first if each.job)
    if batch.size == 1:
        heading, *lines = batch.first[0].text.split("\n")
        return Message(event, heading, lines, jobs=jobs)
    heading, lines = _SEVERAL[event].format(f"{batch.size:,}"), [each.text for each in batch.first]
    return Message(event, heading, lines, batch.size - len(lines), jobs)


def one_line(text: str, most: int = LINE_CHARACTERS) -> str:
    """With no line break, so that a name cannot pass for an alert of its own."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text[: 4 * most]).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def failed(job: JobView) -> str:
    return _about(job, f"failed. {job.error}")


def done(job: JobView) -> str:
    warned = (
        f", with {counted(len(job.problems), 'warning')}. {job.problems[0]}"
        if job.problems
        else "."
    )
    return _about(job, f"is done{warned}")


def late(job: JobView) -> str:
    assert job.due is not None
    due = near_time(job.due)
    if job.end_time:
        return _about(
            job, f"was late. It was due at {due}, and ended at {near_time(job.end_time)}."
        )
    if job.ready_time:
        ready = near_time(job.ready_time)
        return _about(job, f"will be late. It is due at {due}, and should be ready at {ready}.")
    now = {"failed": "has failed", "held": "is held"}.get(job.state, "is not finished")
    return _about(job, f"is late. It was due at {due}, and {now}.")


def sent_back(job: JobView, who: str, frames: str, note: str) -> str:
    which = f", for frames {frames[:60]}" if frames else ""
    return _about(job, f"was sent back by {who}{which}. {note}")


def _about(job: JobView, what: str) -> str:
    return one_line(f"{one_line(job.name, NAME_CHARACTERS)} (job {job.id}) {what}")
