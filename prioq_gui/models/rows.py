"""A plain list as an item model, replaced whole without losing the view's place."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from PySide6.QtCore import QAbstractListModel, Qt

from prioq_gui.models.job_table import ROOT, Index

Item = TypeVar("Item")


class Rows(QAbstractListModel, Generic[Item]):
    def __init__(self, text: Callable[[Item], str]) -> None:
        super().__init__()
        self._text = text
        self.items: list[Item] = []

    def replace(self, items: Sequence[Item]) -> None:
        before, after = len(self.items), len(items)
        if after > before:
            self.beginInsertRows(ROOT, before, after - 1)
            self.items += items[before:]
            self.endInsertRows()
        elif after < before:
            self.beginRemoveRows(ROOT, after, before - 1)
            del self.items[after:]
            self.endRemoveRows()
        self.items = list(items)
        if self.items:
            self.dataChanged.emit(self.index(0), self.index(after - 1))

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.items)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if index.isValid() and role == Qt.ItemDataRole.DisplayRole:
            return self._text(self.items[index.row()])
        return None
