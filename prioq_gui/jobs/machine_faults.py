"""Whether a failure on the farm was the job's or the machine's."""

from collections.abc import Iterable, Mapping

from prioq_gui.jobs.attempts import Ending, is_hopeless, is_unfit, machine_problem
from prioq_gui.jobs.live_job import LiveJob, PassedOver, RunningAttempt
from prioq_gui.jobs.machines import Machine
from prioq_gui.jobs.scheduler import Scheduler

FAILURES_TO_BENCH = 4  # of different jobs or frames, with no success between
BENCH_SECONDS = 600.0


def may_be_the_machine(scheduler: Scheduler, run: RunningAttempt, ending: Ending) -> bool:
    """Whether to blame a failure on the machine, which is then passed over at no retry."""
    machine, live = run.machine, run.live
    if machine is scheduler.here:
        return False
    if is_unfit(run, ending):
        return True
    if is_hopeless(run, ending) or not run.stop.retries:
        return False
    if ending.problem is None or _got_anywhere(run):
        return False
    has_proved_itself = any(
        attempt.machine == machine.name and attempt.outcome == "done"
        for task in live.tasks
        if task.stop == run.task.stop
        for attempt in task.attempts
    )
    return not has_proved_itself and _others_working(scheduler.able_to_run(run.at), machine)


def clear_of_suspicion(
    scheduler: Scheduler, live: LiveJob, before: Mapping[str, PassedOver]
) -> None:
    """Machines that were passed over are no longer said to be at fault, once the job is."""
    for name in before.keys() - live.passed_over.keys():
        machine = scheduler.machine(name)
        if machine.last_problem == machine_problem(live, before[name].reason):
            machine.last_problem = ""


def bench_if_failing(
    scheduler: Scheduler, run: RunningAttempt, ending: Ending, now: float
) -> list[int]:
    """Bench a machine that fails everything. Returns the jobs that it spoiled."""
    machine, attempt = run.machine, run.attempt
    if attempt.outcome == "done" or _got_anywhere(run):
        machine.failures.clear()
    if attempt.outcome != "failed" or is_hopeless(run, ending) or machine.benched_until > now:
        return []
    machine.failures.add((run.live.id, attempt.frame))
    if len(machine.failures) < FAILURES_TO_BENCH:
        return []
    spoiled = sorted({job for job, _ in machine.failures})
    machine.failures.clear()
    if machine is scheduler.here or not _others_working(scheduler.machines.values(), machine):
        # The last one fails them as well, so the jobs are to blame.
        for each in scheduler.machines.values():
            each.bench(0.0)
        return []
    machine.bench(now + BENCH_SECONDS)
    machine.keep_hours(now)
    machine.last_problem = (
        f"It failed {FAILURES_TO_BENCH} tasks in a row. The last: {attempt.error}"
    )
    return spoiled


def _others_working(among: Iterable[Machine], machine: Machine) -> bool:
    return any(each.open_slots for each in among if each is not machine)


def _got_anywhere(run: RunningAttempt) -> bool:
    return bool(run.frames) and not run.at.frames.done.isdisjoint(run.frames)
