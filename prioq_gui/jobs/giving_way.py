"""Which running renders should stop after their frame, so that other work can start."""

import math
from collections.abc import Callable, Iterable
from functools import partial

from prioq_gui.jobs.live_job import LiveJob, RunningAttempt
from prioq_gui.jobs.live_stop import LiveStop
from prioq_gui.jobs.machines import Machine
from prioq_gui.jobs.scheduler import Scheduler, rank

_STARTUPS_WORTH_A_SLOT = 5  # so much work must wait at a stop before an earlier one gives way
_LEAST_STARTUP = 0.2
_SOON = 0.01


def may_go_on(scheduler: Scheduler, run: RunningAttempt) -> bool:
    """Whether its stop has more to offer, and no limit has been lowered or asks for a gap."""
    lanes, machine = [*map(scheduler.lane, run.stop.lanes)], run.machine
    is_over = machine.pace.busy > machine.open_slots or any(
        machine.busy_in(name) > scheduler.per_machine.get(name, len(machine.tasks))
        for name in run.stop.lanes
    )
    is_limited = any(e.gap or (e.limit is not None and e.busy > e.limit) for e in lanes)
    is_wanted = scheduler.is_offered(run.at) and not _crowding(scheduler, run.live, [run])
    return is_wanted and not (is_over or is_limited)


def in_the_way(
    scheduler: Scheduler, runs: Iterable[RunningAttempt], now: float
) -> list[RunningAttempt]:
    """Renders that keep a job ahead of theirs waiting, or are in slots that have shut."""
    renders = sorted((run for run in runs if run.can_give_way), key=_readiness_to_stop)
    chosen = []
    for machine in {run.machine for run in renders}:
        if (excess := machine.pace.busy - machine.open_slots) > 0:
            chosen += [run for run in renders if run.machine is machine][:excess]
    scheduler.turn_ends = None
    for entry in scheduler.fronts() if renders else ():
        at: LiveStop = entry.name
        lower = [run for run in renders if _goes_before(scheduler, at, run)]
        wanted = 1
        if lower and at.stop.frames:
            wanted = min(scheduler.at_once(at) - len(at.runs), len(at.frames.unassigned) or 1)
        while lower and wanted > 0:
            room = room_for(scheduler, at, [run for run in lower if run not in chosen])
            if not room:
                break
            chosen += room
            wanted -= 1
        if scheduler.fair_shares.by != "off":
            chosen += _past_their_turn(scheduler, at, [e for e in renders if e not in chosen], now)
    for live in dict.fromkeys(run.live for run in renders):
        chosen += _crowding(scheduler, live, [run for run in live.runs if run.can_give_way])
    return chosen


def _goes_before(scheduler: Scheduler, at: LiveStop, run: RunningAttempt) -> bool:
    """Whether the queue's order alone decides between them, and puts the stop first."""
    job, other, account_of = at.live.job, run.live.job, scheduler.fair_shares.account_of
    if scheduler.fair_shares.by != "off" and job.priority == other.priority:
        if job.runs_now != other.runs_now:
            return job.runs_now
        if account_of(at) is not account_of(run) and not job.runs_now:
            return False
    return rank(run.live) > rank(at.live)


def _past_their_turn(
    scheduler: Scheduler, at: LiveStop, renders: list[RunningAttempt], now: float
) -> list[RunningAttempt]:
    """Renders whose end would let this stop start, and which have had more than their share."""
    waits = {
        run: scheduler.fair_shares.wait_to_take_over(at, run, max(run.at.pace[0], _LEAST_STARTUP))
        for run in renders
        if not run.live.job.runs_now
    }
    if coming := [wait for wait in waits.values() if 0 < wait < math.inf]:
        scheduler.turn_ends = min(scheduler.turn_ends or math.inf, now + min(coming) + _SOON)
    return room_for(scheduler, at, [run for run, wait in waits.items() if not wait]) or []


def _crowding(
    scheduler: Scheduler, live: LiveJob, runs: list[RunningAttempt]
) -> list[RunningAttempt]:
    """Those of a job's own that should make room for a stop at which its frames pile up."""
    starved = (at for at in live.stops if scheduler.is_offered(at) and _is_starved(at))
    if (at := next(starved, None)) is None or any(run.giving_way for run in live.runs):
        return []
    spare = [run for run in runs if len(run.at.runs) > 1]
    room = room_for(scheduler, at, spare) or []
    return room if len(room) == 1 else []


def room_for(
    scheduler: Scheduler, at: LiveStop, runs: Iterable[RunningAttempt]
) -> list[RunningAttempt] | None:
    """The least urgent of these whose end would let it start; none if it can as it is."""
    runs, ways = sorted(runs, key=_readiness_to_stop), []
    for machine in scheduler.able_to_run(at):
        if machine.open_slots and (way := _room_on(scheduler, machine, at, runs)) is not None:
            ways.append(way)
    return min(ways, key=lambda way: [*map(_readiness_to_stop, way[::-1])], default=None)


def _room_on(
    scheduler: Scheduler, machine: Machine, at: LiveStop, runs: list[RunningAttempt]
) -> list[RunningAttempt] | None:
    own = [run for run in runs if run.machine is machine]
    way: list[RunningAttempt] = []
    for name in at.stop.lanes:
        if name in scheduler.per_machine:
            limit, busy, among = scheduler.per_machine[name], machine.busy_in(name), own
        elif (shared := scheduler.lane(name).limit) is not None:
            limit, busy, among = shared, scheduler.lane(name).busy, runs
        else:
            continue
        if limit == 0 or not _free_up(way, among, busy + 1 - limit, partial(_in_lane, name)):
            return None
    most = machine.open_slots

    def slots_of(run: RunningAttempt) -> int:
        return min(run.weight, most) if run.machine is machine else 0

    short = machine.pace.busy + min(at.weight, most) - most
    return sorted(way, key=_readiness_to_stop) if _free_up(way, own, short, slots_of) else None


def _is_starved(at: LiveStop) -> bool:
    if not at.stop.flows or at.runs:
        return False
    startup, each = at.pace
    return len(at.frames.unassigned) * each >= _STARTUPS_WORTH_A_SLOT * startup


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
