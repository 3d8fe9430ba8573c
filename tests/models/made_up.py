"""Views and updates as the queue would send them, for tests that need thousands or odd ones."""

from datetime import UTC, datetime

from prioq_gui.api.protocol import Update
from prioq_gui.api.views import JobView, QueueStatus, StopView

NOON = datetime(2030, 1, 31, 12, tzinfo=UTC)
STATUS = QueueStatus(pid=1, version="", paused=False, slots=4, busy=0, jobs=0, lanes=[], notices=[])


def job(job_id, **fields):
    usual = {
        **dict.fromkeys(("owner", "project", "file", "route", "folder"), ""),
        **dict.fromkeys(("ready_time", "value", "error", "due", "end_time")),
        "id": job_id,
        "name": f"shot {job_id}",
        "priority": 5,
        "add_time": NOON,
        "state": "queued",
        "progress": 0.0,
        "stops": [StopView(name="Command", state="queued", progress=0)],
        "warnings": [],
        "held": False,
        "kind": "command",
        "summary": "Command",
        "activity": "Waiting",
        "lanes": [],
        "place": (job_id,),
        "pictures": 0,
    }
    return JobView(**usual | fields)


def update(*jobs, removed=(), number=2, more=False):
    return Update(number, list(jobs), list(removed), STATUS, more)


def ids_in(table):
    return [job.id for job in table.jobs(0, table.rowCount() - 1)] if table.rowCount() else []
