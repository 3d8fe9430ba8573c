"""The names that dropped folders and watch folders both pass over."""

import os
from pathlib import Path

_UNFINISHED = (
    *("~", "@", ".part", ".partial", ".crdownload", ".download", ".filepart"),
    *(".tmp", ".temp", ".bak", ".swp", ".damaged"),
)


def is_ignored(path: str | Path) -> bool:
    """Whether a file is hidden, temporary or a backup, going by its own name."""
    name = os.path.basename(path).lower()
    return name.startswith((".", "~")) or name.endswith(_UNFINISHED)
