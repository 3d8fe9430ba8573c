"""Tells the desktop when jobs end while no window is open."""

import asyncio
import time

from prioq_gui.common import show_notification
from prioq_gui.jobs.changes import Changes
from prioq_gui.service.queue import Queue

_SECONDS_BETWEEN_NOTIFICATIONS = 60.0
_NAMES_TOLD = 3


class Notifier:
    """Gathers the ends of jobs, so that a thousand make a few notifications."""

    def __init__(self, queue: Queue) -> None:
        self._windows: set[object] = set()  # those open, which notify by themselves
        self._queue = queue
        self._working: set[int] = set()
        self._ended: list[tuple[str, str | None]] = []  # names, with the errors of failures
        self._last_told = -_SECONDS_BETWEEN_NOTIFICATIONS
        self._working.update(run.live.id for run in queue.state_machine.runs.values())
        queue.on_save(self._hear)

    def window_opened(self, window: object) -> None:
        self._windows.add(window)

    def window_closed(self, window: object) -> None:
        self._windows.discard(window)

    def _hear(self, changes: Changes) -> None:
        self._working.update(run.live.id for run in changes.start)
        for job_id in self._working.intersection(changes.progress):
            live = changes.progress[job_id]
            if live.progress.end or live.state == "failed":
                self._working.remove(job_id)
                if live.state != "cancelled" and not self._windows:
                    self._ended.append((live.job.name, live.error))

    def tick(self) -> None:
        rested = time.monotonic() - self._last_told > _SECONDS_BETWEEN_NOTIFICATIONS
        if self._ended and (rested or not self._queue.has_work):
            ended, self._ended, self._last_told = self._ended, [], time.monotonic()
            if self._queue.settings.notify:
                self.tell(*summarise(ended))

    def tell(self, title: str, text: str) -> None:
        if not self._windows:
            asyncio.get_running_loop().run_in_executor(None, show_notification.notify, title, text)


def summarise(ended: list[tuple[str, str | None]]) -> tuple[str, str]:
    failed = [(name, error) for name, error in ended if error]
    if len(ended) == 1:
        name, error = ended[0]
        return (f"{name} failed", error) if error else (f"{name} is done", "PrioQ finished it.")
    done = len(ended) - len(failed)
    title = f"{done} done, {len(failed)} failed" if failed else f"{done} jobs are done"
    names = [name for name, _ in failed or ended]
    text = ", ".join(names[:_NAMES_TOLD])
    if len(names) > _NAMES_TOLD:
        text += f" and {len(names) - _NAMES_TOLD} more"
    return title, f"Failed: {text}" if failed else text
