"""Describes the forecast, and previews how a drag would change it."""

from datetime import datetime
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from prioq_gui.api import protocol
from prioq_gui.api.views import LATE_SECONDS, Forecast, JobView
from prioq_gui.models.attention import Attention
from prioq_gui.models.connection import QueueConnection
from prioq_gui.models.drop_target import DropTarget
from prioq_gui.models.formatting import counted, duration, moment, tr
from prioq_gui.models.job_text import lateness_sentence
from prioq_gui.models.queue_copy import QueueCopy
from prioq_gui.models.refresher import Refresher
from prioq_gui.models.short_names import neighbours_of, short_name

_LONGEST_NAME = 24


class Headline(NamedTuple):
    text: str
    look: str  # "good", "caution" or "muted"


class ForecastModel(QObject):
    changed = Signal()

    def __init__(
        self, connection: QueueConnection, queue_copy: QueueCopy, attention: Attention
    ) -> None:
        super().__init__()
        self._connection, self._queue_copy = connection, queue_copy
        self._attention = attention
        self._move: protocol.Move | None = None
        self.if_dropped: Forecast | None = None
        self._fetching = Refresher(connection, self._fetch)
        queue_copy.forecast_changed.connect(self.changed)
        attention.changed.connect(self.changed)

    @property
    def shown(self) -> Forecast | None:
        return self.if_dropped or self._queue_copy.forecast

    def preview_move(self, jobs: list[JobView], target: DropTarget | None) -> None:
        """Fetch the forecast for moving these jobs to `target`. With None, end the preview."""
        move = target and protocol.Move([job.id for job in jobs], target.neighbour.id, target.side)
        if move != self._move:
            self._move, self.if_dropped = move, None
            self._fetching.request()
            self.changed.emit()

    async def _fetch(self) -> None:
        if (move := self._move) is not None:
            forecast = await self._connection.send(protocol.GetForecast(move))
            if move == self._move:
                self.if_dropped = forecast
                self.changed.emit()

    def effect(self) -> str:
        """Describe the previewed move: who would be late, else on time, else when it is ready."""
        before, after = self._queue_copy.forecast, self.if_dropped
        if before is None or after is None or self._move is None:
            return ""
        was, would_be = self._lateness(before), self._lateness(after)
        worse = {key: by for key, by in would_be.items() if by >= was.get(key, 0) + LATE_SECONDS}
        if worse:
            return self._worst(worse, tr("{} would miss {} by {}"))
        for job in self._queue_copy.find(was.keys() - would_be.keys()):
            if job.due is not None and job.id in after.jobs:
                return tr("{} would make {}").format(self._name(job), moment(job.due))
        times = [after.jobs[key].ready_time for key in self._move.jobs if key in after.jobs]
        return tr("ready by {}").format(moment(max(times))) if times else ""

    def headline(self) -> Headline:
        forecast = self.shown
        if forecast is None or not forecast.jobs:
            return Headline("", "muted")
        if effect := self.effect():
            late = self._lateness(forecast)
            return Headline(tr("If you drop it here: {}").format(effect), "caution" if late else "")
        end = moment(max(each.ready_time for each in forecast.jobs.values()))
        left_out = self._queue_copy.unfinished > len(forecast.jobs)
        some = counted(len(forecast.jobs), tr("1 job ready by"), tr("{} jobs ready by"))
        text = f"{some if left_out else tr('Everything ready by')} {end}"
        if forecast.paused:
            text = tr("{}, if resumed now").format(text)
        return Headline(text, "muted" if self.late_jobs() else "good")

    def late_jobs(self) -> list[JobView]:
        """Those that the shown forecast makes late, and those outside it that are late already."""
        forecast, late = self.shown, self._attention.jobs["late"]
        if forecast is not None:
            late = (late - forecast.jobs.keys()) | self._lateness(forecast).keys()
        return self._queue_copy.find(late)

    def late_line(self) -> str:
        """Empty during a drag, when the headline says who would be late."""
        if self.if_dropped is not None or not (late := self.late_jobs()):
            return ""
        if len(late) > 1:
            is_paused = self.shown is not None and self.shown.paused
            text = tr("{} jobs would be late") if is_paused else tr("{} jobs are late")
            return text.format(f"{len(late):,}")
        if self.shown and (lateness := self._lateness(self.shown)):
            return self._worst(lateness, tr("{} will miss {} by {}"))
        return tr("{} is past its due time").format(self._name(late[0]))

    def guess_note(self) -> str:
        outlooks = self.shown.jobs.values() if self.shown else ()
        guessed = sum(each.basis == "guess" for each in outlooks)
        text = (tr("1 job is only a guess so far"), tr("{} jobs are only guesses so far"))
        return counted(guessed, *text) if guessed else ""

    def _lateness(self, forecast: Forecast) -> dict[int, float]:
        seconds = {
            job.id: (forecast.jobs[job.id].ready_time - job.due).total_seconds()
            for job in self._queue_copy.find(forecast.jobs)
            if job.due is not None
        }
        return {job_id: by for job_id, by in seconds.items() if by >= LATE_SECONDS}

    def _worst(self, lateness: dict[int, float], text: str) -> str:
        job = self._queue_copy.jobs[max(lateness, key=lateness.__getitem__)]
        assert job.due is not None
        others = tr(" (and {} more)").format(len(lateness) - 1) if len(lateness) > 1 else ""
        return text.format(self._name(job), moment(job.due), duration(lateness[job.id])) + others

    def _name(self, job: JobView) -> str:
        others = self._queue_copy.find(self.shown.jobs if self.shown else ())
        return short_name(job.name, _LONGEST_NAME, neighbours_of(tuple(e.name for e in others)))


def explain_ready(job: JobView) -> str:
    """A tooltip with the job's ready time, its range, and what the estimate is based on."""
    if job.end_time is not None or job.ready_time is None or job.ready_basis is None:
        ended = moment(job.end_time) if job.end_time else ""
        return "\n".join(filter(None, (ended, lateness_sentence(job))))
    span = job.ready_range(datetime.now().astimezone())
    bases = {
        "measured": tr("Going by its own work so far."),
        "earlier": tr("Going by the last version of this shot."),
        "similar": tr("Going by other jobs of its kind."),
        "guess": tr("A guess: nothing like it has run here yet."),
    }
    lines = (
        tr("Most likely ready at {}.").format(moment(job.ready_time)),
        tr("It could be from {} to {}.").format(*map(moment, span)) if span else "",
        tr("That is {} after it is due.").format(duration(job.lateness)) if job.late else "",
        bases[job.ready_basis],
    )
    return "\n".join(filter(None, lines))
