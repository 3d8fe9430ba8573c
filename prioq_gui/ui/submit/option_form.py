"""Controls for a recipe's settings, made from their descriptions."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from prioq_gui.api.routes import Option, Value
from prioq_gui.api.views import Draft
from prioq_gui.models.formatting import tr
from prioq_gui.ui.widgets.basic import check_box, heading
from prioq_gui.ui.widgets.fields import Choice, File, Folder, Form, Number, Text
from prioq_gui.ui.widgets.ticks import TickList

_LARGEST = 1e9


def value_text(option: Option, value: Value) -> str:
    if isinstance(value, list):
        return shlex.join(value)
    if isinstance(value, bool):
        return tr("on") if value else tr("off")
    if option.type == "file":
        return os.path.basename(str(value))
    if isinstance(value, float):
        return f"{value:g}"
    return option.choices.get(str(value), str(value))


class OptionForm(QWidget):
    def __init__(
        self,
        options: Sequence[Option],
        values: Mapping[str, Value],
        file_choices: Mapping[str, list[str]],
        changed: Callable[[str, Value], None],
        draft: Draft | None = None,
    ) -> None:
        super().__init__()
        form = Form()
        self.controls: dict[str, QWidget] = {}
        group = options[0].group if options else ""
        for option in options:
            value = values.get(option.key, option.default)
            if file_choices.get(option.key) == [] and not value:  # there is nothing to choose from
                continue
            offered, change = file_choices.get(option.key), partial(changed, option.key)
            own = (draft and draft.own_values.get(option.key)) or option.at_zero
            if offered and draft and option.key in draft.several:
                control = _tick_list(own, offered, str(value), change)
            else:
                control = _control(option, value, offered, own or tr("As in the file"), change)
            if option.group != group:
                group, title = option.group, heading(option.group, 0.95)
                title.setContentsMargins(0, 10, 0, 0)
                form.addRow(title)
            form.add("" if option.type == "switch" else option.label, control, option.help)
            self.controls[option.key] = control
        self.setLayout(form)


def _tick_list(own: str, names: list[str], value: str, changed: Callable[[Value], None]) -> QWidget:
    usual = tr("As in the scene: {}").format(own) if own else tr("As in the scene")
    ticks = TickList(usual, [name for name in names if name != "all"], value)
    ticks.changed.connect(changed)
    return ticks


def _control(
    option: Option,
    value: Value,
    file_choices: list[str] | None,
    own: str,
    changed: Callable[[Value], None],
) -> QWidget:
    if option.type == "switch":
        switch = check_box(option.label, checked=bool(value))
        switch.toggled.connect(changed)
        return switch
    if option.type == "choice" or file_choices:
        offered = {
            name: option.choices.get(name, name) for name in file_choices or () if name != own
        }
        choices = option.choices if option.type == "choice" else {"": own} | offered
        choice = Choice(choices, str(value))
        choice.chosen.connect(changed)
        return choice
    if option.type in ("integer", "number"):
        return _number(option, value, own, changed)
    if option.type in ("folder", "file"):
        folder = Folder(str(value)) if option.type == "folder" else File(str(value), option.help)
        folder.text.committed.connect(changed)
        return folder
    text = Text(value_text(option, value), option.help)
    text.committed.connect(changed)
    if "{name}" in option.help or "{project}" in option.help:  # so that a slip shows at once
        text.commit_at_pauses()
    return text


def _number(option: Option, value: Value, own: str, changed: Callable[[Value], None]) -> Number:
    whole = option.type == "integer"
    # Show 0 as the file's own value if the help gives it a meaning, as in "0 keeps the size".
    zero_is_special = option.minimum == option.default == 0 and "0" in option.help.split()
    number = Number(
        -_LARGEST if option.minimum is None else option.minimum,
        _LARGEST if option.maximum is None else option.maximum,
        value if isinstance(value, int | float) else 0,
        decimals=0 if whole else 3,
        lowest_means=own if zero_is_special else "",
    )
    if option.maximum == 0:
        number.show_highest_as(option.at_zero)
    number.valueChanged.connect(lambda typed: changed(int(typed) if whole else typed))
    return number
