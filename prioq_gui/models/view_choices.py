"""What the user chose in the View menu. Each choice is remembered."""

from PySide6.QtCore import QObject, Signal

from prioq_gui.models.columns import OPTIONAL, Column
from prioq_gui.models.preferences import Preferences
from prioq_gui.models.queue_copy import QueueCopy

# Far enough apart that one job more or fewer does not change the list back and forth.
_MOST_CARDS, _FEWEST_ROWS = 12, 8
_ALLOWED = {  # the first of each is the default
    "list_style": ("automatic", "cards", "table"),
    "group_by": ("", "owner", "project", "route"),
    "timeline_colours": ("automatic", "project", "lateness"),
}


class ViewChoices(QObject):
    changed = Signal()

    def __init__(self, preferences: Preferences, queue_copy: QueueCopy) -> None:
        super().__init__()
        self._preferences, self._queue_copy = preferences, queue_copy
        self._choices = {key: preferences.get(key, "") for key in _ALLOWED}
        self._shown = {key: preferences.get(key, True) for key in ("timeline", "details")}
        self._columns: dict[str, object] = preferences.get("table_columns", {})

    def choice(self, key: str) -> str:
        return self._choices[key] if self._choices[key] in _ALLOWED[key] else _ALLOWED[key][0]

    def choose(self, key: str, value: str) -> None:
        self._choices[key] = value
        self._keep(key, value)

    def is_shown(self, part: str) -> bool:
        return self._shown[part]

    def show(self, part: str, shown: bool) -> None:
        self._shown[part] = shown
        self._keep(part, shown)

    def wants_table(self, jobs: int, is_table: bool) -> bool:
        if (style := self.choice("list_style")) != "automatic":
            return style == "table"
        return jobs >= _FEWEST_ROWS if is_table else jobs > _MOST_CARDS

    def ticked_columns(self) -> list[Column]:
        return [column for column in OPTIONAL if self._columns.get(column.name.lower()) is True]

    def suggested_columns(self) -> list[Column]:
        """Those that say something in this queue and were never ticked or unticked, best first."""
        queue_copy = self._queue_copy
        useful = {
            Column.OWNER: queue_copy.has_team,
            Column.PROJECT: len(queue_copy.projects) > 1,
            Column.DUE: queue_copy.has_due_times,
            Column.ROUTE: True,
        }
        return [e for e in useful if useful[e] and e.name.lower() not in self._columns]

    def tick_columns(self, ticks: dict[Column, bool]) -> None:
        self._columns |= {column.name.lower(): ticked for column, ticked in ticks.items()}
        self._keep("table_columns", self._columns)

    def _keep(self, key: str, value: object) -> None:
        self._preferences.set(key, value)
        self.changed.emit()
