"""The part of the View menu that shapes the list and the timeline."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QPoint
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu

from prioq_gui.models.columns import OPTIONAL, Column, column_title
from prioq_gui.models.formatting import tr
from prioq_gui.models.session import Session
from prioq_gui.ui.jobs.page import JobsPage

AddItem = Callable[[QMenu, str, str, Callable[[], object]], QAction]


class ViewMenu(QObject):
    def __init__(self, menu: QMenu, session: Session, page: JobsPage, add: AddItem) -> None:
        super().__init__(menu)
        self._choices, self._queue_copy = session.view_choices, session.queue_copy
        self._page, self._add = page, add
        self.choices: dict[tuple[str, str], QAction] = {}
        self.parts: dict[str, QAction] = {}
        self._list_menu = QMenu(page)  # for a right click on the list's headings
        self._fill_list(self._list_menu)
        menu.addActions(self._list_menu.actions())
        menu.addSeparator()
        self._add_part(menu, tr("Details"), "Ctrl+Shift+D", "details")
        self._add_part(menu, tr("Timeline"), "Ctrl+Shift+T", "timeline")
        self._fill_timeline(menu)
        for each in (menu, self._list_menu):
            each.aboutToShow.connect(self._show)
        for view in (page.queue, page.finished):
            view.horizontalHeader().customContextMenuRequested.connect(self._pop_up)
        self._choices.changed.connect(self._show)
        self._show()

    def _fill_list(self, menu: QMenu) -> None:
        styles = {"automatic": tr("Automatic"), "cards": tr("Cards"), "table": tr("Table")}
        self._add_choices(menu.addMenu(tr("Show jobs as")), "list_style", styles)
        columns, sorting = menu.addMenu(tr("Columns")), menu.addMenu(tr("Sort by"))
        self.columns = {
            each: self._add(columns, column_title(each), "", partial(self._tick, each))
            for each in OPTIONAL
        }
        for action in self.columns.values():
            action.setCheckable(True)
        self._add(sorting, tr("The usual order"), "", partial(self._sort, None))
        self._sortings = {
            each: self._add(sorting, column_title(each), "", partial(self._sort, each))
            for each in Column
        }
        grouping = menu.addMenu(tr("Group by"))
        fields = {"owner": tr("Owner"), "project": tr("Project"), "route": tr("Route")}
        self._add_choices(grouping, "group_by", {"": tr("Nothing")} | fields)
        grouping.addSeparator()
        self._add(grouping, tr("Fold all"), "Ctrl+[", partial(self._fold_all, True))
        self._add(grouping, tr("Unfold all"), "Ctrl+]", partial(self._fold_all, False))
        self._add(grouping, tr("Select the group"), "Ctrl+G", self._choose_group)

    def _fill_timeline(self, menu: QMenu) -> None:
        chart = self._page.timeline.chart
        colours = {
            "automatic": tr("Automatic"),
            "project": tr("Project"),
            "lateness": tr("Lateness"),
        }
        self._add_choices(menu.addMenu(tr("Colour the timeline by")), "timeline_colours", colours)
        closer = self._add(menu, tr("Zoom in on the timeline"), "", chart.zoom_in)
        closer.setShortcuts([QKeySequence("Ctrl++"), QKeySequence("Ctrl+=")])
        self._add(menu, tr("Zoom out"), "Ctrl+-", chart.zoom_out)
        self._add(menu, tr("Show the whole timeline"), "Ctrl+0", chart.show_all)

    def _add_choices(self, menu: QMenu, key: str, names: dict[str, str]) -> None:
        group = QActionGroup(self)
        for value, name in names.items():
            action = self._add(menu, name, "", partial(self._choices.choose, key, value))
            action.setCheckable(True)
            self.choices[key, value] = group.addAction(action)

    def _add_part(self, menu: QMenu, name: str, keys: str, part: str) -> None:
        def toggle() -> None:
            self._choices.show(part, not self._choices.is_shown(part))

        self.parts[part] = self._add(menu, name, keys, toggle)
        self.parts[part].setCheckable(True)

    def _show(self) -> None:
        view, ticked = self._page.table_view, self._choices.ticked_columns()
        for (key, value), action in self.choices.items():
            action.setChecked(self._choices.choice(key) == value)
        for part, action in self.parts.items():
            action.setChecked(self._choices.is_shown(part))
        for column, action in self.columns.items():
            action.setChecked(not view.isColumnHidden(column))
        queue_copy = self._queue_copy
        matters = {Column.OWNER: queue_copy.has_team, Column.MACHINE: queue_copy.has_farm}
        for column, is_offered in matters.items():
            self.columns[column].setVisible(is_offered or column in ticked)
            self._sortings[column].setVisible(is_offered)
        by_owner = self.choices["group_by", "owner"]
        by_owner.setVisible(queue_copy.has_team or by_owner.isChecked())

    def _pop_up(self, point: QPoint) -> None:
        self._list_menu.popup(self._page.table_view.horizontalHeader().mapToGlobal(point))

    def _tick(self, column: Column) -> None:
        """Cards have no columns to choose, so a choice of one brings the table."""
        view = self._page.table_view
        shown = [e for e in OPTIONAL if view.rows.is_table and not view.isColumnHidden(e)]
        # Those in sight count as ticked too, or a new column would push one of them out.
        self._choices.tick_columns(
            dict.fromkeys(shown, True) | {column: view.isColumnHidden(column)}
        )
        if not view.rows.is_table:
            self._choices.choose("list_style", "table")

    def _sort(self, column: Column | None) -> None:
        view = self._page.table_view
        if column is None:
            view.table.sort_by(None)
        else:
            view.sort_by(column)

    def _fold_all(self, folded: bool) -> None:
        self._page.table_view.table.fold_all(folded)

    def _choose_group(self) -> None:
        view = self._page.table_view
        view.choose_group(view.currentIndex().row())
