"""`prioq report`, for use inside a task."""

import contextlib
import math
import os

import click

from prioq_gui.api import reports
from prioq_gui.api.protocol import encode
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError
from prioq_gui.jobs.task_messages import Returned


@click.command("report")
@click.option("--progress", metavar="PERCENT", help="From 0 to 100.")
@click.option("--value", metavar="TEXT", help="What the job returns.")
def report_command(progress: str | None, value: str | None) -> None:
    """From inside a running job: report progress or a return value."""
    if progress is None and value is None:
        raise BadInputError("Give --progress PERCENT, --value TEXT or both.")
    if reports.SECRET_VARIABLE not in os.environ:
        raise BadInputError("`prioq report` works only inside a job that PrioQ is running.")
    if progress is not None:
        reports.send_report("progress", str(_percent(progress)))
    if value is not None:
        if len(value.encode(errors="replace")) > limits.VALUE_BYTES:
            raise BadInputError(f"A value may be at most {limits.VALUE_BYTES:,} bytes long.")
        # Write it to the task's file too, in case the datagram is lost or the queue is restarting.
        news = os.environ.get(reports.NEWS_VARIABLE, "")
        with contextlib.suppress(OSError), open(news, "ab") as file:
            file.write(encode(Returned(value)))
        reports.send_report("value", value)


def _percent(text: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(percent := float(text.removesuffix("%").replace(",", "."))):
            return percent
    raise BadInputError(f'Progress is a number from 0 to 100, not "{text}".')
