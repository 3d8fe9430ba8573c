"""Requests for the same work, made one."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from prioq_gui.api.job_request import JobRequest
from prioq_gui.common.frames import format_frames, parse_frames
from prioq_gui.engine.keyed_core import KeyedCore
from prioq_gui.engine.priority import conform_priority
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Job, Source


@dataclass(eq=False, slots=True)
class Candidate:
    """A request for exactly one job."""

    index: int  # of the submitted request that it came from
    request: JobRequest
    source: Source | None = None
    identity: str = ""  # equal for requests that are the same work; empty never merges


@dataclass(eq=False, slots=True)
class Merge:
    candidates: list[Candidate]
    request: JobRequest  # what they come to together
    twin: Job | None  # the waiting job that takes them in


def identity_of(request: JobRequest, *circumstances: object) -> str:
    """A hash of the work asked for. It leaves out how urgent that is, which a merge settles."""
    work = replace(request, priority=0, due=None, hold=False, after=sorted(request.after))
    described = msgspec.json.encode([work, circumstances], order="deterministic")
    return hashlib.sha256(described).hexdigest()[:32]


def command_identity(request: JobRequest, cwd: str) -> str:
    return identity_of(replace(request, name=""), cwd) if request.key else ""


class WaitingJobs:
    """The jobs that have not started, in a keyed queue whose names are their identities."""

    def __init__(self) -> None:
        self._core = KeyedCore(None)

    def enter(self, live: LiveJob) -> None:
        if live.job.identity and not live.tasks:
            self._core.add(live.job.identity, live, 0)

    def leave(self, live: LiveJob) -> None:
        """Call as a job starts or leaves the queue. The same work then makes a new job."""
        self._core.withdraw(live.job.identity, live)

    def twin(self, identity: str) -> LiveJob | None:
        """The job that takes in a request with this identity."""
        entry = self._core.waiting(identity)
        newest_first = reversed(entry.data) if entry else ()
        return next((live for live in newest_first if not (live.frozen or live.error)), None)


def merge_candidates(candidates: Sequence[Candidate], twins: Mapping[str, Job]) -> Iterator[Merge]:
    """One merge for each identity, in the order of their first candidates.

    This changes nothing, since the submission may still be refused. So it joins the candidates in
    a keyed queue of its own, which gives each entry the most urgent priority of those it took in.
    """
    core = KeyedCore(None)
    for identity, job in twins.items():
        core.add(identity, job, -job.priority)
    for each in candidates:
        if each.identity:
            core.add(each.identity, each, -conform_priority(each.request.priority))
    for each in candidates:
        if not each.identity:
            yield Merge([each], each.request, None)
        elif entry := core.waiting(each.identity):
            core.discard(each.identity)
            twin = twins.get(each.identity)
            yield _merge([data for data in entry.data if data is not twin], twin, -entry.rank)


def _merge(candidates: list[Candidate], twin: Job | None, priority: int) -> Merge:
    requests = [each.request for each in candidates]
    if twin is None and len(requests) == 1:
        return Merge(candidates, requests[0], None)
    if twin is not None and twin.request is not None:
        requests.insert(0, replace(twin.request, due=twin.due, hold=twin.held))
    together = replace(
        requests[0],
        priority=priority,
        due=min((each.due.astimezone() for each in requests if each.due), default=None),
        frames=_all_frames(requests, candidates[0].source),
    )
    return Merge(candidates, together, twin)


def _all_frames(requests: list[JobRequest], source: Source | None) -> str:
    """The frames of all the requests. It is the first one's own text if the others add none."""
    typed = dict.fromkeys(request.frames for request in requests)
    if source is None or len(typed) == 1:
        return requests[0].frames
    first, *others = (set(parse_frames(text or source.frames)) for text in typed)
    frames = first.union(*others)
    return requests[0].frames if frames == first else format_frames(sorted(frames))


def explain_merge(merge: Merge, job: Job) -> str:
    where = f"already waiting as job {job.id}" if merge.twin else "given more than once"
    sentence = f"It was {where}, so it runs once, at priority {job.priority}"
    if frames := job.plan.stops[0].frames:
        sentence += f", with frames {frames[:60]}"
    return f"{sentence}. That job is held." if job.held else f"{sentence}."
