"""What runs next: the queue's order, within the slots and lanes."""

import heapq
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Literal

from prioq_gui.api.machine_needs import NO_NEEDS, Capabilities, lack
from prioq_gui.api.studio import Fair
from prioq_gui.engine.keyed_core import Entry, KeyedCore, Pace
from prioq_gui.engine.places import Place
from prioq_gui.engine.prio_queue import Item, PrioQueue
from prioq_gui.jobs.fair_shares import FairShares
from prioq_gui.jobs.live_job import LiveJob, RunningAttempt
from prioq_gui.jobs.live_stop import LiveStop
from prioq_gui.jobs.machines import HERE, Machine
from prioq_gui.jobs.made_by import is_kept_off
from prioq_gui.jobs.records import Lane


class Scheduler:
    """A stop that could start a task has one offer in a keyed queue, ranked by its job's place.

    Those that cannot start have none, so no choice ever scans past them.
    """

    def __init__(self, slots: int) -> None:
        self._order = PrioQueue()
        self._items: dict[int, Item] = {}
        self._core = KeyedCore(None)  # the lanes of the whole queue; machines count the slots
        self.per_machine: dict[Hashable, int] = {}  # limits, by lane
        self._configured_lanes: Mapping[str, Lane] = {}
        self.recipe_lanes: dict[str, Lane] = {}  # those of the jobs in the queue
        self._jobs_in_recipe_lane: Counter[str] = Counter()
        self.here = Machine(HERE, slots)
        self.machines = {HERE: self.here}
        self._offers: set[LiveStop] = set()
        self.fair_shares = FairShares()
        self.turn_ends: float | None = None  # when a render will have had more than its share
        self._retry_at: dict[tuple[int, int], float] = {}  # by job and stop
        self._wake_ups: list[tuple[float, tuple[int, int]]] = []

    def __iter__(self) -> Iterator[LiveJob]:
        return (item["command"] for item in self._order)

    @property
    def lanes(self) -> dict[str, Pace]:
        return self._core.lanes

    def lane(self, name: Hashable) -> Pace:
        return self._core.lane(name)

    def configure_lanes(self, lanes: Mapping[str, Lane]) -> None:
        """Apply the user's lanes. One of these overrides a recipe's lane of the same name."""
        before, self._configured_lanes = self._configured_lanes, lanes
        for name in {*before, *lanes}:
            self._apply_lane(name)

    def _apply_lane(self, name: str) -> None:
        lane = self._configured_lanes.get(name) or self.recipe_lanes.get(name, Lane())
        self.set_lane(name, lane.limit, lane.gap, lane.per_machine)

    def set_lane(self, name: Hashable, limit: int | None, gap: float, per_machine: bool) -> None:
        self.per_machine.pop(name, None)
        if per_machine and limit is not None:
            self.per_machine[name] = limit
        self.lane(name).limit, self.lane(name).gap = None if per_machine else limit, gap

    def configure_shares(
        self, by: Fair, weights: Mapping[str, float], runs: Iterable[RunningAttempt]
    ) -> None:
        is_new = by != self.fair_shares.by
        self.fair_shares.configure(by, weights)
        for at in list(self._offers) if is_new else ():
            self._core.discard(at)
            self.offer(at)
        for run in runs if is_new else ():
            self.fair_shares.enter(run, run.live.job, run.attempt.slots)

    def machine(self, name: str) -> Machine:
        """The machine of this name. One that is not known yet is added, with no slots."""
        if name not in self.machines:
            self.machines[name] = Machine(name, 0)
            self.machines[name].capabilities = Capabilities(programs={})
        return self.machines[name]

    def copy_setup_from(self, real: "Scheduler", its_now: float, now: float) -> None:
        """Copy the lanes and machines of another scheduler, whose steady clock differs."""
        self.per_machine = dict(real.per_machine)
        self._configured_lanes = real._configured_lanes
        self.fair_shares = real.fair_shares.copy(its_now, now)
        for name, lane in real.lanes.items():
            ago = None if lane.last_start is None else max(its_now - lane.last_start, 0)
            self.lanes[name] = Pace(lane.limit, lane.gap, 0, None if ago is None else now - ago)
        for name, machine in real.machines.items():
            twin = self.machine(name)
            twin.set_up(machine.slots, machine.hours)
            twin.capabilities, twin.benched_until = machine.capabilities, machine.benched_until
        self.keep_hours(now)

    def keep_hours(self, now: float) -> bool:
        """Open and shut slots by the wall clock and working hours. True if any changed."""
        return bool([each for each in self.machines.values() if each.keep_hours(now)])

    def next_change(self) -> float | None:
        return min(
            filter(None, (each.next_change for each in self.machines.values())), default=None
        )

    def enter(self, live: LiveJob) -> None:
        job = live.job
        if job.place:
            self._items[job.id] = self._order.restore(live, job.priority, job.place)
        else:
            self._items[job.id] = self._order.push(live, job.priority)
            self._note_place(live)
        for name, lane in _recipe_lanes(live):
            self._jobs_in_recipe_lane[name] += 1
            self.recipe_lanes[name] = lane  # the newest job has the recipe's latest word
            self._apply_lane(name)

    def reserve_place(self) -> Place:
        """One behind every job so far, and ahead of all that enter later with none of their own."""
        item = self._order.push(None, 0)
        place = self._order.place(item)
        self._order.remove(item)
        return place

    def leave(self, live: LiveJob) -> None:
        self.withdraw(live)
        for at in live.stops:
            self._retry_at.pop((live.id, at.index), None)
        self._order.remove(self._items.pop(live.id))
        for name, _ in _recipe_lanes(live):
            self._jobs_in_recipe_lane[name] -= 1
            if not self._jobs_in_recipe_lane[name]:
                del self._jobs_in_recipe_lane[name], self.recipe_lanes[name]
                self._apply_lane(name)

    def set_priority(self, live: LiveJob, priority: float) -> None:
        self._order.set_priority(self._items[live.id], priority)
        self._note_place(live)

    def move(self, live: LiveJob, side: Literal["before", "after"], target: LiveJob) -> None:
        move = self._order.move_before if side == "before" else self._order.move_after
        move(self._items[live.id], self._items[target.id])
        self._note_place(live)

    def put_back(self, live: LiveJob, priority: int, place: Place) -> None:
        self._order.remove(self._items[live.id])
        self._items[live.id] = self._order.restore(live, priority, place)
        self._note_place(live)

    def _note_place(self, live: LiveJob) -> None:
        item = self._items[live.id]
        live.job.priority, live.job.place = item["priority"], self._order.place(item)

    def offer(self, at: LiveStop) -> None:
        live = at.live
        if (live.id, at.index) not in self._retry_at:
            self._offers.add(at)
            turn = (*rank(live), _turn_within_job(at))
            line = _line_of(at)
            if account := self.fair_shares.enter(at, live.job):
                line = (*line, (account.name, live.job.runs_now))
            self._core.add(at, at, turn, line, at.weight, live.claims, live)

    def withdraw(self, live: LiveJob) -> None:
        for at in self._offers.intersection(live.stops):
            self._offers.remove(at)
            self._core.discard(at)
            self.fair_shares.leave(at)
        for run in live.runs:  # its priority, project or owner may have changed
            self.fair_shares.enter(run, live.job, run.attempt.slots)

    def _in_turn(self, entries: list[Entry]) -> list[Entry]:
        """These are in the queue's order, which fair shares change within each priority."""
        if self.fair_shares.by == "off":
            return entries

        def turn(entry: Entry) -> tuple[int, float]:
            job, account = entry.name.live.job, self.fair_shares.account_of(entry.name)
            return -job.priority, account.standing() if account and not job.runs_now else -math.inf

        return sorted(entries, key=turn)

    def hold_claims(self, live: LiveJob) -> list[str]:
        """Keep other jobs with these claims waiting. Returns the claims that it took just now."""
        return [claim for claim in live.claims if self._core.hold(claim, live)]

    def release_claims(self, live: LiveJob) -> list[str]:
        """Returns the claims that it held."""
        return [claim for claim in live.claims if self._core.release(claim, live)]

    def claim_holder(self, live: LiveJob) -> LiveJob | None:
        """Another job that holds one of this job's claims."""
        holders: Iterator[LiveJob | None] = map(self._core.holder, live.claims)
        return next((holder for holder in holders if holder not in (None, live)), None)

    def take(self, now: float) -> tuple[LiveStop, Machine] | None:
        """The stop whose turn it is, and where. `adopt` its attempt before taking another."""
        free = [machine for machine in self.machines.values() if machine.pace.has_room()]
        # With all work left to the farm, this computer still does what only it can.
        is_spare = len(self.machines) > 1 and not (self.here.slots or self.here.pace.busy)
        for entry in self._in_turn(self._core.ready(now)) if free or is_spare else ():
            at: LiveStop = entry.name
            able = [
                machine
                for machine in free
                if _can_run(machine, at) and not self._full_lanes(machine, at)
            ]
            fitting = [machine for machine in able if machine.fits(entry.weight)]
            if is_spare and at.needs.at_home:
                fitting = [self.here]
            if fitting:
                self._core.started(entry.lanes, now)
                self.fair_shares.note_start(at)
                self.withdraw(at.live)
                return at, min(fitting, key=_load)
            if able:  # it is too heavy for now, and lighter ones must not keep it out for ever
                free.remove(min(able, key=_load))
        return None

    def is_offered(self, at: LiveStop) -> bool:
        return at in self._offers

    def fronts(self) -> list[Entry]:
        """The first stop that waits for each set of lanes, in turn, even if a lane is full."""
        return self._in_turn(self._core.fronts())

    def able_to_run(self, at: LiveStop) -> list[Machine]:
        return [machine for machine in self.machines.values() if _can_run(machine, at)]

    def _full_lanes(self, machine: Machine, at: LiveStop) -> set[str]:
        limits = self.per_machine
        return {
            lane
            for lane in at.stop.lanes
            if lane in limits and machine.busy_in(lane) >= limits[lane]
        }

    def adopt(self, run: RunningAttempt) -> None:
        self._core.adopt((run.live.id, run.task.number), run.stop.lanes, run.stop.weight)
        self.fair_shares.enter(run, run.live.job, run.attempt.slots)

    def count_gaps_from(self, run: RunningAttempt, moment: float) -> bool:
        """Count its lanes' gaps from this moment. False if none of them has a gap."""
        paced = [lane for lane in map(self.lane, run.stop.lanes) if lane.gap]
        for lane in paced:
            lane.last_start = moment
        return bool(paced)

    def release(self, run: RunningAttempt) -> None:
        self._core.finish((run.live.id, run.task.number))
        self.fair_shares.leave(run)

    def delay_retry(self, at: LiveStop, until: float) -> None:
        self._retry_at[at.live.id, at.index] = until
        heapq.heappush(self._wake_ups, (until, (at.live.id, at.index)))

    def retry_time(self, at: LiveStop) -> float | None:
        return self._retry_at.get((at.live.id, at.index))

    def retries_due(self, now: float) -> list[LiveJob]:
        woken = []
        while self._wake_ups and self._wake_ups[0][0] <= now:
            until, stop = heapq.heappop(self._wake_ups)
            if self._retry_at.get(stop) == until:
                del self._retry_at[stop]
                woken.append(self._items[stop[0]]["command"])
        return woken

    def next_time(self, now: float) -> float | None:
        """When something may start just because time has passed."""
        times = [self._core.next_opening(now), self._wake_ups[0][0] if self._wake_ups else None]
        return min((time for time in (*times, self.turn_ends) if time is not None), default=None)

    def has_offers(self) -> bool:
        return bool(self._offers)

    def has_delayed_retries(self) -> bool:
        return bool(self._retry_at)

    def at_once(self, at: LiveStop) -> int:
        """How many of this stop's tasks could run side by side."""
        if at.stop.in_order:
            return 1
        lanes = at.stop.lanes
        on_each = [self.per_machine[lane] for lane in lanes if lane in self.per_machine]
        room = sum(min([machine.open_slots, *on_each]) for machine in self.able_to_run(at))
        shared = (self.lane(lane).limit for lane in lanes)
        return max(min([room, *(limit for limit in shared if limit is not None)]), 1)


def _recipe_lanes(live: LiveJob) -> list[tuple[str, Lane]]:
    return [each for stop in live.job.plan.stops for each in stop.recipe_lanes.items()]


def _can_run(machine: Machine, at: LiveStop) -> bool:
    is_wanted = machine.name not in at.live.passed_over and not is_kept_off(at, machine.name)
    return is_wanted and not lack(machine.name, machine.capabilities, at.needs)


def _line_of(at: LiveStop) -> tuple[Hashable, ...]:
    """Its lanes, and a mark if only some machines can run it, so that it blocks no other."""
    stop, live = at.stop, at.live
    if at.needs is NO_NEEDS and not (live.passed_over or live.job.kept_off):
        return stop.lanes
    return (*stop.lanes, (at.needs, frozenset((*live.passed_over, *live.job.kept_off))))


def _turn_within_job(at: LiveStop) -> int:
    """Frames that nobody works on come first, and then the stops in their order."""
    return -at.index if at.stop.flows and not at.runs else at.index


def rank(live: LiveJob) -> tuple[int, tuple[int, ...]]:
    return -live.job.priority, live.job.place


def _load(machine: Machine) -> tuple[int, int]:
    return machine.heavy_tasks, machine.pace.busy - machine.open_slots
