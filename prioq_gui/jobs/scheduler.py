"""What runs next: the queue's order, within the slots and lanes."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import partial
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
from prioq_gui.jobs.records import Lane

_STARTUPS_WORTH_A_SLOT = 5  # so much work must wait at a stop before an earlier one gives way
_LEAST_STARTUP = 0.2
_SOON = 0.01


class Scheduler:
    """A stop that could start a task has one offer in a keyed queue, ranked by its job's place.

    Those that cannot start have none, so no choice ever scans past them.
    """

    def __init__(self, slots: int) -> None:
        self._order = PrioQueue()
        self._items: dict[int, Item] = {}
        self._core = KeyedCore(None)  # the lanes of the whole queue; machines count the slots
        self._per_machine: dict[Hashable, int] = {}  # limits, by lane
        self._configured_lanes: Mapping[str, Lane] = {}
        self.recipe_lanes: dict[str, Lane] = {}  # those of the jobs in the queue
        self._jobs_in_recipe_lane: Counter[str] = Counter()
        self.here = Machine(HERE, slots)
        self.machines = {HERE: self.here}
        self._offers: set[LiveStop] = set()
        self.fair_shares = FairShares()
        self._turn_ends: float | None = None  # when a render will have had more than its share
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
        self._per_machine.pop(name, None)
        if per_machine and limit is not None:
            self._per_machine[name] = limit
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
        self._per_machine = dict(real._per_machine)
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
            if is_spare and at.stop.needs.at_home:
                fitting = [self.here]
            if fitting:
                self._core.started(entry.lanes, now)
                self.fair_shares.note_start(at)
                self.withdraw(at.live)
                return at, min(fitting, key=_load)
            if able:  # it is too heavy for now, and lighter ones must not keep it out for ever
                free.remove(min(able, key=_load))
        return None

    def may_go_on(self, run: RunningAttempt) -> bool:
        """Whether its stop has more to offer, and no limit has been lowered or asks for a gap."""
        lanes, machine = [*map(self.lane, run.stop.lanes)], run.machine
        is_over = machine.pace.busy > machine.open_slots or any(
            machine.busy_in(name) > self._per_machine.get(name, len(machine.tasks))
            for name in run.stop.lanes
        )
        is_limited = any(e.gap or (e.limit is not None and e.busy > e.limit) for e in lanes)
        is_wanted = run.at in self._offers and not self._crowding(run.live, [run])
        return is_wanted and not (is_over or is_limited)

    def able_to_run(self, at: LiveStop) -> list[Machine]:
        return [machine for machine in self.machines.values() if _can_run(machine, at)]

    def _full_lanes(self, machine: Machine, at: LiveStop) -> set[str]:
        limits = self._per_machine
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
        return min((time for time in (*times, self._turn_ends) if time is not None), default=None)

    def has_offers(self) -> bool:
        return bool(self._offers)

    def has_delayed_retries(self) -> bool:
        return bool(self._retry_at)

    def at_once(self, at: LiveStop) -> int:
        """How many of this stop's tasks could run side by side."""
        if at.stop.in_order:
            return 1
        lanes = at.stop.lanes
        on_each = [self._per_machine[lane] for lane in lanes if lane in self._per_machine]
        room = sum(min([machine.open_slots, *on_each]) for machine in self.able_to_run(at))
        shared = (self.lane(lane).limit for lane in lanes)
        return max(min([room, *(limit for limit in shared if limit is not None)]), 1)

    def in_the_way(self, runs: Iterable[RunningAttempt], now: float) -> list[RunningAttempt]:
        """Renders that keep a job ahead of theirs waiting, or are in slots that have shut."""
        renders = sorted((run for run in runs if run.can_give_way), key=_readiness_to_stop)
        chosen = []
        for machine in {run.machine for run in renders}:
            if (excess := machine.pace.busy - machine.open_slots) > 0:
                chosen += [run for run in renders if run.machine is machine][:excess]
        self._turn_ends = None
        for entry in self._in_turn(self._core.fronts()) if renders else ():
            at: LiveStop = entry.name
            lower = [run for run in renders if self._goes_before(at, run)]
            wanted = 1
            if lower and at.stop.frames:
                wanted = min(self.at_once(at) - len(at.runs), len(at.frames.unassigned) or 1)
            while lower and wanted > 0:
                room = self.room_for(at, [run for run in lower if run not in chosen])
                if not room:
                    break
                chosen += room
                wanted -= 1
            if self.fair_shares.by != "off":
                chosen += self._past_their_turn(at, [e for e in renders if e not in chosen], now)
        for live in dict.fromkeys(run.live for run in renders):
            chosen += self._crowding(live, [run for run in live.runs if run.can_give_way])
        return chosen

    def _goes_before(self, at: LiveStop, run: RunningAttempt) -> bool:
        """Whether the queue's order alone decides between them, and puts the stop first."""
        job, other, account_of = at.live.job, run.live.job, self.fair_shares.account_of
        if self.fair_shares.by != "off" and job.priority == other.priority:
            if job.runs_now != other.runs_now:
                return job.runs_now
            if account_of(at) is not account_of(run) and not job.runs_now:
                return False
        return rank(run.live) > rank(at.live)

    def _past_their_turn(
        self, at: LiveStop, renders: list[RunningAttempt], now: float
    ) -> list[RunningAttempt]:
        """Renders whose end would let this stop start, and which have had more than their share."""
        waits = {
            run: self.fair_shares.wait_to_take_over(at, run, max(run.at.pace[0], _LEAST_STARTUP))
            for run in renders
            if not run.live.job.runs_now
        }
        if coming := [wait for wait in waits.values() if 0 < wait < math.inf]:
            self._turn_ends = min(self._turn_ends or math.inf, now + min(coming) + _SOON)
        return self.room_for(at, [run for run, wait in waits.items() if not wait]) or []

    def _crowding(self, live: LiveJob, runs: list[RunningAttempt]) -> list[RunningAttempt]:
        """Those of a job's own that should make room for a stop at which its frames pile up."""
        starved = (at for at in live.stops if at in self._offers and _is_starved(at))
        if (at := next(starved, None)) is None or any(run.giving_way for run in live.runs):
            return []
        spare = [run for run in runs if len(run.at.runs) > 1]
        room = self.room_for(at, spare) or []
        return room if len(room) == 1 else []

    def room_for(self, at: LiveStop, runs: Iterable[RunningAttempt]) -> list[RunningAttempt] | None:
        """The least urgent of these whose end would let it start; none if it can as it is."""
        runs, ways = sorted(runs, key=_readiness_to_stop), []
        for machine in self.able_to_run(at):
            if machine.open_slots and (way := self._room_on(machine, at, runs)) is not None:
                ways.append(way)
        return min(ways, key=lambda way: [*map(_readiness_to_stop, way[::-1])], default=None)

    def _room_on(
        self, machine: Machine, at: LiveStop, runs: list[RunningAttempt]
    ) -> list[RunningAttempt] | None:
        own = [run for run in runs if run.machine is machine]
        way: list[RunningAttempt] = []
        for name in at.stop.lanes:
            if name in self._per_machine:
                limit, busy, among = self._per_machine[name], machine.busy_in(name), own
            elif (shared := self.lane(name).limit) is not None:
                limit, busy, among = shared, self.lane(name).busy, runs
            else:
                continue
            if limit == 0 or not _free_up(way, among, busy + 1 - limit, partial(_in_lane, name)):
                return None
        most = machine.open_slots

        def slots_of(run: RunningAttempt) -> int:
            return min(run.weight, most) if run.machine is machine else 0

        short = machine.pace.busy + min(at.weight, most) - most
        return sorted(way, key=_readiness_to_stop) if _free_up(way, own, short, slots_of) else None


