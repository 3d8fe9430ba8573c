"""Noting in a plan which drives, files and folders were there when it was made."""

import os
from collections.abc import Collection, Iterator, Mapping

from msgspec.structs import replace

from prioq_gui.common.blocking_calls import checkpoint, nearest_existing
from prioq_gui.common.drives import bare_mount_points, drives_meant
from prioq_gui.common.errors import DriveAwayError
from prioq_gui.jobs.records import Plan, Source, Stop
from prioq_gui.jobs.trip import route_of
from prioq_gui.recipes.running.requirements import is_missing


def note_missing_reads(source: Source) -> None:
    source.missing_reads = [path for path in source.reads if is_missing(path, or_empty=True)]


def note_drives(plan: Plan, programs: Mapping[str, str], seen_before: Collection[str]) -> None:
    """Fill in each stop's `drives` and `bases`.

    A drive counts even if it is away, as when it went while the plan was being made.
    """
    source = plan.source
    route, sent = route_of(plan.stops), list[list[str]]()
    for index, stop in enumerate(plan.stops):
        arriving = [path for at in route.before(index) for path in sent[at]] or [source.path]
        paths = [*arriving, *_paths_in([stop.folder, stop.output, stop.settings])]
        paths += filter(None, (programs.get(name) for name, _ in stop.needs.programs))
        paths += [source.path, *source.reads] if index == 0 or stop.opens_source else []
        stop.drives = drives_meant(paths, seen_before)
        stop.bases = _bases_of(stop, source.path)
        made = "" if stop.hands_on else stop.output or stop.folder
        sent.append([made] if made else list(dict.fromkeys(arriving)))


def renew_bases(plan: Plan) -> Plan:
    """For a retry, which may make again an output folder that someone has cleared away."""
    stops = [replace(stop, bases=_bases_of(stop, plan.source.path)) for stop in plan.stops]
    return plan if stops == plan.stops else replace(plan, stops=stops)


def _bases_of(stop: Stop, source: str) -> list[str]:
    """The nearest folders that exist, at or above those that the stop writes in.

    Beside the source, people clear out old results at will, so there it is the source's folder.
    """
    beside = os.path.dirname(source)
    folders = [*stop.folders, stop.folder] if stop.folder else stop.folders
    bases = (beside if _is_plainly_in(each, beside) else nearest_existing(each) for each in folders)
    return list(dict.fromkeys(bases))


def refuse_bare_mount_point(folder: str, seen_before: Collection[str]) -> None:
    for drive in bare_mount_points([folder], seen_before):
        raise DriveAwayError(
            f"The drive {drive} is not connected, so {folder} cannot be used. "
            "Connect it, or choose another folder."
        )


def _is_plainly_in(path: str, folder: str) -> bool:
    """Inside it, and not by way of a link or a further drive."""
    checkpoint(path)
    there = nearest_existing(path)
    if not os.path.join(there, "").startswith(os.path.join(folder, "")):
        return False
    return os.path.exists(there) and os.stat(there).st_dev == os.stat(folder).st_dev


def _paths_in(value: object) -> Iterator[str]:
    """Recipes keep paths among their own settings."""
    if isinstance(value, str) and os.path.isabs(value) and "\0" not in value:
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _paths_in(each)
