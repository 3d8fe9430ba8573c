"""The files of which an OpenColorIO configuration consists."""

import os
import re
from pathlib import Path

from prioq_gui.jobs.task_messages import TaskOrder

_SHOWN_ALREADY = (".png", ".jpg", ".webp")  # a renderer saves these through the scene's view


def config_files(config: str) -> list[str]:
    """Itself, and the tables that it names and that lie in or below its folder."""
    if not os.path.isfile(config):  # a built-in one has a name instead
        return []
    text = Path(config).read_text(encoding="utf-8", errors="replace")
    sources = re.findall(r"\bsrc:\s*[\"']?([^,}\n\"']+)", text)
    names = {os.path.basename(each.strip()) for each in sources}
    tables = Path(config).parent.rglob("*") if names else ()
    return [config, *sorted(str(each) for each in tables if each.name in names)]


def files_of_look(order: TaskOrder) -> list[str]:
    """Those through which a stop shows a scene's frames."""
    look, arrived = order.stop.settings.get("look"), order.passengers
    is_needed = look and arrived and not arrived[0].path.lower().endswith(_SHOWN_ALREADY)
    return config_files(look["config"]) if look and is_needed else []
