"""`prioq add` is called in loops and from Blender, and importing is most of its time."""

import sys

import pytest

from tests.support.real_queue import write

SLOW_TO_IMPORT = {
    *("PySide6", "OpenImageIO", "numpy", "distributed", "cryptography", "rich", "psutil"),
    *("filelock", "platformdirs", "packaging", "sortedcontainers"),
    *("asyncio", "csv", "dataclasses", "difflib", "hashlib", "json", "logging", "pathlib"),
    *("shutil", "sqlite3", "ssl", "subprocess", "tempfile", "tomllib"),
    *("prioq_gui.api.protocol", "prioq_gui.api.views", "prioq_gui.api.farm"),
    *("prioq_gui.jobs", "prioq_gui.recipes", "prioq_gui.service", "prioq_gui.store"),
}

# An editable install's import hook has loaded some of them already, so this forgets those first.
# `prioq add` ends with os._exit, which is the last chance to look.
WATCHED = """
import os, sys
for name in sys.argv.pop(1).split():
    sys.modules.pop(name, None)
import click, msgspec
theirs, leave = set(sys.modules), os._exit
os._exit = lambda status: (print(*set(sys.modules) - theirs, flush=True), leave(status))
from prioq_gui.__main__ import main
os._exit(main())
"""


def imported_by(queue, *arguments):
    """The modules that the command imports, beyond those that click and msgspec bring."""
    program = [sys.executable, "-c", WATCHED, " ".join(SLOW_TO_IMPORT)]
    job, *modules = queue.cli(*arguments, program=program).stdout.split()
    assert queue.show(int(job)).state == "held"
    assert "prioq_gui.cli.add" in modules
    return set(modules)


@pytest.mark.parametrize("job", [["--", "true"], ["notes.note"]], ids=["command", "file"])
@pytest.mark.smoke
def test_adding_to_a_running_queue_imports_nothing_slow(queue, job):
    queue.recipe("note", "true")
    write(queue.folder / "notes.note")
    queue.status()
    assert imported_by(queue, "add", "--hold", *job) & SLOW_TO_IMPORT == set()
