"""Sound files, which are dropped on a job or on the submit sheet and become no job themselves."""

from prioq_gui.common.sounds import SOUNDS

PRESET_FOR_A_SOUND = "web"  # for a job that would otherwise make no movie


def lone_sound(paths: list[str]) -> str:
    """The path, if these are one sound file."""
    return paths[0] if len(paths) == 1 and paths[0].lower().endswith(SOUNDS) else ""
