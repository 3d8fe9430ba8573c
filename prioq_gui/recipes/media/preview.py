"""A small movie of the frames so far.

It is made from the frames' thumbnails, in blocks. Only blocks with a new frame are encoded
again; the rest are copied.
"""

import io
import os
import shutil
import zlib
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from prioq_gui.common.files import patiently
from prioq_gui.common.frames import unpack_frames
from prioq_gui.jobs import task_messages
from prioq_gui.recipes.encode.plan import USUAL_FPS
from prioq_gui.recipes.media.description import Geometry
from prioq_gui.recipes.media.ffmpeg import run_ffmpeg
from prioq_gui.recipes.media.movie_formats import FORMATS, frame_rate
from prioq_gui.recipes.media.sequences import names_in, usual_step
from prioq_gui.recipes.media.video import filters
from prioq_gui.recipes.media.video.probe import probe
from prioq_gui.recipes.programs.find import Tools

BLOCK_FRAMES = 100


def update_preview(order: task_messages.TaskOrder) -> int:
    """Bring the preview up to date, and return how many frames it has."""
    folder, tools = Path(order.folder), Tools(order.programs, order.folder)
    pictures, blocks_folder = folder / task_messages.FRAME_PICTURES, folder / "preview"
    frames = sorted(unpack_frames(order.stop.frames))
    shown = _pictures_to_show(order, frames)
    blocks: dict[int, list[int]] = {}
    for index, frame in enumerate(frames):
        if frame in shown:
            blocks.setdefault(index // BLOCK_FRAMES, []).append(frame)
    if not blocks:
        return 0
    blocks_folder.mkdir(exist_ok=True)
    rate = frame_rate(order.source.fps or USUAL_FPS) / usual_step(frames)
    own = (path for path in shown.values() if path.parent == pictures)
    video = probe(next(own, next(iter(shown.values()))), tools)
    target = filters.Target(format=FORMATS["h264"], geometry=video.geometry, rate=rate)
    chain = [
        *filters.from_video(video, target, blocks_folder),
        *filters.finishing(target, blocks_folder),
    ]
    new = {passenger.frame for passenger in order.passengers}
    partial = f".{os.getpid()}.mp4"
    names = []
    for number, members in blocks.items():
        # The name shows a block that frames joined while this was running.
        paths = [shown[frame] for frame in members]
        names.append(f"{number}-{zlib.crc32(b''.join(map(os.fsencode, paths))):x}.mp4")
        if new.isdisjoint(members) and (blocks_folder / names[-1]).exists():
            continue
        arguments = [
            *("-f", "image2pipe", "-c:v", "mjpeg", "-framerate", str(rate), "-i", "pipe:0"),
            *("-vf", ",".join(chain), *target.format.video_arguments()),
            *("-preset", "ultrafast", "-crf", "23", "-threads", "1", partial),
        ]
        run_ffmpeg(
            tools, arguments, blocks_folder, feed=_jpegs(paths, pictures, video.geometry), log=False
        )
        patiently(os.replace, blocks_folder / partial, blocks_folder / names[-1])
    if len(names) == 1:
        shutil.copyfile(blocks_folder / names[0], blocks_folder / partial)
    else:
        listing = "".join(f"file {name}\n" for name in names)
        (blocks_folder / "blocks.txt").write_text(listing, encoding="ascii")
        joining = ["-f", "concat", "-i", "blocks.txt", "-c", "copy", partial]
        run_ffmpeg(tools, joining, blocks_folder, log=False)
    patiently(os.replace, blocks_folder / partial, folder / task_messages.PREVIEW_NAME)
    for stale in set(names_in(str(blocks_folder))).difference(names):
        (blocks_folder / stale).unlink(missing_ok=True)
    return sum(map(len, blocks.values()))


def _pictures_to_show(order: task_messages.TaskOrder, frames: list[int]) -> dict[int, Path]:
    """By frame. A render that fills in coarse to fine shows its draft, or holds, in the gaps."""
    found: dict[int, Path] = {}
    for job_folder in filter(None, [order.draft_folder, order.folder]):
        folder = Path(job_folder, task_messages.FRAME_PICTURES)
        present = set(names_in(str(folder)))
        found |= {frame: folder / f"{frame}.jpg" for frame in frames if f"{frame}.jpg" in present}
    last = max(found, default=0)
    for before, frame in pairwise(frames if order.stop.coarse_first else ()):
        if before in found and frame < last:
            found.setdefault(frame, found[before])
    return found


def _jpegs(paths: list[Path], own_folder: Path, geometry: Geometry) -> Iterator[bytes]:
    """A draft's are brought to the final's size, since ffmpeg needs one size throughout."""
    from PIL import Image

    for path in paths:
        if path.parent == own_folder:
            yield path.read_bytes()
        else:
            with Image.open(path) as picture, io.BytesIO() as jpeg:
                picture.resize(geometry.size).save(jpeg, "JPEG", quality=90)
                yield jpeg.getvalue()
