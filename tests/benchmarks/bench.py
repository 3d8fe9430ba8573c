"""What the benchmarks share: a real queue with the default settings, in a temporary folder."""

import contextlib
import os
import tempfile
from pathlib import Path

from tests.real_queue import RealQueue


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
