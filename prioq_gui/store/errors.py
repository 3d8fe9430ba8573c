"""What the stores raise."""

import sqlite3
from pathlib import Path

from prioq_gui.common.errors import PrioQError


class SaveError(PrioQError):
    """The disk refused a write."""

    def __init__(self, folder: Path, error: OSError | sqlite3.Error) -> None:
        reason = getattr(error, "strerror", None) or str(error)
        if "full" in reason or "space" in reason or "quota" in reason.lower():
            super().__init__(
                f"The disk is full, so PrioQ cannot save in {folder}. Free some space."
            )
        else:
            super().__init__(f"PrioQ cannot save in {folder}: {reason}.")
