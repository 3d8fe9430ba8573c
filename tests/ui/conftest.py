import asyncio
import os
import subprocess
import traceback

import pytest
import qasync
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QWidget

from prioq_gui.home import Home
from prioq_gui.models.session import Session
from prioq_gui.ui.review.window import Viewer
from prioq_gui.ui.theme import Theme, enlarge_small_type
from prioq_gui.ui.window import Window
from tests.models.conftest import qapp_args
from tests.support.media import make_scene
from tests.ui.artist import Artist

__all__ = ["qapp_args"]


def pytest_itemcollected(item):
    """Any other Qt warning fails a test. These are about the offscreen platform alone."""
    item.add_marker(pytest.mark.qt_log_ignore("^This plugin does not support", extend=True))


@pytest.fixture(scope="session")
def theme(qapp):
    enlarge_small_type()
    return Theme(qapp, "dark")


@pytest.fixture(scope="session")
def qt_loop(qapp):
    """Driven by Qt's events, so it runs whenever a test waits."""
    made = qasync.QEventLoop(qapp, already_running=True)
    asyncio._set_running_loop(None)
    yield made
    made.stop()
    made.close()  # which ends its threads; Qt aborts on exit while one runs


@pytest.fixture
def loop(qt_loop):
    asyncio._set_running_loop(qt_loop)
    yield qt_loop
    asyncio._set_running_loop(None)


@pytest.fixture
def open_window(qapp, qtbot, queue, theme, loop):
    """Opens windows on the test's real queue, inside this process."""
    windows = []

    def open_one(connected=True, home=queue.home):
        window = Window(Session(Home.inside(home)), theme)
        windows.append(window)
        window.resize(1280, 720)
        window.show()
        window.activateWindow()
        artist = Artist(window, qtbot)
        if connected:
            window.session.connection.open()
            artist.until(lambda: window.session.queue_copy.loaded)
        artist.until(window.isActiveWindow)
        return artist

    yield open_one
    for window in windows:
        window.hide()
        if window.launcher.viewer is not None:
            window.launcher.viewer.viewing.close()
            window.launcher.viewer.hide()
        Artist(window, qtbot).until(loop.create_task(window.session.connection.close()).done)
        # Together, as the window's timers use the viewer for as long as they run.
        for widget in filter(None, [window, window.launcher.viewer]):
            widget.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)


class StrayWindows(QObject):
    """A widget shown before it has a parent flashes up as a window, and takes the keyboard."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def eventFilter(self, watched, event):
        shown = event.type() == QEvent.Type.Show and isinstance(watched, QWidget)
        is_stray = type(watched) not in (Window, Viewer)
        if shown and watched.windowType() == Qt.WindowType.Window and is_stray:
            self.seen.append("".join(traceback.format_stack(limit=5)))
        return False


@pytest.fixture
def artist(qapp, open_window, caplog):
    strays = StrayWindows()
    qapp.installEventFilter(strays)
    yield open_window()
    qapp.removeEventFilter(strays)
    assert not strays.seen, strays.seen[0]
    assert not caplog.get_records("call")


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """The bytes of a three-frame scene with a second camera."""
    second = (
        "other = scene.camera.copy(); other.name = 'Side'; scene.collection.objects.link(other)"
    )
    return make_scene(tmp_path_factory.mktemp("scene") / "shot.blend", changes=second).read_bytes()


@pytest.fixture
def screen(monkeypatch):
    """A real X server of the test's own, for windows in other processes."""
    heard, told = os.pipe()
    options = [
        "-displayfd",
        str(told),
        "-screen",
        "0",
        "1600x900x24",
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    with subprocess.Popen(["Xvfb", *options], pass_fds=[told], stderr=subprocess.DEVNULL) as server:
        os.close(told)
        with open(heard) as pipe:
            monkeypatch.setenv("DISPLAY", f":{int(pipe.readline())}")
        monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
        yield
        server.terminate()
