"""Editing several jobs at once. A field that is left empty changes nothing."""

import os
from datetime import datetime
from typing import Any

from PySide6.QtCore import QSize

from prioq_gui.api import protocol
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.routes import Value
from prioq_gui.api.views import JobView
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.parsing import parse_due
from prioq_gui.models.formatting import named, route_title, tr
from prioq_gui.models.session import Session
from prioq_gui.ui.submit.entry_form import existing_choices
from prioq_gui.ui.widgets.basic import column, label
from prioq_gui.ui.widgets.fields import Choice, Folder, Form, Text
from prioq_gui.ui.widgets.sheet import Sheet


class EditManySheet(Sheet):
    def __init__(self, session: Session, jobs: list[JobView]) -> None:
        super().__init__(session, tr("Edit {}").format(named(jobs)), tr("Save"), QSize(620, 0))
        self._job_ids, same = [job.id for job in jobs], tr("As each has it")
        self.project, self.due, self.frames = (Text(placeholder=same) for _ in range(3))
        self.samples, self.percent = Text(placeholder=same), Text(placeholder=same)
        self.output, self.deliver = Folder(placeholder=same), Folder(placeholder=same)
        self.format, self.preset, self.route, self.lane = (Choice({"": same}) for _ in range(4))
        self.quality = Choice({"": same, "draft": tr("Draft"), "final": tr("Final")})
        self.existing = Choice({"": same} | existing_choices())
        self.needs = Text(placeholder=same)
        self._form = form = Form()
        about = tr("Finished work that is still right is kept. The rest is made again.")
        self.set_body(column(form, label(about, "muted", wrap=True), spacing=12))
        queue_copy = session.queue_copy
        lanes = [lane.name for lane in queue_copy.status.lanes] if queue_copy.status else []
        self.lane.set_choices({"": same} | {lane: lane for lane in lanes}, "")
        are_scenes, are_files = (
            all(getattr(j, name) for j in jobs) for name in ("samples", "file")
        )
        for name, field, applies in (
            (tr("Project"), self.project, True),
            (tr("Due"), self.due, True),
            (tr("Quality"), self.quality, are_scenes),
            (tr("Frames"), self.frames, are_scenes),
            (tr("Samples"), self.samples, are_scenes),
            (tr("Resolution %"), self.percent, are_scenes),
            (tr("Route"), self.route, are_files),
            (tr("Preset"), self.preset, are_files),
            (tr("Movie format"), self.format, False),
            (tr("Output folder"), self.output, are_files),
            (tr("If files exist"), self.existing, are_files),
            (tr("Deliver to"), self.deliver, are_files),
            (tr("Lane"), self.lane, not queue_copy.is_alone),
            (tr("Needs"), self.needs, queue_copy.has_farm),
        ):
            form.add(name, field)
            form.setRowVisible(field, applies)
        self.setFocusProxy(self.project)
        session.spawn(self._offer_choices(jobs))

    async def _offer_choices(self, jobs: list[JobView]) -> None:
        catalog, same = await self.session.catalog(), {"": tr("As each has it")}
        if not self.is_open:
            return
        self.route.set_choices(same | {e.name: route_title(e.name) for e in catalog.routes}, "")
        self.preset.set_choices(same | {e.name: route_title(e.name) for e in catalog.presets}, "")
        encode = next(each for each in catalog.recipes if each.name == "encode")
        if all(any(s.name == encode.title for s in job.stops) for job in jobs):
            formats = next(each.choices for each in encode.options if each.key == "format")
            self.format.set_choices(same | formats, "")
            self._form.setRowVisible(self.format, True)

    def accept(self) -> None:
        try:
            changes = self._changes()
        except BadInputError as error:
            self.problem.set_text(str(error))
            return
        if not changes:
            self.dismiss()
            return
        request = protocol.EditMany(self._job_ids, JobRequest(**changes), list(changes))
        send = self.session.connection.send
        self.run_request(lambda: send(request, self.show_progress), abortable=True)

    def _changes(self) -> dict[str, Any]:
        typed = {"samples": self.samples.text(), "percent": self.percent.text()}
        typed["encode.format"] = self.format.value
        settings: dict[str, Value] = {key: text for key, text in typed.items() if text.strip()}
        due = self.due.text().strip()
        changes = {
            "project": self.project.text().strip(),
            "due": due and parse_due(due, datetime.now().astimezone()),
            "frames": self.frames.text().strip(),
            "output": os.path.expanduser(self.output.text.text().strip()),
            "deliver": os.path.expanduser(self.deliver.text.text().strip()),
            "settings": settings,
            "route": self.route.value,
            "presets": [self.preset.value] if self.preset.value else [],
            "existing": self.existing.value,
            "lane": self.lane.value,
            "needs": self.needs.text().strip(),
        }
        quality = {"draft": self.quality.value == "draft"} if self.quality.value else {}
        return {field: value for field, value in changes.items() if value} | quality
