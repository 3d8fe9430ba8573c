"""How long a stop will take, going by what has been timed so far."""

import copy
import math
import os
import re
import statistics
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from prioq_gui.api.views import Basis
from prioq_gui.common import limits
from prioq_gui.common.uploads import at_home
from prioq_gui.jobs.frame_cost import FrameCost
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Stop, Timing

_GUESSED_SECONDS = 60.0  # for work that no recipe can size
_GUESSED_STARTUP = 3.0
_REMEMBERED = {"earlier": 3, "similar": 30}
_LEAST_DOUBT = {"measured": 0.05, "earlier": 0.15, "similar": 0.3, "guess": 1.4}
_DOUBT_OF_ONE_SAMPLE = 0.4
_DOUBT_OF_A_TRIAL = 0.15
_VERSION = re.compile(r"(?<![a-z])(?:v|ver|version|rev|take|tk)[-_. ]?\d+|[-_. ]\d+(?=\.\w+$)")


class Estimate(NamedTuple):
    seconds: float  # for one frame, or for the whole of a stop that has none
    startup: float  # for each task of frames
    basis: Basis
    doubt: float  # it may be out by a factor of e to this power

    def leaning(self, lean: int) -> "Estimate":
        """The quick end of the range for -1, and the slow end for 1."""
        factor = math.exp(lean * self.doubt)
        return self._replace(seconds=self.seconds * factor, startup=self.startup * factor)


class _Sample(NamedTuple):
    seconds: float
    effort: float
    startup: float


class Estimator:
    """Keeps the newest timings of each shot, and of each kind of work."""

    def __init__(self) -> None:
        self._samples: dict[tuple[Basis, str], dict[tuple[int, int], _Sample]] = {}
        self._trials: dict[int, tuple[object, FrameCost]] = {}  # by job, with what was tried
        self._told: Mapping[tuple[int, int], Estimate] = {}

    def note_trial(self, live: LiveJob, cost: FrameCost) -> None:
        """It stands for the job's first stop until that has timings of its own."""
        self._trials[live.id] = _tried(live), cost
        if len(self._trials) > limits.FORECAST_JOBS:
            del self._trials[next(iter(self._trials))]

    def told(self, estimates: Mapping[tuple[int, int], Estimate]) -> "Estimator":
        """One that gives these estimates, by job and stop, and otherwise the same as this."""
        twin = copy.copy(self)
        twin._told = estimates
        return twin

    def learn(self, live_jobs: Iterable[LiveJob]) -> None:
        """Take in these jobs' timings, which must come oldest first."""
        for live in live_jobs:
            for index, timing in live.progress.timings.items():
                if timing.count:
                    stop = live.job.plan.stops[index]
                    sample = _Sample(timing.seconds / timing.count, _effort(stop), timing.startup)
                    for key in _likenesses(live, stop):
                        samples = self._samples.setdefault(key, {})
                        samples[live.id, index] = sample
                        if len(samples) > _REMEMBERED[key[0]]:
                            del samples[next(iter(samples))]

    def estimate(self, live: LiveJob, index: int) -> Estimate:
        if (live.id, index) in self._told:
            return self._told[live.id, index]
        stop, timing = live.job.plan.stops[index], live.progress.timings.get(index)
        if timing is not None and timing.count:
            return _measured(timing)
        tried, cost = self._trials.get(live.id, (None, None))
        if cost and not index and tried == _tried(live) and stop.samples <= cost.points[-1][0]:
            return Estimate(cost.seconds(stop.samples), cost.startup, "measured", _DOUBT_OF_A_TRIAL)
        for key in _likenesses(live, stop):
            if samples := list(self._samples.get(key, {}).values()):
                return _borrowed(samples, _effort(stop), key[0])
        return Estimate(_effort(stop), _GUESSED_STARTUP, "guess", _LEAST_DOUBT["guess"])


def _tried(live: LiveJob) -> object:
    source, stop = live.job.plan.source, live.job.plan.stops[0]
    return source.stamp, source.width, source.height, stop.variant, stop.method


def _effort(stop: Stop) -> float:
    return stop.effort or _GUESSED_SECONDS


def _measured(timing: Timing) -> Estimate:
    mean = max(timing.seconds / timing.count, 1e-6)
    scatter = math.sqrt(max(timing.squares / timing.count - mean**2, 0)) / mean
    # Frames drift through a shot, so their scatter counts even when many are done.
    doubt = (_DOUBT_OF_ONE_SAMPLE / timing.count) + min(scatter, 1) / 2
    return Estimate(mean, timing.startup, "measured", max(doubt, _LEAST_DOUBT["measured"]))


def _borrowed(samples: list[_Sample], effort: float, basis: Basis) -> Estimate:
    if basis == "earlier":
        pace = samples[-1].seconds / samples[-1].effort
    else:
        pace = sum(each.seconds for each in samples) / sum(each.effort for each in samples)
    scatter = statistics.pstdev(math.log(max(each.seconds, 1e-3) / each.effort) for each in samples)
    doubt = scatter + (_DOUBT_OF_ONE_SAMPLE / len(samples) if basis == "similar" else 0)
    startup = statistics.median(each.startup for each in samples)
    return Estimate(pace * effort, startup, basis, max(doubt, _LEAST_DOUBT[basis]))


def _likenesses(live: LiveJob, stop: Stop) -> tuple[tuple[Basis, str], ...]:
    """The keys of what this stop resembles, the closest first."""
    if stop.command:
        shot, kind = "\0".join(stop.command), os.path.basename(stop.command[0])
    else:
        shot, kind = _VERSION.sub("", at_home(live.job.plan.source.path).casefold()), stop.method
    kind = f"{stop.recipe}\0{kind}"
    return ("earlier", f"{kind}\0{stop.name}\0{shot}"), ("similar", kind)
