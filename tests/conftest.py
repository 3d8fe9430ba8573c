import os

import pytest

from tests.support.real_queue import RealQueue


def pytest_addoption(parser):
    parser.addoption(
        "--fail-on-skip",
        action="store_true",
        help="Fail any test that would be skipped, such as one that needs root. CI gives this.",
    )


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and item.config.option.fail_on_skip:
        _, _, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"--fail-on-skip forbids this. {reason}"
    return report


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
