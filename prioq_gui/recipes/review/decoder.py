"""The decoder process. It answers a JSON line with another, until its input ends."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from prioq_gui.common.errors import PrioQError
from prioq_gui.common.wording import explain_os_error
from prioq_gui.jobs import clips
from prioq_gui.recipes.programs.find import Tools

if TYPE_CHECKING:
    from prioq_gui.recipes.review.frames import FrameReader


def main(arguments: list[str]) -> int:
    """The argument is a folder for temporary files."""
    tempfile.tempdir = arguments[0]
    answers = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # since libraries print
    with contextlib.ExitStack() as stack, contextlib.suppress(BrokenPipeError):

        @cache
        def reader() -> "FrameReader":
            from prioq_gui.recipes.review.frames import FrameReader

            return stack.enter_context(contextlib.closing(FrameReader()))

        pipe = stack.enter_context(open(answers, "wb", buffering=0))
        for line in sys.stdin.buffer:
            answer = _answered(msgspec.json.decode(line, type=clips.Asked), reader)
            rest = memoryview(msgspec.json.encode(answer) + b"\n")
            while rest:
                rest = rest[pipe.write(rest) :]
    return 0


def _answered(asked: clips.Asked, reader: Callable[[], "FrameReader"]) -> clips.Answered:
    question, tools = asked.question, Tools(asked.programs, "", asked.search_path)
    try:
        return clips.Answered(msgspec.Raw(msgspec.json.encode(_result(question, tools, reader))))
    except PrioQError as error:
        return clips.Answered(error=str(error))
    except OSError as error:
        return clips.Answered(error=explain_os_error(error, tempfile.gettempdir()))
    except MemoryError:
        return clips.Answered(error="There is not enough memory for this picture.")


def _result(question: clips.Question, tools: Tools, reader: Callable[[], "FrameReader"]) -> object:
    """Each imports only what it needs, since the first frame waits for that."""
    match question:
        case clips.Prepare(reading):
            from prioq_gui.recipes.review.drawing import load_view

            load_view(reading)
            return None
        case clips.Describe(frame):
            return reader().describe(frame, tools)
        case clips.Draw(frame, showing, file):
            from prioq_gui.recipes.review.drawing import draw

            return draw(reader(), tools, frame, showing, file)
        case clips.Pick(frame, place, layer):
            from prioq_gui.recipes.review.drawing import pick

            return pick(reader().picture(frame, tools, layer), place)
        case clips.Listen(frame, piece):
            from prioq_gui.recipes.review.sound import sound_piece

            return sound_piece(frame, piece, tools)
        case clips.Differ(frame, other):
            from prioq_gui.recipes.review.flags import differ

            return differ(reader().picture(frame, tools), reader().picture(other, tools))
        case clips.Measure(frame):
            from prioq_gui.recipes.review.flags import MEASURED_WIDTH, measure

            return measure(reader().picture(frame, tools, movie_width=MEASURED_WIDTH))
        case clips.IsOdd(outlines):
            from prioq_gui.recipes.review.flags import is_odd

            return is_odd(outlines)
