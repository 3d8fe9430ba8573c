"""The sound of a clip, as plain samples."""

import os

from prioq_gui.api.review import SOUND_PIECE_SECONDS, SOUND_RATE, SOUND_SAMPLE_BYTES
from prioq_gui.common.errors import BadInputError
from prioq_gui.jobs.clips import Frame
from prioq_gui.recipes.guests.access import check_still_within
from prioq_gui.recipes.media.ffmpeg import decoding
from prioq_gui.recipes.media.video.probe import probe
from prioq_gui.recipes.programs.find import Tools

_RUN_UP_SECONDS = 0.5  # a decoder's first samples after a seek are not whole


def sound_piece(frame: Frame, piece: int, tools: Tools) -> bytes:
    """The first track, in stereo. In a movie, time counts from its first frame."""
    check_still_within(frame.within, [frame.path])
    video = None if frame.index is None else probe(frame.path, tools)
    lead = video.start - video.file_start if video else 0.0
    start = lead + piece * SOUND_PIECE_SECONDS
    seek = max(start - _RUN_UP_SECONDS, 0)
    skipped = round((start - seek) * SOUND_RATE)
    chain = f"aresample={SOUND_RATE}:async=1:first_pts=0,atrim=start_sample={skipped}"
    after = ["-map", "0:a:0", "-af", chain, "-ac", "2", "-f", "s16le"]
    with decoding(tools, ["-ss", f"{seek:.6f}"] * bool(seek), frame.path, after) as process:
        assert process.stdout is not None
        samples = process.stdout.read(SOUND_PIECE_SECONDS * SOUND_RATE * SOUND_SAMPLE_BYTES)
        if not samples and process.wait() and not piece:
            raise BadInputError(f"The sound of {os.path.basename(frame.path)} cannot be decoded.")
        process.kill()
    return samples
