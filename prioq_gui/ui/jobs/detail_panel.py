"""Everything about the selected job."""

from functools import partial

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QFrame, QStackedLayout, QVBoxLayout

from prioq_gui.api import protocol
from prioq_gui.api.shots import is_viewable
from prioq_gui.api.views import JobDetail
from prioq_gui.common.file_versions import version_in
from prioq_gui.models.formatting import counted, duration, joined, route_title, tr
from prioq_gui.models.job_text import lateness_sentence, locks_sentence
from prioq_gui.models.review.captions import flags_text, sent_back_text
from prioq_gui.models.route_captions import current_stop, failed_branches, frames_of
from prioq_gui.models.session import Session
from prioq_gui.ui.jobs.actions import JobActions
from prioq_gui.ui.jobs.frame_strip import FrameStrip
from prioq_gui.ui.jobs.job_buttons import JobButtons
from prioq_gui.ui.jobs.picture_view import PictureView
from prioq_gui.ui.jobs.problem_list import ProblemList
from prioq_gui.ui.jobs.render_again import RenderAgain
from prioq_gui.ui.jobs.reuse_note import ReuseNote
from prioq_gui.ui.jobs.route_map import RouteMap
from prioq_gui.ui.jobs.stop_tabs import StopTabs
from prioq_gui.ui.theme import font
from prioq_gui.ui.widgets import file_dialogs
from prioq_gui.ui.widgets.basic import (
    Banner,
    OneLine,
    button,
    column,
    frame,
    label,
    scrolling,
)


