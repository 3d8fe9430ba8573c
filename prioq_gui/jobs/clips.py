"""The files behind a clip, and what the queue asks of the process that decodes them."""

from typing import Any

from msgspec import Raw, Struct

from prioq_gui.api.review import FlagKind, Showing

CUT_EXTENSION = ".prioq-cut"
CUT_FORMAT = 1


class Frame(Struct, kw_only=True):
    path: str
    index: int | None = None  # in a movie, from 0
    size: tuple[int, int] | None = None  # of a movie's picture, without its padding
    reading: dict[str, Any] = {}  # the fields of a `Reading`
    within: list[str] | None = None  # folders that the path may not lead out of


class Clip(Struct, kw_only=True):
    name: str
    first: int
    length: int
    step: int = 1
    fps: float
    width: int = 0
    height: int = 0
    pixel_aspect: float = 1.0
    pictures: dict[int, str] = {}  # by frame
    movie: str = ""
    sound: str = ""  # a file whose sound starts with the first frame
    reading: dict[str, Any] = {}
    within: list[str] | None = None

    def frame(self, number: int) -> Frame | None:
        index = number - self.first if self.movie else None
        path = self.movie or self.pictures.get(number)
        if not path or not 0 <= number - self.first < self.length:
            return None
        size = (self.width, self.height) if self.movie else None
        return Frame(path=path, index=index, size=size, reading=self.reading, within=self.within)

    def sound_source(self) -> Frame | None:
        if not self.sound:
            return None
        return self.frame(self.first) if self.sound == self.movie else Frame(path=self.sound)


class CutList(Struct, kw_only=True):
    """The file from which a job makes the movie of a cut."""

    format: int
    movie: str  # its name
    clips: list[Clip]


class MovieFacts(Struct, kw_only=True):
    frames: int
    fps: float
    width: int
    height: int
    pixel_aspect: float
    has_sound: bool


class Measures(Struct):
    kinds: list[FlagKind]  # that the frame has whatever its neighbours are like
    outline: bytes  # a tiny picture of it


class Describe(Struct, tag=True):
    frame: Frame


class Draw(Struct, tag=True):
    frame: Frame
    showing: Showing
    file: str  # for the pixels; with none, the answer holds a JPEG


class Pick(Struct, tag=True):
    frame: Frame
    place: tuple[float, float]
    layer: str


class Listen(Struct, tag=True):
    frame: Frame  # of the file with the sound
    piece: int


class Differ(Struct, tag=True):
    frame: Frame
    other: Frame


class Measure(Struct, tag=True):
    frame: Frame


class IsOdd(Struct, tag=True):
    outlines: list[bytes]  # of five frames in a row; the outer two may be empty


class Prepare(Struct, tag=True):
    reading: dict[str, Any]


Question = Prepare | Describe | Draw | Pick | Listen | Differ | Measure | IsOdd


class Asked(Struct):
    question: Question
    programs: dict[str, str]
    search_path: str | None


class Answered(Struct):
    result: Raw = Raw(b"null")
    error: str = ""
