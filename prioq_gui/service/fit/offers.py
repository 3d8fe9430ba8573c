"""Finds the ways to have jobs ready by a time, by running the forecast ahead with each."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from prioq_gui.api.fit import Fit, Offer, OfferedJob, Way
from prioq_gui.api.views import Forecast
from prioq_gui.common.errors import PrioQError
from prioq_gui.common.frames import unpack_frames
from prioq_gui.common.wording import counted
from prioq_gui.jobs.estimates import Estimate
from prioq_gui.jobs.frame_cost import FrameCost
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.scheduler import rank
from prioq_gui.jobs.state_machine import StateMachine
from prioq_gui.service.forecaster import Forecaster

_SHARE_PLANNED = 0.84  # of the time that is left, when choosing samples; the rest is for surprises
_SHARE_ALLOWED = 0.96  # when nothing is lowered
_HALVINGS = 14
_FRAMES_TO_JUDGE_BY = 5


@dataclass(frozen=True)
class Shot:
    """A job that has frames left to render, and could do so with fewer samples."""

    cost: FrameCost
    samples: int
    frames: int
    left: int
    left_of_halves: int
    correction: float  # from the frames that it has rendered since

    @classmethod
    def of(cls, live: LiveJob, cost: FrameCost) -> "Shot":
        stop, done, timing = (
            live.job.plan.stops[0],
            live.frames_made(0),
            live.progress.timings.get(0),
        )
        frames, correction = sorted(unpack_frames(stop.frames)), 1.0
        if timing is not None and timing.count >= _FRAMES_TO_JUDGE_BY:
            correction = timing.seconds / timing.count / cost.seconds(stop.samples)
        left, halves = (len(set(each) - done) for each in (frames, frames[::2]))
        return cls(cost, stop.samples, len(frames), left, halves, correction)

    def samples_at(self, share: float) -> int:
        """A shot has one quality, so it keeps its own if starting again would save nothing."""
        fewer = max(int(self.samples * share), 1)
        return fewer if self.seconds(fewer) < self.seconds(self.samples) else self.samples

    def seconds(self, samples: int, halves: bool = False) -> float:
        frames = self.frames if samples < self.samples else self.left
        return (
            (self.left_of_halves if halves else frames)
            * self.cost.seconds(samples)
            * self.correction
        )


@dataclass(frozen=True)
class _Trial:
    moves_first: bool = False
    share: float = 1.0  # of each shot's samples
    halves: bool = False


def move_first(state_machine: StateMachine, job_ids: list[int]) -> None:
    """They keep their order among themselves."""
    wanted = set(job_ids)
    chosen = [live for live in state_machine.scheduler if live.id in wanted]
    if other := next((live for live in state_machine.scheduler if live.id not in wanted), None):
        state_machine.move([live for live in chosen if rank(live) > rank(other)], "before", other)
    for live in chosen:
        state_machine.skip_shares(live)


class OfferFinder:
    def __init__(
        self,
        forecaster: Forecaster,
        queued: Mapping[int, LiveJob],
        live_jobs: list[LiveJob],
        shots: Mapping[int, Shot],
        now: datetime,
        by: datetime,
    ) -> None:
        self._forecaster, self._queued, self._live_jobs = forecaster, queued, live_jobs
        self._shots, self._now, self._by = shots, now, by
        self._tried: dict[_Trial, Forecast] = {}

    async def find(self, may_move: bool) -> Fit:
        as_is, first = _Trial(), _Trial(moves_first=True)
        fit = Fit(by=self._by, ready_time=await self._ready(as_is), offers=[])
        if fit.ready_time <= self._limit(_SHARE_ALLOWED):
            fit.offers.append(await self._offer("as-is", as_is))
            return fit
        is_behind = may_move and await self._ready(first) < fit.ready_time
        if is_behind and await self._ready(first) <= self._limit(_SHARE_ALLOWED):
            fit.offers.append(await self._offer("order", first))
        for find in (self._fewer_samples, self._halves) if self._shots else ():
            offers: list[Offer] = []
            # With an order that is enough by itself, these are for those who would leave it alone.
            for moves_first in [True, False] if is_behind and not _has_order(fit) else [False]:
                offers += filter(None, [await find(moves_first)])
            fit.offers += sorted(offers, key=lambda offer: bool(offer.makes_late))[:1]
        fit.offers.sort(key=lambda offer: (offer.way == "halves", bool(offer.makes_late)))
        return fit

    async def _fewer_samples(self, moves_first: bool) -> Offer | None:
        restart = timedelta(seconds=max(shot.cost.startup for shot in self._shots.values()))
        limit = self._limit(_SHARE_PLANNED) - restart
        if await self._ready(_Trial(moves_first, 0.0)) > self._limit(_SHARE_ALLOWED) - restart:
            return None
        fits, misses = 0.0, 1.0
        for _ in range(_HALVINGS):
            middle = (fits + misses) / 2
            if await self._ready(_Trial(moves_first, middle)) <= limit:
                fits = middle
            else:
                misses = middle
        return await self._offer("samples", _Trial(moves_first, fits))

    async def _halves(self, moves_first: bool) -> Offer | None:
        trial = _Trial(moves_first, halves=True)
        is_possible = all(shot.cost.can_skip and shot.frames > 1 for shot in self._shots.values())
        if is_possible and await self._ready(trial) <= self._limit(_SHARE_ALLOWED):
            return await self._offer("halves", trial)
        return None

    def _limit(self, share: float) -> datetime:
        return self._now + (self._by - self._now) * share

    async def _ready(self, trial: _Trial) -> datetime:
        outlooks = (await self._forecast(trial)).jobs
        for live in self._live_jobs:
            if live.id not in outlooks:
                raise PrioQError(
                    f"{live.job.title} cannot run as things are, so there is no telling when it "
                    f"will be ready. See what it waits for: prioq show {live.id}"
                )
        return max(outlooks[live.id].ready_time for live in self._live_jobs)

    async def _forecast(self, trial: _Trial) -> Forecast:
        def change(state_machine: StateMachine) -> None:
            job_ids = [live.id for live in self._live_jobs if live.id in state_machine.jobs]
            for job_id in job_ids:
                state_machine.hold(state_machine.jobs[job_id], False)
            if trial.moves_first:
                move_first(state_machine, job_ids)

        if trial not in self._tried:
            told = {}
            for live in (live for live in self._live_jobs if live.id in self._shots):
                shot = self._shots[live.id]
                # The forecast knows of the frames that are left, so they bear all of the time.
                each = shot.seconds(shot.samples_at(trial.share), trial.halves) / shot.left
                told[live.id, 0] = Estimate(each, shot.cost.startup, "measured", 0)
                for later in range(1, len(live.job.plan.stops) if trial.halves else 0):
                    told[live.id, later] = Estimate(0, 0, "measured", 0)
            self._tried[trial] = await self._forecaster.supposing(change, self._live_jobs, told)
        return self._tried[trial]

    async def _offer(self, way: Way, trial: _Trial) -> Offer:
        outlooks, jobs = (await self._forecast(trial)).jobs, []
        for live in self._live_jobs:
            shot, full = self._shots.get(live.id), live.job.plan.stops[0].samples
            samples = shot.samples_at(trial.share) if shot else full
            jobs.append(
                OfferedJob(
                    id=live.id,
                    name=live.job.title,
                    samples=samples,
                    full_samples=full,
                    frames_again=shot.frames - shot.left if shot and samples < full else 0,
                    ready_time=outlooks[live.id].ready_time,
                )
            )
        late = self._late(await self._forecast(trial)) - self._late(await self._forecast(_Trial()))
        return Offer(
            way=way,
            text=_explain(way, trial, jobs),
            ready_time=await self._ready(trial),
            jobs=jobs,
            moves_first=trial.moves_first,
            makes_late=[self._queued[job_id].job.title for job_id in sorted(late)],
        )

    def _late(self, forecast: Forecast) -> set[int]:
        others = set(forecast.jobs).intersection(self._queued) - {e.id for e in self._live_jobs}
        dues = {job_id: self._queued[job_id].job.due for job_id in others}
        return {each for each, due in dues.items() if due and forecast.jobs[each].ready_time > due}


def _has_order(fit: Fit) -> bool:
    return any(offer.way == "order" for offer in fit.offers)


def _explain(way: Way, trial: _Trial, jobs: list[OfferedJob]) -> str:
    lowered = [job for job in jobs if job.samples < job.full_samples]
    ahead = ", ahead of the other jobs" if trial.moves_first else ""
    if way == "halves":
        return f"Render every second frame first, at full quality{ahead}. The rest follow later."
    if way != "samples" or not lowered:
        return f"Render at full quality{ahead}." if ahead else "Nothing has to change."
    if len({(job.samples, job.full_samples) for job in lowered}) == 1:
        amount = f"{counted(lowered[0].samples, 'sample')} in place of {lowered[0].full_samples:,}"
    else:
        amount = f"about {trial.share:.0%} of their samples"
    which = "" if len(lowered) == len(jobs) else f" {len(lowered)} of the {len(jobs)} jobs"
    text = f"Render{which} with {amount}{ahead}."
    if again := sum(job.frames_again for job in lowered):
        text += f" So that they match, {counted(again, 'finished frame')} will be rendered again."
    return text
