"""What the benchmarks share: a real queue with the default settings, in a temporary folder."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from prioq_gui.client import JobRequest
from tests.support.real_queue import RealQueue


@contextlib.contextmanager
def fresh_queue():
    with tempfile.TemporaryDirectory(prefix="prioq-bench-") as folder:
        queue = RealQueue(Path(folder, "home"), Path(folder))
        os.environ["PRIOQ_HOME"] = str(queue.home)
        queue.set("notify", False)
        try:
            yield queue
        finally:
            queue.client.close()
            queue.kill_everything()


def installed_prioq():
    """The `prioq` command beside this Python, as users run it."""
    return [str(Path(sys.executable).with_name("prioq"))]


def timed(work, *arguments, **options):
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


def run(*command, **options):
    return subprocess.run([*map(str, command)], check=True, stdout=subprocess.DEVNULL, **options)


def add_waiting(queue, count, **fields):
    """Commands that would sleep for long, in batches as large as a person's list."""
    for first in range(0, count, 10_000):
        numbers = range(first, min(first + 10_000, count))
        queue.client.add(
            *(JobRequest(command=["sleep", "1000"], name=f"shot {n}", **fields) for n in numbers)
        )


def megabytes(pid):
    return psutil.Process(pid).memory_info().rss / 2**20


def cpu_seconds(pid):
    return sum(psutil.Process(pid).cpu_times()[:2])


def wait_until_spread(queue):
    """Until every job of a batch has its own file, which happens in the background."""
    while any((queue.home / "queue").glob("*.qb")):
        time.sleep(1)
