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
    """Leaves out how urgent the request is, which a merge settles."""
    work = replace(request, priority=0, due=None, hold=False, after=sorted(request.after))
    described = msgspec.json.encode([work, circumstances], order="deterministic")
    return hashlib.sha256(described).hexdigest()[:32]


def command_identity(request: JobRequest, cwd: str) -> str:
    return identity_of(replace(request, name=""), cwd) if request.key else ""


def merge_candidates(
    candidates: Sequence[Candidate], waiting: Mapping[str, Job]
) -> Iterator[Merge]:
    """One merger for each identity, in the order of their first wishes."""
    core = KeyedCore(None)
    entries = {}
    for candidate in candidates:
        if candidate.identity:
            entries[candidate] = core.add(
                candidate.identity, candidate, -conform_priority(candidate.request.priority)
            )
    for candidate in candidates:
        entry, twin = entries.get(candidate), waiting.get(candidate.identity)
        if entry is None or (len(entry.data) == 1 and twin is None):
            yield Merge([candidate], candidate.request, None)
        elif entry.data[0] is candidate:
            requests = [each.request for each in entry.data]
            priority = -entry.rank
            if twin is not None and twin.request is not None:
                requests.insert(0, replace(twin.request, due=twin.due, hold=twin.held))
                priority = max(priority, twin.priority)
            together = replace(
                requests[0],
                priority=priority,
                due=min((each.due.astimezone() for each in requests if each.due), default=None),
                frames=_all_frames(requests, candidate.source),
            )
            yield Merge(entry.data, together, twin)


def _all_frames(requests: list[JobRequest], source: Source | None) -> str:
    """The first request's own text, unless the others add to it."""
    typed = dict.fromkeys(request.frames for request in requests)
    if source is None or len(typed) == 1:
        return requests[0].frames
    first, *others = (set(parse_frames(text or source.frames)) for text in typed)
    frames = first.union(*others)
    return requests[0].frames if frames == first else format_frames(sorted(frames))


def explain_merge(merge: Merge, job: Job) -> str:
    where = f"already waiting as job {job.id}" if merge.twin else "given more than once"
    frames = job.plan.stops[0].frames
    return (
        f"It was {where}, so it runs once, at priority {job.priority}"
        + f", with frames {frames[:60]}" * bool(frames)
        + "."
        + " That job is held." * job.held
    )
