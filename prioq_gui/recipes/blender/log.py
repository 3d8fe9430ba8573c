"""What Blender's output means, from 3.4 to 5.x."""

import re

from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.wording import disk_is_full
from prioq_gui.recipes.running.subprocesses import explain_crash

_SAMPLES = re.compile(r"(?:Sample|Rendering) (\d+) ?/ ?(\d+)")
_LIGHTER = "Make the scene lighter (smaller textures, less subdivision)"
# A pattern, whether trying again can help, and the sentence. The first that matches wins.
_FAULTS = (
    (r"No space left on device|Disk quota exceeded", False, "{full}"),
    (
        r"out of GPU|Out of memory in CUDA|CUDA_ERROR_OUT_OF_MEMORY|OPTIX_ERROR_.*OUT_OF_MEMORY"
        r"|hipErrorOutOfMemory|Insufficient Memory",
        True,
        f"The graphics card ran out of memory. {_LIGHTER}, or set Device to CPU.",
    ),
    (
        r"CUDA error|CUDA_ERROR_|(?:Illegal address|Launch failed) in CUDA|OPTIX_ERROR_|HIP error"
        r"|hipError|CommandBuffer Failed|oneAPI .*exception|Failed to retain CUDA",
        True,
        "The graphics card reported an error, so the frame was thrown away. "
        "Update its driver, or set Device to CPU.",
    ),
    (
        r"Malloc returns null|Calloc returns null|std::bad_alloc|Error: Out of memory",
        True,
        f"Blender ran out of memory. {_LIGHTER}, or close other programs.",
    ),
    (
        r"no camera|No camera found",
        False,
        "The scene has no camera. Add one in Blender, save, and update the job.",
    ),
    (
        r"File format is not supported|not a blend file|Failed to read blend file"
        r"|Unrecognized file format|Missing DNA block|incomplete header",
        False,
        "{name} is damaged or cut off, or was saved by a much newer Blender. "
        "Save or copy it again; Blender keeps the save before it as a .blend1 file.",
    ),
    (
        r"Unable to open a display|Couldn't find current GLX or EGL context"
        r"|GPU backend.*(?:failed|not)|Could not create.*(?:OpenGL|GL) context",
        False,
        "Eevee needs a graphics driver, and there is none here. Install one, or use Cycles.",
    ),
    (
        r"Engine '[^']*' not available",
        False,
        "The scene's render engine is not installed in this Blender. Enable its add-on.",
    ),
    (
        r"cannot save: '|Could not write image",
        True,
        "Blender could not write the frame in {folder}. Check the disk and the folder.",
    ),
)
_PATTERNS = [re.compile(pattern, re.IGNORECASE) for pattern, _, _ in _FAULTS]
_ANY_FAULT = re.compile("|".join(pattern for pattern, _, _ in _FAULTS), re.IGNORECASE)
_STATUS = re.compile(r"^Fra:|\| Fra: ?-?\d|^PRIOQ |Read (?:blend|prefs|library)|Saved: ")
_ERROR = re.compile(r"\b\w*Error: (.+)|\| ERROR (.+)")


def sample_fraction(line: str) -> float | None:
    found = _SAMPLES.search(line)
    return min(int(found[1]) / int(found[2]), 1.0) if found and int(found[2]) else None


class BlenderLog:
    def __init__(self, name: str, folder: str) -> None:
        self._words = {"name": name, "folder": folder, "full": disk_is_full(folder)}
        self._fault: int | None = None
        self._last_error = ""

    def hear(self, line: str) -> None:
        # Status lines quote the artist's own names for things, which can be anything.
        if _STATUS.search(line):
            return
        if _ANY_FAULT.search(line):
            index = next(i for i, pattern in enumerate(_PATTERNS) if pattern.search(line))
            self._fault = index if self._fault is None else min(index, self._fault)
        elif (found := _ERROR.search(line)) and "Not freed memory" not in line:
            self._last_error = (found[1] or found[2]).strip()[:300]

    def spoiled_frame(self) -> PrioQError | None:
        """The error, if the graphics card had one. Blender may then save half a picture."""
        spoiling = self._fault is not None and "graphics card" in _FAULTS[self._fault][2]
        return self.as_error(0) if spoiling else None

    def as_error(self, status: int) -> PrioQError:
        if self._fault is not None:
            _, may_pass, sentence = _FAULTS[self._fault]
            return (PrioQError if may_pass else BadInputError)(sentence.format(**self._words))
        if crash := explain_crash("Blender", status):
            advice = " Try that frame in Blender itself." if crash.endswith("crashed.") else ""
            return PrioQError(crash + advice)
        said = f" It said: {self._last_error}" if self._last_error else " Its log may say why."
        return PrioQError(f"Blender stopped before it had finished.{said}")
