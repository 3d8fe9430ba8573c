"""Starting Blender with one of our scripts, and hearing what the script says."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from prioq_gui.recipes.shipped import shipped

_MARK = "PRIOQ "


def blender_command(
    program: str, file: str | None, script: str, orders: Path, scripts: bool = False
) -> list[str]:
    """The user's preferences hold, since they say which graphics card to use."""
    return [
        *(program, "--background", "-noaudio", "--python-exit-code", "1"),
        "--enable-autoexec" if scripts else "--disable-autoexec",
        file or "--factory-startup",
        *("--python", str(shipped("blender", script)), "--", str(orders)),
    ]


def write_orders(folder: Path, orders: Mapping[str, Any]) -> Path:
    """As a file, so that no path is ever pasted into a script's text."""
    path = folder / "orders.json"
    path.write_text(json.dumps(orders), encoding="ascii")
    return path


def message_in(line: str) -> dict[str, Any] | None:
    _, mark, text = line.partition(_MARK + "{")
    try:
        return dict(json.loads("{" + text)) if mark else None
    except ValueError:
        return None
