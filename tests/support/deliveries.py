"""Sources whose every frame and moment can be told apart, and ways to read them off a movie."""

import re
import subprocess

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from prioq_gui.common.shipped import shipped
from tests.support.measure import ffmpeg

BEEPS = "aevalsrc='0.5*sin(2*PI*880*t)*lt(mod(t,1),0.1)*gte(t,1)':s=48000"  # at 1 s, 2 s and on


def counting_video(path, seconds=3, size="320x180", rate="24", more=()):
    """Frame n has the grey level 40 + 2n, and there is a beep on each second."""
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = f"color=black:size={size}:rate={rate},format=gray,geq=lum='40+mod(2*N,200)'"
    ffmpeg(
        *("-f", "lavfi", "-i", picture, "-f", "lavfi", "-i", BEEPS, "-t", seconds),
        *("-vf", "scale=in_range=pc:out_range=tv,format=yuv420p", "-crf", 4, *more, path),
    )
    return path


def counted(frames):
    """The number of each frame of a counting video."""
    middle = frames[:, frames.shape[1] // 2, frames.shape[2] // 2, 1]
    return np.round((middle - 40) / 2).astype(int)


def beeping_file(path, seconds):
    ffmpeg("-f", "lavfi", "-i", BEEPS, "-t", seconds, path)
    return path


def logo(path, colour=(255, 0, 0, 255)):
    Image.new("RGBA", (40, 40), colour).save(path)
    return path


def lufs(path):
    """By ffmpeg's other meter than the one that PrioQ uses."""
    command = ["ffmpeg", "-i", path, "-af", "loudnorm=print_format=json", "-f", "null", "-"]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    return [float(re.search(rf'"input_{key}" : "(.+)"', said)[1]) for key in ("i", "tp")]


def burnt_timecode(frame):
    """Reads the white signs at the bottom right, each by the digit that it is most like."""
    height = len(frame)
    ink = frame[height - height // 8 :, :, :3].min(axis=2) > 175
    edges = np.flatnonzero(np.diff(ink.any(axis=0), prepend=False, append=False)).reshape(-1, 2)
    signs = [_tight(ink[:, left:right]) for left, right in edges[-11:]]
    font, digits = ImageFont.truetype(shipped("fonts", "DejaVuSans.ttf"), 60), {}
    for digit in "0123456789":
        picture = Image.new("L", (80, 80))
        ImageDraw.Draw(picture).text((5, 0), digit, 255, font)
        digits[digit] = _tight(np.asarray(picture) > 128)
    read = [min(digits, key=lambda digit: abs(digits[digit] - sign).sum()) for sign in signs]
    return ":".join("".join(read[at : at + 2]) for at in (0, 3, 6, 9))


def _tight(ink):
    picture = Image.fromarray(ink.astype(np.uint8) * 255)
    return np.asarray(picture.crop(picture.getbbox()).resize((12, 18), Image.BOX)).astype(int)
