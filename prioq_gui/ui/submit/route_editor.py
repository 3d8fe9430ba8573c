"""Add, drag and set up a route's stops."""

from functools import partial
from itertools import takewhile

from msgspec.structs import replace
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QMenu, QWidget

from prioq_gui.api.branches import names_after
from prioq_gui.api.routes import SOURCE, Catalog, RecipeInfo, Route, RouteStop, Value
from prioq_gui.api.views import Draft
from prioq_gui.common import limits
from prioq_gui.models.formatting import joined, route_title, tr
from prioq_gui.models.session import Session
from prioq_gui.ui.submit.option_form import OptionForm, value_text
from prioq_gui.ui.theme import color
from prioq_gui.ui.widgets import paint
from prioq_gui.ui.widgets.basic import (
    STRETCH,
    Banner,
    button,
    column,
    discard,
    label,
    literal,
    row,
    scrolling,
    tip,
)
from prioq_gui.ui.widgets.fields import Choice, Form, Number, Text
from prioq_gui.ui.widgets.painted_list import PaintedList
from prioq_gui.ui.widgets.question import Question
from prioq_gui.ui.widgets.sheet import Sheet


class _StopList(PaintedList[RouteStop]):
    move_wanted = Signal(int)  # the row that the current stop should take
    remove_wanted = Signal()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        row = self.indexAt(event.position().toPoint()).row()
        if event.buttons() & Qt.MouseButton.LeftButton and row >= 0:
            self.move_wanted.emit(row)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = {Qt.Key.Key_Up.value: -1, Qt.Key.Key_Down.value: 1}.get(event.key())
        if step and event.modifiers() & Qt.KeyboardModifier.AltModifier:
            self.move_wanted.emit(self.currentIndex().row() + step)
        elif event.key() == Qt.Key.Key_Delete:
            self.remove_wanted.emit()
        else:
            super().keyPressEvent(event)


