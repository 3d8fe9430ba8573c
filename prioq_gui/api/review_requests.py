"""The requests of the viewer, of notes and of cuts."""

# ruff: noqa: RUF012  (ruff cannot see that a `Request` is a `Struct`, which copies its defaults)

from prioq_gui.api.protocol_core import Added, Request
from prioq_gui.api.review import ClipName, ClipView, FrameImage, Pixel, Showing, Stroke


class GetClips(Request[list[ClipView]], tag="clips"):
    clips: list[ClipName]


class PrepareToView(Request[None], tag="prepare_view"):
    """Start a decoder, and load the job's view, which take most of a first frame's time."""

    job: int


class GetFrame(Request[FrameImage], tag="frame"):
    clip: ClipName
    frame: int
    showing: Showing = Showing()


class Examine(Request[None], tag="examine"):
    """Look for frames to flag among those that these jobs have now. The jobs' updates follow."""

    jobs: list[int]


class GetPixel(Request[Pixel], tag="pixel"):
    clip: ClipName
    frame: int
    place: tuple[float, float]  # across and down, from 0 to 1
    layer: str = ""


class GetSound(Request[bytes], tag="sound"):
    """One piece, counted from the clip's first frame. It is shorter where the sound ends."""

    clip: ClipName
    piece: int


class FindChanges(Request[list[int]], tag="changes"):
    """Of these pairs of frames, the first numbers of those whose pixels differ."""

    clip: ClipName
    other: ClipName
    pairs: list[tuple[int, int]]


class GetOpener(Request[list[str]], tag="opener"):
    """The command that opens a job's file in the program that renders it."""

    job: int


class AddNote(Request[None], tag="note"):
    job: int
    text: str
    frame: int | None = None
    strokes: list[Stroke] = []


class GetDrawing(Request[list[Stroke]], tag="drawing"):
    note: int


class RemoveNote(Request[None], tag="remove_note"):
    note: int


class Approve(Request[None], tag="approve"):
    jobs: list[int]


class SendBack(Request[None], tag="send_back"):
    """The text and strokes become a note, on `frame` or else on the first of `frames`."""

    job: int
    text: str
    frames: str = ""
    frame: int | None = None
    strokes: list[Stroke] = []


class ClearReview(Request[None], tag="clear_review"):
    jobs: list[int]


class MakeCut(Request[Added], tag="cut"):
    """Add a job that makes one movie of these, from the frames that they have now."""

    jobs: list[int]
    output: str
    submission: str
    cwd: str = ""
    environment: dict[str, str] = {}
    replace: bool = False


class GetTimeline(Request[str], tag="timeline"):
    """These jobs end to end, as the text of an OpenTimelineIO file."""

    jobs: list[int]
    name: str
