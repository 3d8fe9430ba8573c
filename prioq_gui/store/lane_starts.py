"""When each paced lane last started a task, so that a restart does not cut its gap short."""

import contextlib
import os
from pathlib import Path

import msgspec

FORMAT = 1


class _File(msgspec.Struct):
    format: int
    starts: dict[str, float]


def load_starts(folder: Path) -> dict[str, float]:
    try:
        return msgspec.json.decode((folder / "lanes.json").read_bytes(), type=_File).starts
    except (OSError, msgspec.DecodeError):
        return {}


def save_starts(folder: Path, starts: dict[str, float]) -> None:
    """Save the times without a flush, since losing them costs only one short gap."""
    with contextlib.suppress(OSError):
        (folder / ".lanes.json").write_bytes(msgspec.json.encode(_File(FORMAT, starts)))
        os.replace(folder / ".lanes.json", folder / "lanes.json")
