"""The settings of each of a job's stops, under "More settings"."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from prioq_gui.api.routes import Option, RouteStop, Value
from prioq_gui.api.views import Draft
from prioq_gui.models.formatting import tr
from prioq_gui.ui.submit.option_form import OptionForm
from prioq_gui.ui.widgets.basic import STRETCH, column, discard, frame, heading, row
from prioq_gui.ui.widgets.fields import Choice


class StopForms(QWidget):
    """Encode stops have long forms, so several of them share one place."""

    def __init__(self) -> None:
        super().__init__()
        self.forms: dict[str, OptionForm] = {}
        self.movie: Choice | None = None
        self._column = column(spacing=10)
        self.setLayout(self._column)

    def show_stops(
        self,
        draft: Draft,
        options_of: Callable[[RouteStop], list[Option]],
        changed: Callable[[RouteStop, str, Value], None],
    ) -> None:
        while (item := self._column.takeAt(0)) is not None:
            if widget := item.widget():
                discard(widget)
        movies = [stop.name for stop in draft.stops if stop.recipe == "encode"]
        shown = self.movie.value if self.movie and self.movie.value in movies else ""
        self.forms, self.movie = {}, None
        for stop in filter(options_of, draft.stops):
            # With no stop after it, there is nobody to pass files on to.
            is_last = stop is draft.stops[-1] or bool(stop.preset)
            options = [each for each in options_of(stop) if each.key != "pass_on" or not is_last]
            form = OptionForm(options, stop.settings, draft.choices, partial(changed, stop), draft)
            self.forms[stop.name] = form
            if len(movies) < 2 or stop.name not in movies:
                self._column.addWidget(frame(column(heading(stop.name), form)))
                continue
            if self.movie is None:
                self.movie = Choice({name: name for name in movies}, shown)
                self.movie.setAccessibleName(tr("Settings of"))
                self.movie.setMinimumWidth(220)
                self.movie.chosen.connect(partial(self._show_one, movies))
                self._column.addWidget(frame(row(heading(tr("Settings of")), self.movie, STRETCH)))
            self._column.addWidget(form)
        if self.movie is not None:
            self._show_one(movies, self.movie.value)

    def _show_one(self, names: list[str], chosen: str) -> None:
        for name in names:
            self.forms[name].setVisible(name == chosen)
