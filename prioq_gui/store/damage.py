"""Files that could not be read: moved out of the way, shown, and never deleted."""

import shutil
from itertools import count
from pathlib import Path

from prioq_gui.api.views import Notice
from prioq_gui.engine.durable import make_folder


def set_aside(path: Path, folder: Path, companions: tuple[str, ...] = ()) -> None:
    """Move a file, and those named like it plus one of `companions`, into `folder`."""
    make_folder(folder)
    names = (folder / f"{path.stem}-{number}{path.suffix}" for number in count(1))
    target = next(name for name in names if not name.exists())
    for ending in (*companions, ""):
        if Path(f"{path}{ending}").exists():
            shutil.move(f"{path}{ending}", f"{target}{ending}")


def damage_notices(*folders: Path) -> list[Notice]:
    files = [file for folder in folders for file in sorted(folder.glob("*"))]
    return [
        Notice(
            id=f"damaged:{file.name}", text=f"{text} It was set aside as {file}.", path=str(file)
        )
        for file in files
        if (text := _consequence(file))
    ]


def _consequence(file: Path) -> str | None:
    if file.name.startswith("settings"):
        return "The settings file was damaged, so the default settings are in use."
    if file.name.startswith("sharing"):
        return "The list of guests was damaged, so the queue is not shared. Invite them again."
    if file.name.startswith("farm"):
        return "The farm's settings were damaged, so it is off. Turn it on, and invite it again."
    if file.name.startswith("lending"):
        return "The note of the farm that this computer is lent to was damaged. Join it again."
    if file.name.endswith(("-wal", "-shm")):
        return None
    if file.name.startswith("phone"):
        return "The list of phone links was damaged, so the page is off. Make the links again."
    if file.name.startswith("alerts") and file.suffix == ".db":
        return "The file of unsent alerts was damaged, so some may not arrive."
    if file.name.startswith("alerts"):
        return "The addresses for alerts were damaged, so please add them again."
    if file.name.startswith("watches"):
        return "The list of watch folders was damaged, so please add them again."
    if file.name.startswith("reviews"):
        return "The file of notes and approvals was damaged, so they are no longer shown."
    if file.name.startswith("history"):
        return "The history was damaged, so finished jobs are no longer listed. The queue is kept."
    number = file.name.partition(".")[0].partition("-")[0]
    if ".qi" in file.name and number.isdecimal():
        return f"The file of job {int(number)} was damaged, so please add that job again."
    if ".qb" in file.name:
        return "A file holding several jobs was damaged, so please check that none is missing."
    return "One of PrioQ's own files was damaged."
