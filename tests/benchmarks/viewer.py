"""The real viewer's start, dropped frames, pauses, memory and sound: hd, 4k, long or sound.

It needs a screen.
"""

import asyncio
import os
import sys
import time
from itertools import pairwise
from typing import ClassVar

import miniaudio
import numpy as np
import OpenImageIO as oiio
from PySide6.QtCore import QEvent, QObject

from tests.benchmarks.bench import fresh_queue, megabytes
from tests.benchmarks.window import Pauses, in_real_window, until
from tests.support.made_files import beeping
from tests.support.media import make_scene
from tests.support.viewing import numbered_video

SCENE = """
scene.render.resolution_x, scene.render.resolution_y = {}, {}
scene.render.image_settings.file_format, scene.render.image_settings.color_depth = "OPEN_EXR", "16"
scene.render.filepath = "//render/shot_"
"""


class Paints(QObject):
    """When each frame was first on the canvas."""

    def __init__(self, canvas):
        super().__init__()
        self.canvas, self.seen = canvas, []
        canvas.installEventFilter(self)

    def eventFilter(self, watched, event):
        if event.type() != QEvent.Type.Paint:
            return False
        watched.paintEvent(event)
        if (key := watched.painted) and (not self.seen or self.seen[-1][1] != key.frame):
            self.seen.append((time.perf_counter(), key.frame))
        return True


def rendered(queue, width, height, count):
    """Blender renders the first frame, in its own view. The rest are links, which the job keeps."""
    scene = make_scene(queue.folder / "shot.blend", count, SCENE.format(width, height))
    first = queue.wait_for(queue.add(scene, "--frames", "1"), "done").outputs[0]
    for frame in range(2, count + 1):
        os.link(first, first.replace("0001", f"{frame:04d}"))
    return queue.wait_for(queue.add(scene, "--existing", "keep"), "done").id


def many(queue, count=10_000):
    first = queue.folder / "long" / "shot.00001.exr"
    first.parent.mkdir()
    pixels = np.random.default_rng(1).random((540, 960, 3)).astype(np.float16)
    assert oiio.ImageBuf(pixels).write(str(first))
    for frame in range(2, count + 1):
        os.link(first, first.with_name(f"shot.{frame:05d}.exr"))
    return queue.add(first, "--hold")


async def opened(artist, job):
    """As a person does: the job is selected, and a second later Space is pressed."""
    await until(lambda: job in artist.session.queue_copy.jobs)
    artist.window.tabs.setCurrentIndex(artist.session.queue_copy.jobs[job].end_time is not None)
    artist.window.jobs.table_view.choose([job])
    await asyncio.sleep(1)
    began = time.perf_counter()
    artist.window.job_actions.play.trigger()
    paints = Paints((viewer := artist.window.launcher.viewer).canvas)
    await until(lambda: paints.seen)
    print(f"First frame: {paints.seen[0][0] - began:.2f} s")
    return viewer, paints


async def play(queue, artist, job, count, zoom=None, most_mb=2000):
    artist.session.preferences.set("viewer_mb", most_mb)
    pauses = Pauses(queue)
    viewer, paints = await opened(artist, job)
    pauses.report("opening")
    viewer.canvas.zoom_to(zoom)
    cache, player, began = viewer.viewing.cache, viewer.viewing.player, time.perf_counter()
    await until(lambda: len(cache.frames) >= count or cache.bytes > 0.9 * cache.most_bytes)
    print(f"Loaded {len(cache.frames) / (time.perf_counter() - began):.1f} frames a second")
    pauses.report("loading")
    paints.seen.clear()
    player.play(1)
    await asyncio.sleep(20)
    player.play(0)
    steps = [(b - a) % count for (_, a), (_, b) in pairwise(paints.seen)]
    rate = sum(steps) / (paints.seen[-1][0] - paints.seen[0][0])
    print(f"Played at {rate:.2f} fps, and dropped {sum(steps) - len(steps)} of {sum(steps)}")
    pauses.report("playing")
    for step in range(100):
        player.seek(step * 37 * count // 1000 % count)
        await asyncio.sleep(0.03)
    pauses.report("scrubbing")
    decoders = [megabytes(e.pid) for e in queue.processes() if "--role=decoder" in e.cmdline()]
    print(f"Cache {cache.bytes / 1e6:.0f} of {most_mb} MB; decoders {[*map(round, decoders)]} MB")


class Silent(miniaudio.PlaybackDevice):
    """miniaudio's null device, which takes samples in real time. It notes when each beep is due."""

    beeps: ClassVar = []

    def __init__(self, **options):
        super().__init__(backends=[miniaudio.Backend.NULL], **options)
        self.backend = "Silent"
        self.buffered = (options["callback_periods"] - 1) * options["buffersize_msec"] / 1000

    def start(self, feeder):
        def listen():
            count = yield b""
            while True:
                now, block = time.perf_counter(), feeder.send(count)
                loud = np.flatnonzero(np.frombuffer(block, np.int16)[::2] > 1000)
                if loud.size and now - max(self.beeps, default=0) > 0.5:
                    self.beeps.append(now + self.buffered + loud[0] / self.sample_rate)
                count = yield block

        next(listener := listen())
        super().start(listener)


async def sound(artist, job):
    """When each beep leaves the device's buffer, against when its frame is painted."""
    miniaudio.PlaybackDevice = Silent
    viewer, paints = await opened(artist, job)
    await asyncio.sleep(5)
    viewer.viewing.player.play(1)
    await asyncio.sleep(30)
    due = [time for time, frame in paints.seen if frame % 24 == 13]
    lags = [1000 * min((beep - each for each in due), key=abs) for beep in Silent.beeps]
    print(f"{len(lags)} of {len(due)} beeps, from {min(lags):+.0f} to {max(lags):+.0f} ms")


def main(which):
    with fresh_queue() as queue:
        queue.set("previews", False)
        queue.set("flag_frames", False)
        if which == "sound":
            job = queue.add(numbered_video(queue.folder / "a.mp4", 12, sound=beeping(12)), "--hold")
            return in_real_window(lambda artist: sound(artist, job))
        job, *more = {
            "hd": lambda: (rendered(queue, 1920, 1080, 100), 100),
            "4k": lambda: (rendered(queue, 3840, 2160, 40), 40, 1.0, 500),
            "long": lambda: (many(queue), 10_000, None, 500),
        }[which]()
        return in_real_window(lambda artist: play(queue, artist, job, *more))


if __name__ == "__main__":
    main(*sys.argv[1:])