class DetailPanel(QFrame):
    remedies_wanted = Signal(object, QPoint)  # late jobs, and where on the screen

    def __init__(self, session: Session, job_actions: JobActions) -> None:
        super().__init__()
        self._session = session
        self._job_actions = job_actions
        self._job: JobDetail | None = None
        self._picked_stop: int | None = None  # None follows the job's current stop
        self.setProperty("look", "card")
        self.setMinimumWidth(320)
        self.title, self.about = OneLine(), OneLine("muted", Qt.TextElideMode.ElideRight)
        self.title.setFont(font(1.35, True))
        self.error, self.problems = Banner("bad"), ProblemList(job_actions)
        self.newer = Banner("note", button(tr("Render what changed"), self._refresh, "link"))
        self._remedies = button(tr("Remedies ▾"), self._offer_remedies, "link")
        self.late = Banner("bad", self._remedies)
        self.silent = Banner("warning", button(tr("Restart"), job_actions.restart.trigger, "link"))
        self.away = Banner("warning", button(tr("Locate…"), job_actions.locate.trigger, "link"))
        self.result = Banner("note")
        self.sent_back = Banner("warning", button(tr("See the note"), self._view_note, "link"))
        self.flagged = Banner("warning", button(tr("Look"), self._view_flag, "link"))
        self.again, self.reuse = RenderAgain(), ReuseNote()
        self.picture, self.strip, self.map = PictureView(), FrameStrip(), RouteMap()
        self.tabs = StopTabs(session)
        banners = (self.error, self.away, self.silent, self.late, self.sent_back, self.flagged)
        frames = (self.picture, self.strip, self.again, self.reuse)
        body = column(
            *banners, self.problems, self.newer, self.result, *frames, self.map, self.tabs
        )
        body.setStretchFactor(self.picture, 3)
        body.setStretchFactor(self.tabs, 1)
        self.buttons = JobButtons(session.selected_job, job_actions)
        self.selection = label(look="muted", wrap=True)
        self.selection.hide()
        self._pages = QStackedLayout(self)
        nothing = label(tr("Select a job to see its frames and route."), "muted", wrap=True)
        nothing.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pages.addWidget(nothing)
        self._pages.addWidget(self._make_page(body))
        session.selected_job.detail_changed.connect(self._show_job)
        session.selected_job.picture_changed.connect(self._show_picture)
        session.queue_copy.forecast_changed.connect(self._show_lateness)
        job_actions.log_task = self.tabs.task
        self.strip.scrubbed.connect(session.selected_job.scrub_to)
        self.strip.chosen_changed.connect(self._show_render_again)
        self.again.asked.connect(self._render_again)
        self.again.other_file_wanted.connect(self._patch)
        self.reuse.render_anyway_wanted.connect(self._render_anyway)
        self.reuse.earlier_wanted.connect(self._compare)
        self.picture.double_clicked.connect(self._view_frame)
        self.map.stop_chosen.connect(self._pick_stop)
        self.tabs.log_wanted.connect(job_actions.show_log.trigger)

    def _make_page(self, body: QVBoxLayout) -> QFrame:
        """The scroll bar has a margin to itself, so that frames do not shift when it comes."""
        area, top = scrolling(body), column(self.title, self.about, spacing=3)
        area.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        bar, bottom = area.verticalScrollBar(), column(self.selection, self.buttons, spacing=4)
        bar.setEnabled(False)
        bar.rangeChanged.connect(lambda _, most: bar.setEnabled(most > 0))
        for part in (top, bottom):
            part.setContentsMargins(0, 0, 12, 0)
        page = column(top, area, bottom, spacing=10)
        page.setContentsMargins(16, 14, 4, 14)
        return frame(page)

    def show_selection(self, count: int) -> None:
        text = tr("{} jobs are selected.")
        self.selection.setText(text.format(f"{count:,}"))
        self.selection.setVisible(count > 1)

    def _show_job(self) -> None:
        before, job = self._job, self._session.selected_job.detail
        self._job = job
        self._pages.setCurrentIndex(job is not None)
        if job is None:
            self.tabs.log.tail.follow(None)
            return
        if before is None or before.id != job.id:
            self._picked_stop = None
            self.strip.clear_choice()
            if before is None or (before.kind == "command") != (job.kind == "command"):
                self.tabs.bar.setCurrentIndex(2 if job.kind == "command" else 0)
        self.title.setText(job.name)
        self.about.setText(_about(job, self._session.queue_copy.has_team))
        self._show_banners(job)
        framed = next((stop for stop in job.stop_details if stop.frames), None)
        if framed is not None:
            self.strip.show_stop(framed)
        self.strip.setVisible(framed is not None)
        self.map.setVisible(job.kind != "command")
        self.reuse.show_job(job, self._session.rights.may_change(job))
        self._show_render_again()
        self._show_picture()
        self._show_stop()

    def _show_banners(self, job: JobDetail) -> None:
        self.error.set_text(job.error or "" if job.state == "failed" else failed_branches(job))
        away = tr("{}. It goes on by itself when that is back.").format(job.activity)
        self.away.set_text(away if job.waiting_for else "")
        self.problems.show_job(job)
        newer = tr("Its file has been saved again.") if job.newer_save else ""
        if job.newer_version:
            newer = tr("There is a newer version, {}.").format(version_in(job.newer_version))
        self.newer.set_text(newer)
        self.sent_back.set_text(sent_back_text(job))
        self.flagged.set_text(flags_text(job))
        self._show_lateness()
        self.silent.set_text(tr("A task has been silent for unusually long.") if job.silent else "")
        value = tr("Result: {}").format(job.value[:300]) if job.value else ""
        approved = tr("Approved by {}.").format(job.reviewed_by) * (job.review == "approved")
        machines = ", ".join(map(self._session.farm.name_of, job.kept_off))
        kept_off = machines and tr("It is kept off {}.").format(machines)
        self.result.set_text(
            "\n".join(filter(None, (approved, locks_sentence(job), kept_off, value, job.recovered)))
        )

    def _show_lateness(self) -> None:
        """From the job's row, which follows the forecast more closely than its detail does."""
        job = self._session.queue_copy.jobs.get(self._job.id) if self._job else None
        self.late.set_text(lateness_sentence(job) if job and job.end_time is None else "")

    def _show_picture(self) -> None:
        job, selected_job = self._job, self._session.selected_job
        if job is None:
            return
        framed = any(stop.frames for stop in job.stop_details)
        self.picture.setVisible(bool(job.pictures) or (framed and job.state != "failed"))
        if selected_job.picture.isNull():
            caption = "" if job.pictures else tr("The first frame will appear here.")
        elif selected_job.frame is not None:
            caption = tr("frame {}").format(selected_job.frame)
        else:
            begun = any(stop.frames_done for stop in job.stop_details)
            caption = tr("newest frame") if begun and job.state != "done" else ""
        self.picture.show_image(selected_job.picture, caption)

    def _show_stop(self) -> None:
        if (job := self._job) is not None:
            picked = self._picked_stop
            stop = current_stop(job) if picked is None or picked >= len(job.stops) else picked
            self.map.show_job(job, stop)
            self.tabs.show_stop(job, stop)

    def _pick_stop(self, stop: int) -> None:
        self._picked_stop = stop
        self._show_stop()

    def _show_render_again(self) -> None:
        mine = self._job is not None and self._session.rights.may_change(self._job)
        chosen = self.strip.chosen() if mine else []
        self.picture.keep_height(bool(chosen))
        self.again.show_frames(self._job, chosen)

    def _refresh(self) -> None:
        if self._job is not None:
            self._session.actions.refresh([self._job])

    def _offer_remedies(self) -> None:
        if self._job is not None:
            corner = self._remedies.mapToGlobal(self._remedies.rect().bottomLeft())
            self.remedies_wanted.emit(self._session.queue_copy.find([self._job.id]), corner)

    def _patch(self) -> None:
        if (job := self._job) is not None:
            patch = partial(self._session.actions.patch, job, self.strip.chosen())
            title = tr("Which version should these frames come from?")
            file_dialogs.choose_like(self, title, job.newer_version or job.file, patch)

    def _render_anyway(self) -> None:
        if (job := self._job) is not None:
            self._session.actions.retry([job], frames_of(job.stop_details[0].frames_copied))

    def _view(self, frame: int | None, compare: bool = False) -> None:
        if self._job is not None and is_viewable(self._job):
            self._job_actions.view_wanted.emit([self._job.id], frame, compare)

    def _view_frame(self) -> None:
        self._view(self._session.selected_job.frame)

    def _compare(self) -> None:
        if self._job is not None:
            self._view(min(frames_of(self._job.stop_details[0].frames_changed), default=None), True)

    def _view_flag(self) -> None:
        if self._job is not None:
            self._view(min((frames_of(e)[0] for e in self._job.flags.values()), default=None))

    def _view_note(self) -> None:
        if self._job is not None:
            self._session.spawn(self.view_note(self._job.id))

    async def view_note(self, job_id: int) -> None:
        """Open the viewer on the frame of the job's newest note."""
        job = await self._session.connection.send(protocol.Show(job_id, False, False))
        frames = [note.frame for note in job.notes if note.frame is not None]
        if is_viewable(job):
            self._job_actions.view_wanted.emit([job_id], next(reversed(frames), None), False)

    def _render_again(self, latest: bool) -> None:
        if self._job is not None:
            self._session.actions.retry([self._job], self.strip.chosen(), latest)
            self.strip.clear_choice()


def _about(job: JobDetail, has_team: bool) -> str:
    frames = max((len(frames_of(stop.frames)) for stop in job.stop_details), default=0)
    return joined(
        tr("{} route").format(route_title(job.route)) if job.route else job.summary,
        counted(frames, tr("1 frame"), tr("{} frames")) if frames else "",
        f"{job.width}×{job.height}" if job.width else "",
        tr("{} a frame").format(duration(job.frame_seconds)) if job.frame_seconds else "",
        tr("job {}").format(job.id),
        tr("changed by {}").format(job.changed_by) if job.changed_by and has_team else "",
    )
