"""The ways to have jobs ready by a time. Field names are the output of `prioq fit --json`."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

# Change nothing; render them first; lower their samples; or render every second frame first.
Way = Literal["as-is", "order", "samples", "halves"]


class OfferedJob(Struct, kw_only=True):
    id: int
    name: str
    samples: int  # 0 for a job that has none
    full_samples: int
    frames_again: int = 0  # that are done, and would be rendered again with fewer samples
    ready_time: datetime


class Offer(Struct, kw_only=True):
    way: Way
    text: str
    ready_time: datetime  # for "halves", that of every second frame
    jobs: list[OfferedJob]
    moves_first: bool = False
    makes_late: list[str] = []  # the names of other jobs that would then miss their due times


class Fit(Struct, kw_only=True):
    by: datetime
    ready_time: datetime  # as things are
    offers: list[Offer]  # the best first; none if nothing is quick enough
    warnings: list[str] = []
