"""The files that come with PrioQ."""

from importlib import resources
from pathlib import Path


def shipped(*parts: str) -> Path:
    return Path(str(resources.files("prioq_gui.resources")), *parts)
