"""What tells whether a frame has the size and samples that a job asks for."""

import subprocess

import msgspec

from prioq_gui.common.errors import PrioQError
from prioq_gui.common.wording import counted
from prioq_gui.launch import detached, own_program

_SLACK = 2  # pixels, since renderers round a percentage or a region in their own ways


class Quality(msgspec.Struct, frozen=True):
    width: int
    height: int
    samples: int = 0  # 0 if it is not known

    def fits(self, width: int, height: int) -> bool:
        """Whether a frame has this size, or is a stereo pair of it."""
        return any(
            abs(width - across * self.width) <= _SLACK
            and abs(height - down * self.height) <= _SLACK
            for across, down in ((1, 1), (2, 1), (1, 2))
        )

    def mismatch(self, found: "Quality") -> str:
        """A clause on how a frame falls short of this, or nothing."""
        if self.width and not self.fits(found.width, found.height):
            return f"it is {found.width}×{found.height}, not {self.width}×{self.height}"
        if 0 < found.samples < self.samples:
            return f"it has {counted(found.samples, 'sample')}, not {self.samples:,}"
        return ""


def quality_of(path: str) -> Quality | None:
    """None if the header cannot be read."""
    from prioq_gui.recipes.media.pictures.read import UNREADABLE, read_header

    try:
        header = read_header(path)
    except UNREADABLE:
        return None
    return Quality(*header.geometry.size, header.samples)


def qualities_apart(paths: list[str]) -> list[Quality | None]:
    """`quality_of` each, in another process, so that no file can crash the queue's."""
    result = subprocess.run(
        own_program("recipe", "qualities"),
        input=msgspec.json.encode(paths),
        stdout=subprocess.PIPE,
        **detached(),
    )
    if result.returncode:
        raise PrioQError(f"The frames beside {paths[0]} could not be read, so none can be kept.")
    return msgspec.json.decode(result.stdout, type=list[Quality | None])
