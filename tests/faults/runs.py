"""What the fault runs share."""

import contextlib
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.support.real_queue import RealQueue


class BrokenPromiseError(Exception):
    pass


def require(holds, fault):
    if not holds:
        raise BrokenPromiseError(fault)


@contextlib.contextmanager
def run_alone():
    """Outside pytest: a queue, and figures to print. The folder stays if the run fails."""
    folder, figures, began = Path(tempfile.mkdtemp(prefix="prioq-")), Counter(), time.monotonic()
    os.environ["PRIOQ_HOME"] = str(folder / "home")
    os.environ["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={folder}/no-bus"
    print(f"Working in {folder}", flush=True)
    queue = RealQueue(folder / "home", folder)
    try:
        yield queue, figures
    except BrokenPromiseError as fault:
        sys.exit(f"FAILED: {fault}")
    finally:
        queue.kill_everything()
        for what, count in sorted(figures.items()):
            print(f"{count:7,} {what}")
    print(f"Every promise was kept. It took {time.monotonic() - began:.0f} s.")
    shutil.rmtree(folder)
