"""Starts the window."""

import asyncio
import gc
import logging
import os
import signal
import sys
from types import TracebackType

import qasync
from PySide6.QtCore import QEvent, Qt, QTimer, QtMsgType, Signal, qInstallMessageHandler, qVersion
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication, QMessageBox

from prioq_gui import bundle
from prioq_gui.common.errors import PrioQError
from prioq_gui.home import Home
from prioq_gui.launch import has_screen
from prioq_gui.models.formatting import tr
from prioq_gui.models.session import Session
from prioq_gui.ui.single_instance import SingleInstance
from prioq_gui.ui.theme import Theme, enlarge_small_type, icon
from prioq_gui.ui.window import Window

_NO_SCREEN = "PrioQ cannot open its window: there is no screen. For the commands, see: prioq --help"
_MOST_JOBS_FOR_A_COLLECTION = 2000
_MILLISECONDS_BETWEEN_COLLECTIONS = 600_000

_log = logging.getLogger(__name__)


class _Application(QApplication):
    file_opened = Signal(object)  # macOS sends "Open with" as an event, not as an argument
    dock_clicked = Signal()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            self.file_opened.emit([event.file()])
        elif event.type() == QEvent.Type.ApplicationActivate and sys.platform == "darwin":
            self.dock_clicked.emit()
        return super().event(event)


def main(arguments: list[str]) -> int:
    if not has_screen():
        print(_NO_SCREEN, file=sys.stderr)
        return 1
    application = _create_application()
    if arguments == ["--check"]:
        print(f"Qt {qVersion()} on {application.platformName()}")
        return 0
    home = Home.find()
    try:
        home.create()
        single_instance = SingleInstance(home)
        if not single_instance.claim_or_hand_over(arguments):
            return 0
        logging.basicConfig(filename=home.logs / "window.log", format="%(asctime)s %(message)s")
    except OSError as error:
        return _refuse(tr("PrioQ cannot use {}: {}.").format(home.data, error.strerror or error))
    except PrioQError as error:
        return _refuse(str(error))
    with qasync.QEventLoop(application) as loop:
        asyncio.set_event_loop(loop)
        session = Session(home)
        window = Window(session, Theme(application, session.preferences.get("theme", "system")))
        _connect_signals(application, window, single_instance)
        _limit_garbage_collection(window)
        loop.call_soon(_open, window, arguments)
        loop.run_forever()
        window.hide()
        if (viewer := window.launcher.open_viewer) is not None:
            viewer.viewing.close()
        single_instance.close()
        session.preferences.save()
        loop.run_until_complete(session.connection.close())
    return 0


def _refuse(reason: str) -> int:
    print(reason, file=sys.stderr)
    if bundle.IS_BUNDLE and not sys.stderr.isatty():  # started from a menu, so stderr is unseen
        box = QMessageBox(QMessageBox.Icon.Critical, "PrioQ", reason)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.exec()
    return 1


def _create_application() -> _Application:
    said: list[str] = []

    def listen(kind: QtMsgType, _context: object, message: str) -> None:
        said.append(message.strip().splitlines()[0] if message.strip() else "")
        if kind == QtMsgType.QtFatalMsg:  # Qt would now abort, with a core dump
            print(f"PrioQ cannot open its window: {said[0]}", file=sys.stderr, flush=True)
            os._exit(1)

    qInstallMessageHandler(listen)
    if bundle.IS_BUNDLE:
        # Load QtSvg now, so that the icon plugin finds it without our folder being on PATH.
        from PySide6 import QtSvg  # noqa: F401

        # The user's QT_PLUGIN_PATH is for their programs, and holds plugins of another Qt.
        QApplication.setLibraryPaths([bundle.qt_plugins()])
    # macOS sends each argument as a file to open too, and Qt drops only those that it was given.
    application = _Application(sys.argv if sys.platform == "darwin" else ["PrioQ"])
    qInstallMessageHandler(None)
    application.setApplicationName("PrioQ")
    application.setDesktopFileName("prioq")
    application.setWindowIcon(icon("prioq"))
    application.setQuitOnLastWindowClosed(False)
    enlarge_small_type()
    return application


def _connect_signals(
    application: _Application, window: Window, single_instance: SingleInstance
) -> None:
    def take(paths: list[str]) -> None:
        window.session.connection.start_queue()
        window.come_forward()
        window.take_arguments(paths)

    def report(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        _log.error("The window failed", exc_info=error)
        logs = window.session.connection.home.logs
        window.toast.show_error(tr("PrioQ itself failed at that. See {}.").format(logs))

    sys.excepthook = report
    single_instance.open_requested.connect(take)
    single_instance.may_exit = lambda: not window.has_unsaved_work
    single_instance.replaced.connect(lambda: application.exit(0))
    newer = tr("A newer PrioQ is installed. Finish here, then open PrioQ again.")
    single_instance.outdated.connect(lambda: window.toast.show_message(newer))
    application.dock_clicked.connect(lambda: None if window.isVisible() else window.come_forward())
    application.file_opened.connect(take)
    window.exit_wanted.connect(lambda: application.exit(0))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: application.exit(0))
    signal_timer = QTimer(window, interval=500)  # wakes Python so that it handles signals
    signal_timer.timeout.connect(lambda: None)
    signal_timer.start()


def _limit_garbage_collection(window: Window) -> None:
    """Run full garbage collections only on a timer, and only while there are few jobs.

    A full collection visits every job, and would freeze the window on a long list.
    """
    gc.freeze()
    gc.set_threshold(2000, 5, 2**30)
    jobs = window.session.queue_copy.jobs
    collection_timer = QTimer(window, interval=_MILLISECONDS_BETWEEN_COLLECTIONS)
    collection_timer.timeout.connect(
        lambda: len(jobs) > _MOST_JOBS_FOR_A_COLLECTION or gc.collect()
    )
    collection_timer.start()


def _open(window: Window, paths: list[str]) -> None:
    window.show()
    has_tray = window.tray.isSystemTrayAvailable()
    window.tray.setVisible(has_tray)
    window.session.connection.open(notifies=has_tray and window.tray.supportsMessages())
    window.jobs.first_run.open_unless_dismissed()
    window.take_arguments(paths)
