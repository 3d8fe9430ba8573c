"""How much of a job's finished work is still right under an edited request."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

import msgspec
from msgspec.structs import replace

from prioq_gui.api.job_request import JobRequest
from prioq_gui.common.frames import unpack_frames
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.live_stop import LiveStop
from prioq_gui.jobs.records import Passenger, Plan, Revision, Source, Stop
from prioq_gui.jobs.trip import route_of
from prioq_gui.recipes.library import Library
from prioq_gui.service.intake.file_plans import FilePlanner, Kept


class KeptWork(NamedTuple):
    files: Kept
    stops: Collection[int]  # those that make the same files as before
    back_to: int  # the first stop that has something to do again
    spared: Collection[int] = ()  # later ones that have not
    earlier: Mapping[int, list[Passenger]] = {}  # by stop: see `Stop.earlier`

    def revision(self, live: LiveJob) -> Revision:
        before, task = live.job.revision, live.next_task
        void = {at.index: task for at in live.stops if at.index not in self.stops}
        return Revision(
            task=task,
            count=before.count + 1 if before else 1,
            back_to=self.back_to,
            void=(before.void if before else {}) | void,
            spared=sorted(self.spared),
        )


@dataclass(frozen=True)
class Work:
    """A job's plan and files, copied for use on another thread."""

    job: int
    plan: Plan
    time: datetime
    paths: list[tuple[int, str]]  # each with its stop
    made: list[list[Passenger]]  # by stop

    @classmethod
    def of(cls, live: LiveJob) -> Self:
        plan = live.job.plan
        outputs = [(index, stop.output) for index, stop in enumerate(plan.stops)]
        made = [*map(_whole_files, live.stops)]
        return cls(live.id, plan, plan.time or live.job.add_time, [*outputs, *live.files], made)

    def kept_under(
        self, files: FilePlanner, request: JobRequest, source: Source
    ) -> KeptWork | None:
        """None if the job has to start afresh."""
        if (source.path, source.stamp) != (self.plan.source.path, self.plan.source.stamp):
            return None
        old = self.plan.stops
        sketch = files.sketch(request, source, self.job, self.files(range(len(old))))
        new = sketch.stops
        if source.kind == "sequence" and sketch.source.frames != self.plan.source.frames:
            return None
        old_route, route = route_of(old), route_of(new)
        kept, settled = set[int](), set[int]()  # the second have the same frames too
        for at, pair in enumerate(zip(old, new, strict=False)):
            before = route.before(at)
            # What follows other frames is another movie, unless it goes frame by frame.
            is_fed_alike = (kept if new[at].flows else settled).issuperset(before)
            if (
                is_fed_alike
                and before == old_route.before(at)
                and _make_the_same(*pair, files.library)
            ):
                kept.add(at)
                if _frames(old[at]) == _frames(new[at]):
                    settled.add(at)
        earlier: dict[int, list[Passenger]] = {}
        paths = set(self.files(kept).paths)
        for at, stop in enumerate(new):
            way, before = files.library.recipe(stop.recipe).takes_over, route.before(at)
            for index, was in enumerate(old) if way and at not in settled else ():
                is_fed_alike = before == old_route.before(index) and settled.issuperset(before)
                # It has only moved, as when the branch above it is taken away.
                is_same = is_fed_alike and _make_the_same(was, stop, files.library)
                if is_same or (way == "any" and was.recipe == stop.recipe):
                    earlier[at] = [*earlier.get(at, ()), *self.made[index]]
                if is_same:
                    paths.update(each.path for each in self.made[index])
        if not (kept or paths):
            return None
        back_to = min(set(range(len(new) + 1)) - settled)
        spared = [at for at in settled if at > back_to]
        return KeptWork(Kept(self.time, frozenset(paths)), kept, back_to, spared, earlier)

    def is_unchanged_in(self, plan: Plan, files: FilePlanner) -> bool:
        """Whether every stop also runs as it did, with the same frames, lanes and retries."""

        def stored(stop: Stop) -> bytes:
            recipe = files.library.recipe(stop.recipe)
            options = {e.key: stop.settings.get(e.key, e.default) for e in recipe.options}
            plain = replace(stop, settings=options, bases=[], folders=[], drives=[], earlier=[])
            return msgspec.json.encode([plain, recipe.essentials(stop)], order="sorted")

        return [*map(stored, self.plan.stops)] == [*map(stored, plan.stops)]

    def files(self, stops: Collection[int]) -> Kept:
        return Kept(self.time, frozenset(path for stop, path in self.paths if stop in stops))


def _whole_files(at: LiveStop) -> list[Passenger]:
    """What it has made, apart from frames. Until it is done, what it was to take over."""
    if not (at.is_done or at.progress.gathered):
        return at.stop.earlier
    own = (file.passenger for file in at.live.files.values() if file.stop == at.index)
    files = [*at.live.made_at(at.index), *(each for each in own if each.extra)]
    return [each for each in files if each.frame is None]


def _frames(stop: Stop) -> set[int]:
    return set(unpack_frames(stop.frames))


def _make_the_same(old: Stop, new: Stop, library: Library) -> bool:
    if (old.recipe, old.command, old.output) != (new.recipe, new.command, new.output):
        return False
    recipe = library.recipe(new.recipe)
    # As stored, in which a tuple is a list.
    before, now = (msgspec.json.encode(recipe.essentials(e), order="sorted") for e in (old, new))
    return before == now and old.hands_on == new.hands_on
