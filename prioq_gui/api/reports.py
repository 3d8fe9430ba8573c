"""The one-line UDP reports of a task: `prioq1 SECRET VERB [TEXT]`."""

import contextlib
import math
import os
import socket
from typing import Literal, NamedTuple

from prioq_gui.common import limits

UMASK_VARIABLE = "PRIOQ_UMASK"  # in a stored environment: the umask of whoever added the job
ADDRESS_VARIABLE = "PRIOQ_REPORT_ADDRESS"
SECRET_VARIABLE = "PRIOQ_REPORT_SECRET"
NEWS_VARIABLE = "PRIOQ_NEWS_FILE"
QUEUE_VARIABLE = "PRIOQ_TASK_QUEUE"
FIELD_PREFIX = "PRIOQ_FIELD_"


class Report(NamedTuple):
    secret: str
    percent: float | None = None
    value: str | None = None


def field_variable(key: str) -> str:
    """The name under which a task finds one of its job's fields."""
    import unicodedata  # most commands have no use for it

    signs = unicodedata.normalize("NFKD", key.strip().upper())
    plain = (each for each in signs if not unicodedata.combining(each))  # which a shell refuses
    return FIELD_PREFIX + "".join(each if each.isalnum() else "_" for each in plain)


def parse_report(datagram: bytes) -> Report | None:
    """Read a datagram; None if it is junk. With no percent or value, it announces news."""
    if len(datagram) > limits.DATAGRAM_BYTES:
        return None
    try:
        match datagram.decode().removesuffix("\n").removesuffix("\r").split(" ", 3):
            case ["prioq1", secret, "progress", number] if math.isfinite(float(number)):
                return Report(secret, percent=min(max(float(number), 0.0), 100.0))
            case ["prioq1", secret, "value", text]:
                return Report(secret, value=text)
            case ["prioq1", secret, "news"]:
                return Report(secret)
    except ValueError:
        pass
    return None


def send_report(verb: Literal["progress", "value", "news"], *text: str) -> None:
    """Report from inside a task. Outside one, or with nobody listening, nothing happens."""
    host, _, port = os.environ.get(ADDRESS_VARIABLE, "").rpartition(":")
    if not host:
        return
    line = " ".join(["prioq1", os.environ.get(SECRET_VARIABLE, ""), verb, *text]) + "\n"
    with contextlib.suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.sendto(line.encode(errors="replace"), (host, int(port)))
