"""Which jobs are versions of one shot, and the order in which shots play."""

import os
import re
from collections.abc import Iterable

from prioq_gui.api.views import JobView
from prioq_gui.common.file_versions import split_versions
from prioq_gui.common.uploads import at_home

_NOT_SHOTS = ("command", "cut")


def shot_key(file: str, variant: str) -> str:
    """The same for every version of a file. Each of its cameras is a shot of its own."""
    return f"{split_versions(at_home(file))[0]}\n{variant}".replace("\0", "*")


def shared_start(file: str) -> str:
    """How the paths of all its versions begin, which is quick to test."""
    return os.path.splitext(split_versions(at_home(file))[0])[0].partition("\0")[0]


def is_viewable(job: JobView) -> bool:
    return job.kind != "command"


def can_be_approved(job: JobView) -> bool:
    return is_viewable(job) and job.stops[0].state == "done" and job.review != "approved"


def in_shot_order(jobs: Iterable[JobView]) -> list[JobView]:
    """By name and then by path, with numbers in their order: sh9 comes before sh10."""
    return sorted(jobs, key=lambda job: (_natural(job.name), _natural(job.file), job.id))


def newest_versions(jobs: Iterable[JobView]) -> list[JobView]:
    """One job for each shot, in shot order. Of one version, a final counts before a draft."""
    shots = [job for job in jobs if job.kind not in _NOT_SHOTS and job.state != "cancelled"]
    shots.sort(key=lambda job: (split_versions(job.file)[1], not job.draft, job.id))
    return in_shot_order({shot_key(job.file, job.variant): job for job in shots}.values())


def is_superseded(job: JobView, jobs: Iterable[JobView]) -> bool:
    """Whether a later job is of the same shot."""
    shot = shot_key(job.file, job.variant)
    start = shared_start(job.file)
    later = (each for each in jobs if each.id > job.id and each.file.startswith(start))
    return bool(job.file) and any(shot_key(each.file, each.variant) == shot for each in later)


def _natural(text: str) -> list[tuple[str, int]]:
    pieces = re.findall(r"([^0-9]*)([0-9]{0,18})", text.casefold())
    return [(words, int(digits or -1)) for words, digits in pieces]
