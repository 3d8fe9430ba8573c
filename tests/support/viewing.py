"""Jobs whose every frame can be told by its colour, and asking for them as the viewer does."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from prioq_gui.api import review_requests as requests
from prioq_gui.api.review import ClipName, Showing
from tests.support.measure import ffmpeg
from tests.support.media import make_picture

COUNTING = "color=black:size=64x48:rate={rate},format=gray,geq=lum='4*mod(N,60)'"


def numbered_frames(folder, frames, blue=0, size=(64, 48), name="shot.{:04d}.png"):
    """The red of each is four times its number. Returns the first."""
    paths = [
        make_picture(Path(folder, name.format(n)), (4 * n / 255, 0.5, blue / 255), size)
        for n in frames
    ]
    return paths[0]


def numbered_video(path, seconds=2, *arguments, rate=24, sound=()):
    """The grey of each frame is four times its index."""
    picture = ["-f", "lavfi", "-i", COUNTING.format(rate=rate), "-t", seconds]
    ffmpeg(*sound, *picture, "-pix_fmt", "yuv420p", *arguments, path)
    return path


def clip(client, job, version="own"):
    return client.send(requests.GetClips([ClipName(job, version)]))[0]


def frame(client, job, number, version="own", **showing):
    """As 8-bit RGB."""
    image = client.send(requests.GetFrame(ClipName(job, version), number, Showing(**showing)))
    if image.jpeg:
        return np.asarray(Image.open(io.BytesIO(image.jpeg))).astype(int)
    pixels = np.fromfile(image.file, np.uint8).reshape(image.height, image.width, 4)
    return pixels[:, :, 2::-1].astype(int)


def number_of(pixels):
    return round(pixels[pixels.shape[0] // 2, pixels.shape[1] // 2, 0] / 4)


def red_on(*frames, last=4):
    """`changes` for a scene whose sky is red on these frames, and otherwise blue."""
    return f"""
colour = scene.world.node_tree.nodes["Background"].inputs[0]
for frame in range(1, {last + 1}):
    colour.default_value = (1, 0, 0, 1) if frame in {frames} else (0, 0, 1, 1)
    colour.keyframe_insert("default_value", frame=frame)
"""


def skies(pictures):
    return "".join("RGB"[picture[2, 2, :3].argmax()] for picture in pictures)
