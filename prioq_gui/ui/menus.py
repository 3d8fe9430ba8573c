"""The menu bar, and the actions that are about the whole queue."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu

from prioq_gui.api.routes import Sample
from prioq_gui.models.attention import QUERIES
from prioq_gui.models.formatting import tr
from prioq_gui.models.session import Session
from prioq_gui.ui.alerts.sheet import AlertsSheet
from prioq_gui.ui.phone.sheet import PhoneSheet
from prioq_gui.ui.settings import addon
from prioq_gui.ui.settings.about_sheet import AboutSheet, copy_diagnostics
from prioq_gui.ui.settings.hours_sheet import HoursSheet
from prioq_gui.ui.settings.lanes_sheet import LanesSheet
from prioq_gui.ui.settings.sheet import SettingsSheet
from prioq_gui.ui.sharing.connect_sheet import ConnectSheet
from prioq_gui.ui.sharing.share_sheet import ShareSheet
from prioq_gui.ui.studio.shares_sheet import SharesSheet
from prioq_gui.ui.studio.usage_sheet import UsageSheet
from prioq_gui.ui.submit.preset_editor import PresetEditor
from prioq_gui.ui.submit.route_editor import RouteEditor
from prioq_gui.ui.view_menu import ViewMenu
from prioq_gui.ui.widgets import file_dialogs
from prioq_gui.ui.widgets.basic import literal
from prioq_gui.ui.widgets.sheet import Sheet

if TYPE_CHECKING:
    from prioq_gui.ui.window import Window

Keys = QKeySequence.StandardKey

QUEUE_TAB, FINISHED_TAB, WATCH_TAB, MACHINES_TAB = range(4)


def page_names() -> tuple[str, ...]:
    return tr("Queue"), tr("Finished"), tr("Watch folders"), tr("Machines")


class Menus(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window, self._session = window, window.session
        self._disabled_by_sheets: list[QAction] = []
        self._host_only: list[QAction] = []
        bar = window.menuBar()
        self._fill_file(bar.addMenu(tr("&File")))
        self._fill_edit(bar.addMenu(tr("&Edit")))
        window.job_actions.fill(bar.addMenu(tr("&Job")))
        self._fill_queue(bar.addMenu(tr("&Queue")))
        self._fill_view(bar.addMenu(tr("&View")))
        self._fill_help(bar.addMenu(tr("&Help")))
        self._session.actions.history_changed.connect(self.update_actions)
        self._session.queue_copy.status_changed.connect(self.update_actions)
        window.sheet_stack.covered_changed.connect(self.update_actions)
        self.update_actions()

    def _fill_file(self, menu: QMenu) -> None:
        window = self._window
        self._add(menu, tr("Add files…"), Keys.Open, window.choose_files)
        self._add(menu, tr("Add a folder…"), "", window.choose_folder)
        self._for_host(menu, tr("Try a sample"), "", window.jobs.add_samples)
        self._for_host(menu, tr("Watch a folder…"), "", self._watch)
        menu.addSeparator()
        self._add(menu, tr("Export the history as CSV…"), "", self._choose_export)
        menu.addSeparator()
        menu.addAction(tr("Close the window"), QKeySequence("Ctrl+W"), window.close)
        self.quit = menu.addAction(tr("Quit"), QKeySequence("Ctrl+Q"), window.quit)
        self.quit.setMenuRole(QAction.MenuRole.QuitRole)

    def _fill_edit(self, menu: QMenu) -> None:
        actions = self._session.actions
        self.undo = self._add(menu, tr("Undo"), Keys.Undo, actions.undo)
        self.redo = self._add(menu, tr("Redo"), Keys.Redo, actions.redo)
        menu.addSeparator()
        self.paste = menu.addAction(tr("Paste files"), QKeySequence(Keys.Paste), self._paste)
        self._add(menu, tr("Filter"), Keys.Find, self._window.focus_filter)
        menu.addSeparator()
        self.settings = self._for_host(menu, tr("Settings…"), "Ctrl+,", self._open_settings)
        self.settings.setMenuRole(QAction.MenuRole.PreferencesRole)

    def _fill_queue(self, menu: QMenu) -> None:
        self.pause = self._add(menu, tr("Pause queue"), "Ctrl+Shift+P", self._toggle_pause)
        self.sort = self._add(
            menu, tr("Make the fewest jobs late…"), "", self._window.job_actions.ask_to_sort
        )
        self.shares = self._add(menu, tr("Fair shares…"), "", self._open_shares)
        self.usage = self._add(menu, tr("Machine hours…"), "", self._opener(UsageSheet))
        menu.addSeparator()
        self.routes = self._for_host(menu, tr("Routes…"), "", self._open_routes)
        self.presets = self._for_host(menu, tr("Presets…"), "", self._open_presets)
        self.lanes = self._for_host(menu, tr("Lanes…"), "", self._opener(LanesSheet))
        self.hours = self._for_host(menu, tr("Working hours…"), "", self._open_hours)
        menu.addSeparator()
        self.alerts = self._for_host(menu, tr("Alerts…"), "", self._opener(AlertsSheet))
        self.phone = self._for_host(menu, tr("Phone page…"), "", self._opener(PhoneSheet))
        menu.addSeparator()
        self.share = self._for_host(menu, tr("Share this queue…"), "", self._open_sharing)
        self.join = self._add(menu, tr("Connect to a shared queue…"), "", self._open_connect)
        self.leave = self._add(menu, tr("Use this computer's queue"), "", self._leave)
        menu.addSeparator()
        machines = self._window.machines
        self.farm = self._for_host(menu, tr("The farm…"), "", machines.open_farm)
        self.lend = self._add(menu, tr("Lend this computer…"), "", machines.open_lending)

    def _fill_view(self, menu: QMenu) -> None:
        window = self._window
        for at, name in enumerate(page_names()):
            add = self._for_host if at == WATCH_TAB else self._add
            add(menu, name, f"Ctrl+{at + 1}", partial(window.tabs.setCurrentIndex, at))
        menu.addSeparator()
        for name, keys, query in (
            (tr("Only the failed jobs"), "F6", QUERIES["failed"]),
            (tr("Only the late jobs"), "F7", QUERIES["late"]),
            (tr("Only the jobs that wait for a drive"), "F8", QUERIES["waiting"]),
        ):
            self._add(menu, name, keys, partial(window.switch_filter, query))
        menu.addSeparator()
        self.view = ViewMenu(menu, self._session, window.jobs, self._add)

    def _fill_help(self, menu: QMenu) -> None:
        self.first_run = self._for_host(menu, tr("Check this computer"), "", self._show_first_run)
        self.addon = self._for_host(menu, tr("Install the Blender add-on"), "", self._install_addon)
        menu.addSeparator()
        self.diagnostics = menu.addAction(tr("Copy diagnostics"), self._copy_diagnostics)
        self.about = self._add(menu, tr("About PrioQ"), "", self._opener(AboutSheet))
        self.about.setMenuRole(QAction.MenuRole.AboutRole)

    def _add(self, menu: QMenu, text: str, keys: str | Keys, act: Callable[[], object]) -> QAction:
        action = menu.addAction(text)
        action.setShortcuts(
            [QKeySequence(keys)] if isinstance(keys, str) else QKeySequence.keyBindings(keys)
        )
        action.triggered.connect(lambda: act())
        self._disabled_by_sheets.append(action)
        return action

    def _for_host(self, menu: QMenu, text: str, keys: str, act: Callable[[], object]) -> QAction:
        self._host_only.append(self._add(menu, text, keys, act))
        return self._host_only[-1]

    def update_actions(self) -> None:
        actions, status = self._session.actions, self._session.queue_copy.status
        free, rights = not self._window.sheet_stack.sheets, self._session.rights
        for action in self._disabled_by_sheets:
            action.setEnabled(free and (rights.is_host or action not in self._host_only))
        for action in (self.pause, self.sort, self.shares, self.usage):
            action.setEnabled(free and rights.may_supervise)
        self.leave.setVisible(not rights.is_host)
        pairs = (
            (self.undo, tr("Undo"), actions.undoable),
            (self.redo, tr("Redo"), actions.redoable),
        )
        for action, verb, steps in pairs:
            action.setEnabled(free and bool(steps))
            action.setText(literal(f"{verb}: {steps[-1].text[:60]}") if steps else verb)
        self.pause.setText(tr("Resume queue") if status and status.paused else tr("Pause queue"))

    def _toggle_pause(self) -> None:
        if (status := self._session.queue_copy.status) is not None:
            self._session.actions.pause(not status.paused)

    def _paste(self) -> None:
        data = QApplication.clipboard().mimeData()
        if data is not None and (paths := file_dialogs.paths_in(data)):
            self._window.take_paths(paths)
        elif data is not None and self._session.sharing.is_invitation(data.text()):
            self._open_connect(data.text())
        elif data is not None and self._session.farm.is_invitation(data.text()):
            self._window.machines.open_lending(data.text())
        else:
            self._window.toast.show_message(tr("There are no files on the clipboard."))

    def _watch(self) -> None:
        self._window.tabs.setCurrentIndex(WATCH_TAB)
        self._window.watches.add_watch()

    def _choose_export(self) -> None:
        file_dialogs.choose_new_file(
            self._window, tr("Export the history"), "history.csv", self.export
        )

    def export(self, path: str) -> None:
        async def export() -> None:
            await self._session.export_history(path)
            self._window.toast.show_message(
                tr("Saved {}.").format(path),
                tr("Show folder"),
                lambda: self._session.spawn(file_dialogs.open_folder_of(path)),
            )

        self._session.spawn(export())

    def _open_routes(self) -> None:
        async def open_editor() -> None:
            editor = RouteEditor(self._session, await self._session.catalog())
            editor.chosen.connect(
                lambda _, name: self._window.toast.show_message(
                    tr("Saved the route {}.").format(name)
                )
            )
            self._window.sheet_stack.present(editor)

        self._session.spawn(open_editor())

    def _open_presets(self) -> None:
        async def open_editor() -> None:
            editor = PresetEditor(self._session, await self._session.catalog(), Sample())
            editor.saved.connect(
                lambda name: self._window.toast.show_message(
                    tr("Saved the preset {}.").format(name)
                )
            )
            self._window.sheet_stack.present(editor)

        self._session.spawn(open_editor())

    def _opener(self, sheet: Callable[[Session], Sheet]) -> Callable[[], None]:
        return lambda: self._window.sheet_stack.present(sheet(self._session))

    def _open_shares(self) -> None:
        async def open_sheet() -> None:
            shares = await self._session.studio.shares()
            self._window.sheet_stack.present(SharesSheet(self._session, shares))

        self._session.spawn(open_sheet())

    def _open_hours(self) -> None:
        if (status := self._session.queue_copy.status) is not None:
            save = partial(self._session.set_setting, "hours")
            sheet = HoursSheet(self._session, tr("Working hours"), status.hours, save)
            self._window.sheet_stack.present(sheet)

    def _open_sharing(self) -> None:
        async def open_sheet() -> None:
            sharing = await self._session.sharing.view()
            self._window.sheet_stack.present(ShareSheet(self._session, sharing))

        self._session.spawn(open_sheet())

    def _open_connect(self, pasted: str = "") -> None:
        self._window.sheet_stack.present(ConnectSheet(self._session, pasted))

    def _leave(self) -> None:
        self._session.spawn(self._session.connection.join(None))

    def _open_settings(self) -> None:
        async def open_sheet() -> None:
            settings, catalog = await self._session.settings(), await self._session.catalog()
            self._window.sheet_stack.present(
                SettingsSheet(self._session, self._window.theme, settings, catalog.programs)
            )

        self._session.spawn(open_sheet())

    def _install_addon(self) -> None:
        async def install() -> None:
            version = await self._session.install_addon()
            self._window.toast.show_message(addon.installed(version))

        self._window.toast.show_message(tr("Installing the add-on…"))
        self._session.connection.start_queue()
        self._session.spawn(install())

    def _show_first_run(self) -> None:
        self._window.tabs.setCurrentIndex(QUEUE_TAB)
        self._window.jobs.first_run.open_again()

    def _copy_diagnostics(self) -> None:
        self._session.spawn(copy_diagnostics(self._session, self._window.toast.show_message))
