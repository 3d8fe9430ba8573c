"""The Settings sheet."""

from PySide6.QtCore import QSize

from prioq_gui.api.routes import Value
from prioq_gui.common import limits
from prioq_gui.models.formatting import tr
from prioq_gui.models.session import Session
from prioq_gui.ui.settings.viewer_fields import ViewerFields
from prioq_gui.ui.theme import Theme
from prioq_gui.ui.widgets.basic import check_box, column
from prioq_gui.ui.widgets.fields import Choice, Form, Number, Text, with_browse
from prioq_gui.ui.widgets.sheet import Sheet

_MOST_DAYS = 1e6


class SettingsSheet(Sheet):
    def __init__(
        self, session: Session, theme: Theme, settings: dict[str, Value], titles: dict[str, str]
    ) -> None:
        """`titles` are those of the recipes' programs, by name. Each gets a field for its path."""
        super().__init__(session, tr("Settings"), tr("Save"), QSize(660, 0))
        self._theme, self._settings = theme, settings
        looks = {"system": tr("As the system is"), "dark": tr("Dark"), "light": tr("Light")}
        self.look = Choice(looks, theme.choice)
        self.slots = Number(0, limits.SLOTS, float(str(settings["slots"])))
        self.keep_days = Number(0, _MOST_DAYS, float(str(settings["keep_days"])), decimals=2)
        self.keep_days.setSuffix(tr(" days"))
        self._days_shown = self.keep_days.value()
        self._titles = titles
        self.programs = {
            name: Text(str(settings[name]), tr("Looked for automatically"))
            for name in titles
            if isinstance(settings.get(name), str)
        }
        switches = {
            "low_priority": tr("Let my other programs go first"),
            "previews": tr("Make a preview movie while rendering"),
            "flag_frames": tr("Look through finished frames, and flag odd ones"),
            "notify": tr("Tell me when jobs end"),
        }
        self.switches = {
            key: check_box(text, bool(settings[key])) for key, text in switches.items()
        }
        self.at_login = check_box(tr("Resume the queue when I log in"))
        self.at_login.setEnabled(False)
        self.set_body(column(self._make_form()))
        session.spawn(self._read_login_item())

    def _make_form(self) -> Form:
        form = Form()
        form.add(tr("Theme"), self.look)
        form.add(tr("Slots"), self.slots, tr("How many tasks may run at once"))
        for name, field in self.programs.items():
            program = self._titles[name]
            form.add(program, with_browse(program, field), tr("The full path of the program"))
        self.viewer = ViewerFields(self.session.preferences, form)
        kept = tr("For finished jobs' logs and previews. What a job made is never deleted.")
        form.add(tr("Keep logs for"), self.keep_days, kept)
        for box in (*self.switches.values(), self.at_login):
            form.add("", box)
        return form

    async def _read_login_item(self) -> None:
        await self.session.setup_check.read_login_item()
        if self.is_open:
            self.at_login.setChecked(self.session.setup_check.resumes_at_login)
            self.at_login.setEnabled(True)

    def accept(self) -> None:
        self.run_request(self._save)

    async def _save(self) -> None:
        self.viewer.save()
        setup_check, look = self.session.setup_check, self.look.value
        at_login = self.at_login.isChecked() if self.at_login.isEnabled() else None
        programs = {name: field.text() for name, field in self.programs.items()}
        wanted: dict[str, Value] = {key: box.isChecked() for key, box in self.switches.items()}
        wanted["slots"] = int(self.slots.value())
        if self.keep_days.value() != self._days_shown:  # the field rounds, so save only an edit
            wanted["keep_days"] = self.keep_days.value()
        for program, typed in programs.items():
            if (path := typed.strip().strip('"')) != self._settings[program]:
                await setup_check.choose_program(program, path)
                self._settings[program] = path
        for key, value in wanted.items():
            if value != self._settings[key]:
                await self.session.set_setting(key, value)
                self._settings[key] = value
        if at_login is not None and at_login != setup_check.resumes_at_login:
            await setup_check.resume_at_login(at_login)
        if look != self._theme.choice:
            self._theme.choose(look)
            self.session.preferences.set("theme", look)
