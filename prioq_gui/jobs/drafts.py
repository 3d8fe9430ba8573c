"""Drafts go ahead of the finals of their priority, so that every shot has a movie early."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Literal

from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.scheduler import Scheduler, rank

_Move = tuple[LiveJob, Literal["before", "after"], LiveJob]


class Drafts:
    def __init__(self) -> None:
        self._queued: set[LiveJob] = set()

    def enter(self, live: LiveJob) -> None:
        if live.job.is_draft:
            self._queued.add(live)

    def leave(self, live: LiveJob) -> None:
        self._queued.discard(live)

    def moves_for(self, live_jobs: Sequence[LiveJob], order: Scheduler) -> Iterator[_Move]:
        """Each must be made before the next is asked for. Only these jobs move."""
        drafts = [live for live in live_jobs if live in self._queued]
        first_finals = (
            _first_finals(order, min(each.job.priority for each in drafts)) if drafts else {}
        )
        for draft in drafts:
            if (final := first_finals.get(draft.job.priority)) and rank(final) < rank(draft):
                yield draft, "before", final
        last_drafts = {live.job.priority: live for live in sorted(self._queued, key=rank)}
        for final in reversed([*filter(_is_final, live_jobs)] if last_drafts else []):
            if (last := last_drafts.get(final.job.priority)) and rank(final) < rank(last):
                yield final, "after", last


def _is_final(live: LiveJob) -> bool:
    return bool(live.job.plan.stops[0].frames) and not live.job.is_draft


def _first_finals(order: Scheduler, down_to: int) -> dict[int, LiveJob]:
    found: dict[int, LiveJob] = {}
    for live in takewhile(
        lambda live: live.job.priority >= down_to and down_to not in found, order
    ):
        if _is_final(live):
            found.setdefault(live.job.priority, live)
    return found
