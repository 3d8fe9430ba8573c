"""Which jobs the list shows: a few of each group, or a page of one."""

from typing import NamedTuple

from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.service.off_thread import in_slices
from prioq_gui.service.queue import Queue

ROWS_PER_PAGE = 50
FINISHED_JOBS = 200

TITLES = {"failed": "Failed", "running": "Running", "waiting": "Up next", "finished": "Finished"}
_ROWS_AT_FIRST = {"failed": 5, "running": 20, "waiting": 10, "finished": 5}


class Group(NamedTuple):
    name: str
    jobs: list[LiveJob]  # those shown
    total: int
    has_more: bool

    @property
    def is_cut(self) -> bool:
        return self.name == "finished" and self.total == FINISHED_JOBS


async def groups_of(queue: Queue, words: str, only: str, page: int) -> list[Group]:
    found: dict[str, list[LiveJob]] = {name: [] for name in TITLES}
    wanted = words.casefold().split()
    async for live in in_slices([*queue.state_machine.scheduler, *queue.ended_jobs(FINISHED_JOBS)]):
        if not wanted or _matches(live, wanted):
            name = "finished" if live.progress.end else live.state
            found.get(name, found["waiting"]).append(live)
    groups = []
    for name, jobs in found.items():
        rows = ROWS_PER_PAGE if name == only else 0 if only else _ROWS_AT_FIRST[name]
        start = (page - 1) * rows if only else 0
        groups.append(Group(name, jobs[start : start + rows], len(jobs), len(jobs) > start + rows))
    return groups


def _matches(live: LiveJob, words: list[str]) -> bool:
    """By title, or a search could spell out the command line that it hides."""
    job = live.job
    text = f"{job.id} {job.title} {job.owner} {job.project}".casefold()
    return all(word in text for word in words)
