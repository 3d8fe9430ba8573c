"""How a command inside a task finds the queue that runs it."""

import os
from typing import NamedTuple

import msgspec

from prioq_gui.api.reports import QUEUE_VARIABLE
from prioq_gui.home import Home


class TaskQueue(NamedTuple):
    home: Home
    is_relayed: bool  # the home holds only the endpoint of a worker's relay


def pointing_to(queue: TaskQueue, environment: dict[str, str]) -> dict[str, str]:
    """A task's environment, with the way to this queue in it."""
    way = environment.get("PRIOQ_HOME", ""), queue.is_relayed, *map(str, queue.home)
    return environment | {QUEUE_VARIABLE: msgspec.json.encode(way).decode()}


def task_queue() -> TaskQueue | None:
    """None outside a task, and in one that has chosen another queue by setting PRIOQ_HOME."""
    if not (way := os.environ.get(QUEUE_VARIABLE)):
        return None
    try:
        given, is_relayed, *folders = msgspec.json.decode(way, type=tuple[str, bool, str, str, str])
    except msgspec.DecodeError:
        return None
    is_unchanged = given == os.environ.get("PRIOQ_HOME", "")
    return TaskQueue(Home(*folders), is_relayed) if is_unchanged else None
