"""Reading a .cube LUT, with no library, so that the queue can refuse a wrong one at once."""

import math
import os
import re
from pathlib import Path

from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError

_KEYWORD = re.compile(r"LUT_[13]D_(SIZE|INPUT_RANGE)|DOMAIN_(MIN|MAX)")


def read_cube(path: str) -> str:
    """The table in its plainest spelling, without titles or comments."""
    name = os.path.basename(path)
    if os.path.getsize(path) > limits.LUT_BYTES:
        raise BadInputError(f"The LUT {name} is over {limits.LUT_BYTES >> 20} MB.")
    heading, rows, wanted = [], [], 0
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    for number, line in enumerate(text.splitlines(), 1):
        words = line.partition("#")[0].upper().split()
        if not words or words[0] == "TITLE":
            continue
        if words[0].endswith("_VIDEO_RANGE"):
            raise BadInputError(f"The LUT {name} is for video levels. Export it with full range.")
        try:
            if _KEYWORD.fullmatch(words[0]):
                heading.append(" ".join([words[0], *(f"{float(each):g}" for each in words[1:])]))
                if words[0].endswith("SIZE"):
                    wanted += int(words[1]) ** int(words[0][4])
            else:
                red, green, blue = map(float, words)
                rows.append(f"{red} {green} {blue}")
                if not math.isfinite(red + green + blue):
                    raise ValueError(line)
        except (ValueError, IndexError):
            raise BadInputError(
                f"{name} is not a .cube LUT: line {number} is not three numbers."
            ) from None
    if not wanted:
        raise BadInputError(f"{name} is not a .cube LUT: it has no LUT_3D_SIZE or LUT_1D_SIZE.")
    if len(rows) != wanted:
        raise BadInputError(
            f"The LUT {name} is damaged: it has {len(rows):,} rows, not {wanted:,}."
        )
    return "\n".join([*heading, *rows, ""])
