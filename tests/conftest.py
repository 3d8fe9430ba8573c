import os

import pytest

from tests.support.real_queue import RealQueue


def pytest_configure(config):
    """Debian's Blender ships no bytecode, and spends a second of every start compiling."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(config.cache.mkdir("bytecode"))


@pytest.fixture
def queue(tmp_path, monkeypatch):
    """A real queue process in its own home, started on first use and killed afterwards."""
    monkeypatch.setenv("PRIOQ_HOME", str(tmp_path / "home"))
    # Or the tests would notify, and keep awake, the desktop of whoever runs them.
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    real = RealQueue(tmp_path / "home", tmp_path)
    # At a low priority, tasks would hardly move on a busy machine.
    real.home.mkdir(mode=0o700)
    (real.home / "settings.json").write_text('{"low_priority": false}')
    yield real
    real.client.close()
    real.kill_everything()
    log = real.home / "logs" / "service.log"
    assert "Traceback" not in (log.read_text(errors="replace") if log.exists() else "")