class RouteEditor(Sheet):
    """Edits one job's route if given its draft, or else a route to save under a name."""

    chosen = Signal(object, str)  # the stops, and the name they were saved under, if any

    def __init__(self, session: Session, catalog: Catalog, draft: Draft | None = None) -> None:
        title = tr("Route for {}").format(draft.name) if draft else tr("Routes")
        super().__init__(session, title, tr("Save"), QSize(940, 680))
        self._catalog, self._draft = catalog, draft
        self._recipes = {recipe.name: recipe for recipe in catalog.recipes}
        self._stops: list[RouteStop] = []
        self._base: Route | None = None
        self._shown: RouteStop | None = None
        self.options: OptionForm | None = None
        self.stop_list = _StopList(tr("Stops"), 3.4, lambda stop: stop.name, self._draw_stop)
        self.stop_list.setFixedWidth(340)
        self.stop_list.setToolTip(tr("Drag a stop, or press Alt+Up or Alt+Down, to move it"))
        self.start_from = Choice({route.name: route_title(route.name) for route in catalog.routes})
        self.name = Text(placeholder=tr("Optional: a name, to use it again") if draft else "")
        self.description = Text()
        top = Form()
        top.add(tr("Start from"), self.start_from)
        top.add(tr("Save as"), self.name)
        top.add(tr("Description"), self.description)
        self._add = button(tr("+ Add a stop"), self._show_recipe_menu)
        self._remove = button(tr("Remove"), self.remove_stop)
        unloaded = Banner("warning")
        self._side = column(STRETCH, spacing=10)
        self._settings: QWidget | None = None
        left = column(self.stop_list, row(self._add, self._remove, STRETCH))
        both = row(left, scrolling(self._side), spacing=18)
        both.setStretch(1, 1)
        self.set_body(column(unloaded, top, both, spacing=14))
        top.setRowVisible(self.start_from, draft is None)
        top.setRowVisible(self.description, draft is None)
        unloaded.set_text("\n".join(catalog.problems[:3]) if draft is None else "")
        self.setFocusProxy(self.stop_list)
        self.stop_list.current_changed.connect(self._show_stop)
        self.stop_list.move_wanted.connect(self.move_stop)
        self.stop_list.remove_wanted.connect(self.remove_stop)
        self.start_from.chosen.connect(self._load)
        if draft is not None:
            self.name.textChanged.connect(self._name_the_button)
            self._name_the_button()
            self._set_stops(draft.stops)
        elif catalog.routes:
            self._load(self.start_from.value)

    def _name_the_button(self) -> None:
        named = self.name.text().strip()
        self.accept_button.setText(tr("Save and use") if named else tr("Use for this job"))

    def _load(self, name: str) -> None:
        route = self._base = next(route for route in self._catalog.routes if route.name == name)
        self.name.setText(tr("My {}").format(name) if route.built_in else name)
        self.description.setText(route.description)
        self._set_stops(route.stops)

    def _set_stops(self, stops: list[RouteStop]) -> None:
        self._stops = [replace(stop, settings=dict(stop.settings)) for stop in stops]
        self._go_to(0)

    def _go_to(self, row: int) -> None:
        self.stop_list.show_items(self._stops)
        self.stop_list.go_to(row)
        self._remove.setEnabled(len(self._stops) > 1)
        self._add.setEnabled(len(self._stops) < limits.STOPS_PER_ROUTE)
        self._show_stop()

    def add_stop(self, recipe: RecipeInfo) -> None:
        names = {stop.name for stop in self._stops}
        numbered = (f"{recipe.title} {number}" for number in range(2, len(names) + 3))
        name = next(name for name in (recipe.title, *numbered) if name not in names)
        self._stops.append(RouteStop(recipe=recipe.name, name=name))
        self._go_to(len(self._stops) - 1)

    def move_stop(self, to: int) -> None:
        row = self.stop_list.currentIndex().row()
        if row >= 0 and row != to and 0 <= to < len(self._stops):
            self._stops.insert(to, self._stops.pop(row))
            self._shown = None  # since other stops are now above it
            self._go_to(to)

    def remove_stop(self) -> None:
        row = self.stop_list.currentIndex().row()
        if row >= 0 and len(self._stops) > 1:
            gone = self._stops.pop(row).name
            for each in self._stops:
                each.after = [name for name in names_after(each) if name != gone]
            self._go_to(min(row, len(self._stops) - 1))

    def _show_recipe_menu(self) -> None:
        menu = QMenu(self, toolTipsVisible=True)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        titles = [recipe.title for recipe in self._catalog.recipes]
        for recipe in self._catalog.recipes:
            which = recipe.name if titles.count(recipe.title) > 1 else ""
            text = joined(recipe.title, which, tr("untested") if recipe.untested else "")
            action = menu.addAction(literal(text), partial(self.add_stop, recipe))
            action.setToolTip(tip(recipe.description))
        menu.popup(self._add.mapToGlobal(self._add.rect().bottomLeft()))

    def _show_stop(self) -> None:
        stop = self.stop_list.current
        if stop is None or stop is self._shown:
            return
        self._commit()
        self._shown, recipe = stop, self._recipes.get(stop.recipe)
        status = self.session.queue_copy.status
        lanes = {lane.name: lane.name for lane in status.lanes} if status else {}
        name, lane = Text(stop.name), Choice({"": tr("None")} | lanes, stop.lane)
        retries = Number(
            -1, limits.RETRIES, -1 if stop.retries is None else stop.retries, 0, tr("As usual")
        )
        name.textEdited.connect(partial(self._rename, stop))
        lane.chosen.connect(lambda chosen: self._change(stop, "lane", chosen))
        retries.valueChanged.connect(
            lambda n: self._change(stop, "retries", None if n < 0 else int(n))
        )
        first, last = Form(), Form()
        first.add(tr("Stop name"), name)
        self._add_branching(stop, first)
        last.add(tr("Lane"), lane, tr("A lane limits how many of its tasks run at once."))
        last.add(tr("Retries"), retries)
        file_choices = self._draft.choices if self._draft else {}
        options = recipe.options if recipe else []
        preset = next((e for e in self._catalog.presets if e.name == stop.preset), None)
        settings = (preset.settings if preset else {}) | stop.settings
        self.options = OptionForm(options, settings, file_choices, partial(self._set, stop))
        about = label(recipe.description if recipe else "", "muted", wrap=True)
        if self._settings is not None:
            discard(self._settings)
        self._settings = QWidget()
        self._settings.setLayout(column(about, first, self.options, last))
        self._side.insertWidget(0, self._settings)

    def _add_branching(self, stop: RouteStop, form: Form) -> None:
        above = [each.name for each in takewhile(lambda each: each is not stop, self._stops)]
        usual = tr("Every branch above") if stop.recipe == "deliver" else tr("The stop above")
        choices = {"": usual, SOURCE: tr("The dropped file")} | {name: name for name in above}
        after = Choice(choices, " + ".join(names_after(stop)))
        after.chosen.connect(
            lambda name: self._change(stop, "after", name.split(" + ") if name else [])
        )
        if above:
            about = tr("Two stops that take the same make a fork.")
            form.add(tr("Takes files from"), after, about)
        if stop.recipe == "encode":
            names = {each.name: route_title(each.name) for each in self._catalog.presets}
            preset = Choice({"": tr("None")} | names, stop.preset)
            preset.chosen.connect(partial(self._use_preset, stop))
            form.add(tr("Preset"), preset)

    def _use_preset(self, stop: RouteStop, name: str) -> None:
        stop.preset, stop.settings, self._shown = name, {}, None
        self._go_to(self.stop_list.currentIndex().row())

    def _rename(self, stop: RouteStop, name: str) -> None:
        for each in self._stops:
            each.after = [name if old == stop.name else old for old in names_after(each)]
        self._change(stop, "name", name)

    def _change(self, stop: RouteStop, field: str, value: object) -> None:
        setattr(stop, field, value)
        self.stop_list.viewport().update()

    def _set(self, stop: RouteStop, key: str, value: Value) -> None:
        self._change(stop, "settings", stop.settings | {key: value})

    def _commit(self) -> None:
        for text in self.findChildren(Text):
            text.commit()

    def _draw_stop(self, painter: QPainter, rect: QRectF, stop: RouteStop) -> None:
        x, middle = rect.left() + 12, rect.center().y()
        top = middle if stop is self._stops[0] else rect.top() - 1
        bottom = middle if stop is self._stops[-1] else rect.bottom() + 1
        painter.fillRect(QRectF(x - 2.5, top, 5, bottom - top), color("accent"))
        paint.state_mark(painter, QPointF(x, middle), 10, "running")
        recipe = self._recipes.get(stop.recipe)
        settings = [
            option.label if value is True else value_text(option, value)
            for option in (recipe.options if recipe else [])
            if (value := stop.settings.get(option.key, option.default)) != option.default
        ]
        after = tr("After {}").format(" + ".join(names_after(stop))) if stop.after else ""
        about = joined(after, route_title(stop.preset), *settings) or (
            recipe.description if recipe else stop.recipe
        )
        paint.two_lines(painter, rect.adjusted(34, 0, -18, 0), stop.name, about)
        for dy in (-4, 0, 4):
            start, end = QPointF(rect.right() - 12, middle + dy), QPointF(rect.right(), middle + dy)
            paint.line(painter, start, end, color("faint"), 1.4)

    def accept(self) -> None:
        self._commit()
        name = self.name.text().strip()
        if self._draft is not None and not name:
            self.chosen.emit(self._stops, "")
            self.dismiss()
            return
        same = next((r for r in self._catalog.routes if r.name.casefold() == name.casefold()), None)
        save = partial(self.run_request, partial(self._save, name, same is not None))
        if same is None or (same is self._base and not same.built_in):
            save()
        else:
            about = tr("There is already a route called “{}”. Queued jobs keep their stops.")
            title = tr("Replace the route?")
            self.open_over(Question(self.session, title, about.format(name), tr("Replace"), save))

    async def _save(self, name: str, replacing: bool) -> None:
        route = Route(name=name, stops=self._stops, description=self.description.text())
        await self.session.save_route(route, replacing)
        self.chosen.emit(self._stops, name)