def _recipe_lanes(live: LiveJob) -> list[tuple[str, Lane]]:
    return [each for stop in live.job.plan.stops for each in stop.recipe_lanes.items()]


def _can_run(machine: Machine, at: LiveStop) -> bool:
    is_wanted = machine.name not in at.live.passed_over
    return is_wanted and not lack(machine.name, machine.capabilities, at.stop.needs)


def _line_of(at: LiveStop) -> tuple[Hashable, ...]:
    """Its lanes, and a mark if only some machines can run it, so that it blocks no other."""
    stop, live = at.stop, at.live
    if stop.needs is NO_NEEDS and not live.passed_over:
        return stop.lanes
    return (*stop.lanes, (stop.needs, frozenset(live.passed_over)))


def _turn_within_job(at: LiveStop) -> int:
    """Frames that nobody works on come first, and then the stops in their order."""
    return -at.index if at.stop.flows and not at.runs else at.index


def _is_starved(at: LiveStop) -> bool:
    if not at.stop.flows or at.runs:
        return False
    startup, each = at.pace
    return len(at.frames.unassigned) * each >= _STARTUPS_WORTH_A_SLOT * startup


def rank(live: LiveJob) -> tuple[int, tuple[int, ...]]:
    return -live.job.priority, live.job.place


def _free_up(
    way: list[RunningAttempt],
    runs: list[RunningAttempt],
    wanted: int,
    frees: Callable[[RunningAttempt], int],
) -> bool:
    """Add runs to `way` until it frees that much."""
    wanted -= sum(map(frees, way))
    for run in runs:
        if wanted > 0 and run not in way and frees(run):
            way.append(run)
            wanted -= frees(run)
    return wanted <= 0


def _in_lane(name: str, run: RunningAttempt) -> int:
    return name in run.stop.lanes


def _readiness_to_stop(run: RunningAttempt) -> tuple[bool, int, float]:
    """A sort key: stopping already, then least urgent, then newest, which loses the least."""
    return (
        not (run.giving_way or run.interrupted_on_purpose),
        run.live.job.priority,
        -run.attempt.started,
    )


def _load(machine: Machine) -> tuple[int, int]:
    return machine.heavy_tasks, machine.pace.busy - machine.open_slots
