"""File dialogs that start no event loop of their own, and opening files in other programs."""

import asyncio
import os
import sys
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QMimeData, Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QWidget

from prioq_gui.common.errors import PrioQError
from prioq_gui.models.formatting import tr
from prioq_gui.models.rights import Rights

_LONGEST_PASTE = 1_000_000


def choose_files(parent: QWidget, start: str, take: Callable[[list[str]], None]) -> None:
    dialog = _dialog(parent, tr("Choose files"), start, QFileDialog.FileMode.ExistingFiles)
    dialog.filesSelected.connect(take)
    dialog.open()


def choose_file(parent: QWidget, start: str, take: Callable[[str], None]) -> None:
    dialog = _dialog(parent, tr("Choose a file"), start, QFileDialog.FileMode.ExistingFile)
    dialog.fileSelected.connect(lambda path: take(os.path.normpath(path)))
    dialog.open()


def choose_like(parent: QWidget, title: str, like: str, take: Callable[[str], None]) -> None:
    """One file of the same kind as this one, starting from it."""
    dialog = _dialog(parent, title, os.path.dirname(like), QFileDialog.FileMode.ExistingFile)
    dialog.setNameFilter(f"*{Path(like).suffix}")
    dialog.selectFile(os.path.basename(like))
    dialog.fileSelected.connect(lambda path: take(os.path.normpath(path)))
    dialog.open()


def choose_folder(
    parent: QWidget, start: str, take: Callable[[str], None], title: str = ""
) -> None:
    dialog = _dialog(parent, title or tr("Choose a folder"), start, QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    dialog.fileSelected.connect(take)
    dialog.open()


def choose_program(parent: QWidget, name: str, take: Callable[[str], None]) -> None:
    start = "/Applications" if sys.platform == "darwin" else os.environ.get("PROGRAMFILES", "")
    title = tr("Where is {}?").format(name)
    dialog = _dialog(parent, title, start, QFileDialog.FileMode.ExistingFile)
    dialog.fileSelected.connect(lambda path: take(os.path.normpath(path)))
    dialog.open()


def choose_new_file(parent: QWidget, title: str, name: str, take: Callable[[str], None]) -> None:
    dialog = _dialog(parent, title, "", QFileDialog.FileMode.AnyFile)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(name).suffix)
    dialog.selectFile(name)
    dialog.fileSelected.connect(take)
    dialog.open()


def _dialog(parent: QWidget, title: str, start: str, mode: QFileDialog.FileMode) -> QFileDialog:
    dialog = QFileDialog(parent, title, start if os.path.isabs(start) else str(Path.home()))
    dialog.setFileMode(mode)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return dialog


async def open_path(path: str) -> None:
    """Open a file or folder as the desktop would."""
    if not await asyncio.to_thread(os.path.exists, path):
        raise PrioQError(tr("{} is not there. It was moved, or is not made yet.").format(path))
    if not QDesktopServices.openUrl(QUrl.fromLocalFile(path)):
        raise PrioQError(tr("This computer has no program set to open {}.").format(path))


async def open_from_queue(rights: Rights, path: str) -> None:
    await open_path(await rights.on_this_computer(path))


def open_page(address: str) -> None:
    QDesktopServices.openUrl(QUrl(address))


def paths_in(data: QMimeData) -> list[str]:
    """Dropped or copied files, or text with a full path on each line."""
    if data.hasUrls():
        return [url.toLocalFile() for url in data.urls() if url.isLocalFile()]
    lines = (line.strip().strip("\"'") for line in data.text()[:_LONGEST_PASTE].splitlines())
    paths = (
        QUrl(line).toLocalFile() if line.startswith("file:") else os.path.expanduser(line)
        for line in lines
    )
    return [path for path in paths if os.path.isabs(path)]


async def open_folder_of(path: str) -> None:
    """Open the path if it is a folder, or else the folder that holds it."""
    is_folder = await asyncio.to_thread(os.path.isdir, path)
    await open_path(path if is_folder else os.path.dirname(path))
