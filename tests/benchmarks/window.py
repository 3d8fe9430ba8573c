"""The real window's longest pauses with a huge queue, a huge job and a huge log. Needs a screen."""

import asyncio
import os
import sys
import time
from statistics import median

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from prioq_gui import __main__ as start
from prioq_gui.client import JobRequest
from prioq_gui.models.columns import Column
from prioq_gui.ui import main as window_main
from tests.benchmarks.bench import add_waiting, fresh_queue, megabytes
from tests.support.real_queue import write
from tests.ui.artist import Artist

JOBS = FRAMES = 100_000


class Pauses:
    """The gaps between the ticks of a timer that the GUI thread should serve every millisecond."""

    def __init__(self, queue):
        self._queue_pid = queue.status().pid
        self._timer = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer, timeout=self._tick)
        self._timer.start()
        self._start()

    def _start(self):
        self._last, self._longest = (time.perf_counter(), time.thread_time()), (0, 0)

    def _tick(self):
        now = time.perf_counter(), time.thread_time()
        gaps = (a - b for a, b in zip(now, self._last, strict=True))
        self._last, self._longest = now, tuple(map(max, gaps, self._longest))

    def report(self, name):
        wall, own = (seconds * 1000 for seconds in self._longest)
        memory = (
            f"window {megabytes(os.getpid()):.0f} MB, queue {megabytes(self._queue_pid):.0f} MB"
        )
        print(f"{name}: longest pause {wall:.0f} ms ({own:.0f} ms of its own work); {memory}")
        self._start()


async def until(condition):
    while not condition():
        await asyncio.sleep(0.05)


async def many_jobs(queue, artist, pauses, jobs=JOBS):
    jobs = int(jobs)
    await asyncio.to_thread(add_waiting, queue, jobs)
    table, view = artist.session.queue, artist.table_view
    await until(lambda: table.rowCount() == jobs and len(artist.session.queue_copy.running) == 4)
    pauses.report("loading")

    bar, frames = view.verticalScrollBar(), []
    for step in range(300):
        began = time.perf_counter()
        bar.setValue(bar.maximum() * step // 300)
        view.viewport().repaint()
        frames.append((time.perf_counter() - began) * 1000)
        await asyncio.sleep(0.016)
    slow = sorted(frames)[len(frames) * 95 // 100]
    print(f"a whole page of rows: median {median(frames):.1f} ms, 95% under {slow:.1f} ms")
    pauses.report("scrolling")

    bar.setValue(0)
    job = table.job(6).id
    await sweep(artist, artist.cell(job).center(), artist.cell(table.job(4).id).topLeft())
    await until(lambda: table.row_of(job) == 4)
    pauses.report("drag")
    await sweep(artist, artist.knob(job, 5), artist.knob(job, 1))
    await until(lambda: table.row_of(job) == jobs - 1)
    pauses.report("slider")

    nines = sum("9999" in str(number) for number in range(jobs))
    for typed, rows in (("shot 9999", nines), ("", jobs), ("$priority < 5", 1), ("", jobs)):
        QTest.keyClicks(artist.window.filter, typed) if typed else artist.window.filter.clear()
        await until(lambda rows=rows: table.rowCount() == rows)
    pauses.report("filter")
    view.sort_by(Column.JOB)
    await until(lambda: table.sorted_by is not None)
    pauses.report("sort")
    artist.session.view_choices.choose("group_by", "project")
    await until(lambda: table.grouped_by)
    table.fold_all(True)
    await until(lambda: table.rowCount() == 1)
    pauses.report("group and fold")


async def sweep(artist, start, end):
    artist.hold_mouse(start)
    for step in range(1, 61):
        QTest.mouseMove(artist.table_view.viewport(), start + QPoint(end - start) * step / 60)
        await asyncio.sleep(0.016)
    await asyncio.sleep(1)
    artist.let_go(end)


async def many_frames(queue, artist, pauses):
    queue.frame_recipe()
    request = JobRequest(file=str(write(queue.folder / "a.anim")), frames=f"1-{FRAMES}")
    await asyncio.to_thread(queue.client.add, request)
    for _ in range(3):
        await asyncio.sleep(20)
        pauses.report(artist.session.selected_job.detail.activity)


async def long_log(queue, artist, pauses):
    line = "sleep 3; yes 'Fra:1 Mem:10.5M | Rendering | Sample 1/128' | head -c 1000000000"
    job = await asyncio.to_thread(queue.add_shell, line)
    await until(lambda: artist.session.selected_job.detail)
    artist.window.job_actions.show_log.trigger()
    await asyncio.sleep(1)
    pauses.report("before the log")
    await until(lambda: artist.session.queue_copy.jobs[job].state == "done")
    await asyncio.sleep(1)
    assert artist.sheet.view.blockCount() > 100
    pauses.report("1 GB of log")


def in_real_window(work):
    """Start the window as `prioq` does, and close it once `work(artist)` has ended."""
    usual_opening = window_main._open

    async def drive(window):
        try:
            await until(lambda: window.session.queue_copy.loaded)
            await asyncio.sleep(2)
            await work(Artist(window, None))
        finally:
            QApplication.exit()

    def open_and_drive(window, paths):
        usual_opening(window, paths)
        window.session.spawn(drive(window)).add_done_callback(asyncio.Task.result)

    window_main._open, sys.argv = open_and_drive, ["prioq"]
    start.main()


def main(part, *size):
    with fresh_queue() as queue:
        in_real_window(lambda artist: PARTS[part](queue, artist, Pauses(queue), *size))


PARTS = {"jobs": many_jobs, "frames": many_frames, "log": long_log}

if __name__ == "__main__":
    main(*sys.argv[1:])
