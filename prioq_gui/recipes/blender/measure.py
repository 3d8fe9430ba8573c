"""Trial renders for "Ready by": what a frame costs, and how fewer samples would look."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from prioq_gui.common.errors import BadInputError
from prioq_gui.common.frames import unpack_frames
from prioq_gui.jobs.frame_cost import FrameCost
from prioq_gui.recipes.blender.log import BlenderLog
from prioq_gui.recipes.blender.render import command_for, scene_file
from prioq_gui.recipes.blender.scripts import message_in
from prioq_gui.recipes.media.reading import Reading
from prioq_gui.recipes.running.task import RunningTask


def time_frames(task: RunningTask, is_busy: bool) -> FrameCost:
    frames = sorted(unpack_frames(task.order.stop.frames))
    # The middle frame, and those in the middle of the first and last third.
    chosen = [*dict.fromkeys(frames[len(frames) * sixths // 6] for sixths in (3, 1, 5))]
    orders = {"frames": chosen, "is_busy": is_busy, "started": time.time()}
    with _trial(task, orders) as (answer, _):
        return msgspec.convert(answer | {"can_skip": not task.settings["simulate"]}, FrameCost)


def show_samples(task: RunningTask, samples: int) -> list[bytes]:
    from prioq_gui.recipes.media.pictures.read import read_picture
    from prioq_gui.recipes.media.pictures.write import write_picture

    frames = sorted(unpack_frames(task.order.stop.frames))
    reading, jpegs = Reading.of({"look": task.settings["look"]}), []
    orders = {"frames": [frames[len(frames) // 2]], "show": [samples, task.order.stop.samples]}
    with _trial(task, orders) as (_, folder):
        for number in range(2):
            picture = read_picture(min(folder.glob(f"shown-{number}*")), reading)
            write_picture(jpeg := folder / "picture.jpg", picture.for_screen())
            jpegs.append(jpeg.read_bytes())
    return jpegs


@contextmanager
def _trial(task: RunningTask, orders: dict[str, Any]) -> Iterator[tuple[dict[str, Any], Path]]:
    """The script's answer, and the folder with its files."""
    with tempfile.TemporaryDirectory(prefix="prioq-") as folder:
        orders |= {"folder": folder, "full": task.order.stop.samples, "card_number": 0}
        command = command_for(task, scene_file(task), "measure.py", Path(folder), orders)
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        log = BlenderLog(task.order.source.name, folder)
        for line in result.stdout.decode(errors="replace").splitlines():
            message = message_in(line) or {}
            if "refused" in message:
                raise BadInputError(message["refused"])
            if "done" in message:
                yield message["done"], Path(folder)
                return
            log.hear(line)
        raise log.as_error(result.returncode)
