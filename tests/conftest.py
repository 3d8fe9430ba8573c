import contextlib
import json
import os

import pytest

from tests.support.blender_series import series_on_path
from tests.support.drives import Drive, Share
from tests.support.real_queue import RealQueue


def pytest_addoption(parser):
    parser.addoption(
        "--quick",
        action="store_true",
        help="Leave out tests marked slow, and those with a real queue unless marked smoke.",
    )
    parser.addoption(
        "--fail-on-skip",
        action="store_true",
        help="Fail any test that would be skipped, such as one that needs root. CI gives this.",
    )


def pytest_collection_modifyitems(config, items):
    for is_wanted in [*[is_quick] * config.option.quick, suits_this_blender]:
        config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
        items[:] = filter(is_wanted, items)


def suits_this_blender(test):
    since = test.get_closest_marker("blender_since")
    return since is None or series_on_path() >= since.args


def is_quick(test):
    """Whether --quick runs it. Tests of a real queue process take nearly all of the time."""
    if test.get_closest_marker("smoke"):
        return True
    return "queue_home" not in test.fixturenames and not test.get_closest_marker("slow")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    """Turns a skip into a failure under --fail-on-skip."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and item.config.option.fail_on_skip:
        _, _, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"--fail-on-skip forbids this. {reason}"
    return report


def pytest_configure(config):
    """Caches bytecode, without which Debian's Blender spends a second of every start compiling."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(config.cache.mkdir("bytecode"))


@pytest.fixture
def queue_home(tmp_path, monkeypatch):
    """The folder of a real queue process. Whatever test uses it, --quick leaves out."""
    home = tmp_path / "home"
    monkeypatch.setenv("PRIOQ_HOME", str(home))
    # No session bus, or the tests would notify, and keep awake, the desktop of whoever runs them.
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    home.mkdir(mode=0o700)
    # Normal priority, since at a low one tasks would hardly move on a busy machine.
    # No previews and no flags, which would slow every render down.
    off = dict.fromkeys(("low_priority", "previews", "flag_frames"), False)
    (home / "settings.json").write_text(json.dumps(off | {"missing_seconds": 1}))
    return home


@pytest.fixture
def queue(queue_home, tmp_path):
    """A real queue process in its own home, started on first use and killed afterwards."""
    real = RealQueue(queue_home, tmp_path)
    yield real
    real.client.close()
    real.kill_everything()
    log = real.home / "logs" / "service.log"
    assert "Traceback" not in (log.read_text(errors="replace") if log.exists() else "")


@pytest.fixture
def channel(tmp_path, monkeypatch):
    """Where PrioQ's downloads come from, for this test."""
    from tests.support.channel import Channel  # rattler is slow to import

    with contextlib.closing(Channel(tmp_path / "channel")) as served:
        monkeypatch.setenv("PRIOQ_CONDA_MIRROR", served.address)
        yield served


@pytest.fixture
def drive(tmp_path):
    with contextlib.closing(Drive(tmp_path / "drive")) as mounted:
        yield mounted


@pytest.fixture
def share(queue, tmp_path):
    """It is closed before the queue, whose processes may be caught on it."""
    with contextlib.closing(Share(tmp_path / "nas")) as mounted:
        queue.set("stall_seconds", 2)
        yield mounted
