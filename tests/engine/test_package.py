import subprocess
import sys

import pytest

from prioq_gui import engine


def test_every_export_exists():
    assert all(getattr(engine, name) for name in engine.__all__)
    with pytest.raises(AttributeError):
        engine.Nothing  # noqa: B018


def test_importing_priority_loads_no_queue():
    code = "import sys, prioq_gui.engine.priority; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in loaded if ".engine." in name] == ["prioq_gui.engine.priority"]
    assert not {"sortedcontainers", "filelock", "PySide6"} & set(loaded)
