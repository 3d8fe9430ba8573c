"""What an attempt's end means for its task and job: done, tried again, or given up."""

from dataclasses import dataclass
from itertools import islice

from prioq_gui.api.views import Outcome
from prioq_gui.common.frames import format_frames
from prioq_gui.jobs import memory_faults, timings
from prioq_gui.jobs.live_job import LiveJob, RunningAttempt
from prioq_gui.jobs.live_stop import LiveStop
from prioq_gui.jobs.machines import HERE
from prioq_gui.jobs.made_by import is_distrusted
from prioq_gui.jobs.records import Absence, Stop

MOST_INTERRUPTIONS = 8
MOST_FAILED_FRAMES_IN_A_ROW = 5
LONGEST_RETRY_DELAY = 60.0
MOST_WAITS = 50  # in a row, for a file that keeps coming back or a server that keeps asking
_PROMPT_WAITS = 5


@dataclass(frozen=True, slots=True)
class Ending:
    """How an attempt's process ended."""

    time: float
    exit_status: int | None = None
    problem: str | None = None  # a sentence; None if it exited cleanly
    hopeless: bool = False
    interrupted: bool = False  # cut off from outside, which is not the task's fault
    timed_out: bool = False
    gave_way: bool = False
    unfit: bool = False  # the problem is this computer's, and another could do the work
    absence: Absence | None = None  # why it could not start, or failed
    unseen: bool = False  # a worker lacks files that the queue has, perhaps only for now
    memory_kill: bool = False  # the system says that it killed something for memory meanwhile
    was_in_copy: bool = False  # the worker fetched its files


def conclude(run: RunningAttempt, ending: Ending, blame_machine: bool) -> float:
    """Close the attempt, and return the seconds to wait before its task may run again."""
    live, task, attempt = run.live, run.task, run.attempt
    attempt.ended, attempt.exit_status = max(ending.time, attempt.started), ending.exit_status
    attempt.outcome = _outcome(run, ending)
    for at in live.stops if ending.was_in_copy else ():
        at.stays_home |= _only_copies(at.stop) and not at.has_work
    task.state = "done" if attempt.outcome == "done" else "queued"
    if attempt.outcome == "done" and not run.frames:
        timings.time_whole_task(run, ending.time)
    elif attempt.outcome not in ("done", "cancelled") and (absence := _absence(run, ending)):
        return _wait_for(run, absence)
    elif (
        attempt.outcome == "failed" and run.failure and run.failure.wait and task.waits < MOST_WAITS
    ):
        attempt.outcome, attempt.error = "yielded", run.failure.text
        live.asked_to_wait = run.failure.text
        task.waits += 1
        return run.failure.wait
    elif attempt.outcome == "interrupted":
        task.interruptions += 1
        live.progress.interruptions += 1
        if task.interruptions >= MOST_INTERRUPTIONS:
            _give_up(
                run,
                f"It was cut off {task.interruptions} times in a row without getting anywhere, "
                "so it was set aside. It may be crashing the computer or using up its memory.",
            )
    elif attempt.outcome == "failed" and ending.unseen and _only_copies(run.stop):
        attempt.outcome, run.at.stays_home = "declined", True
    elif attempt.outcome == "failed" and blame_machine:
        attempt.error = _reason(run, ending)
        declined = is_unfit(run, ending)
        attempt.outcome = "declined" if declined else "failed"
        live.pass_over(run.machine.name, attempt.error, sure=declined)
        run.machine.last_problem = machine_problem(live, attempt.error)
    elif attempt.outcome == "failed":
        attempt.error = reason = _reason(run, ending)
        live.clear_passed_over(lambda _, why: not why.sure)
        live.progress.failures += 1
        if shortage := memory_faults.shortage(reason, ending.memory_kill):
            attempt.error = memory_faults.explain(reason, shortage, task.alone)
            was_alone, task.alone = task.alone, True
            if shortage == "sure" and not was_alone:
                return 0.0
        task.failures += 1
        if is_hopeless(run, ending):
            _give_up(run, attempt.error)
        elif task.failures <= run.stop.retries:
            # A render goes straight on, or it would lose its lane to a less urgent one.
            return 0.0 if run.frames else min(2.0 ** (task.failures - 1), LONGEST_RETRY_DELAY)
        elif run.frames and attempt.frame is not None and not run.stop.in_order:
            _give_up_frame(run, attempt.frame, attempt.error)
        else:
            _give_up(run, attempt.error)
    if task.state == "queued" and run.frames and not run.frames_left:
        task.state = "failed"
    return 0.0


def _only_copies(stop: Stop) -> bool:
    """Files are not sent to a worker and back just to be copied."""
    return stop.recipe == "deliver" and not stop.needs.tags


def machine_problem(live: LiveJob, reason: str) -> str:
    return f"Passed over for {live.job.title}. {reason}"


def _absence(run: RunningAttempt, ending: Ending) -> Absence | None:
    """What the attempt lacked. What only a worker lacks is that machine's fault instead."""
    told = run.failure.absence if run.failure and run.machine.name == HERE else None
    return ending.absence or told or run.absence


def _wait_for(run: RunningAttempt, absence: Absence) -> float:
    task = run.task
    run.attempt.outcome, run.attempt.error = "yielded", absence.sentence
    task.waits += 1
    # It ran and did not bring the computer down. A drive that is late after a crash proves nothing.
    if run.interrupted_on_purpose or run.failure:
        task.interruptions = 0
    if absence.kind == "file" and task.waits >= MOST_WAITS:
        _give_up(run, f"{absence.path} keeps going and coming back. Find out what moves it.")
        return 0.0
    run.live.absence = absence
    run.live.absent_at |= {task.stop}
    further = min(task.waits - _PROMPT_WAITS, 10)
    return min(2.0**further, LONGEST_RETRY_DELAY) if further >= 0 else 0.0


def is_unfit(run: RunningAttempt, ending: Ending) -> bool:
    return ending.unfit or bool(run.failure and run.failure.unfit)


def is_hopeless(run: RunningAttempt, ending: Ending) -> bool:
    return ending.hopeless or bool(run.failure and run.failure.hopeless)


def _outcome(run: RunningAttempt, ending: Ending) -> Outcome:
    progress = run.live.progress
    clean = ending.problem is None and not ending.interrupted and run.failure is None
    if not (run.frames or progress.cancelling) and is_distrusted(run.at, [run.machine.name]):
        return "cancelled" if run.at.is_going_back else "yielded"
    # Checked frames are proof enough, even if the renderer then crashed on its way out.
    if not run.frames_left if run.frames else clean:
        return "done"
    if progress.cancelling or run.at.is_going_back:
        return "cancelled"
    if ending.interrupted:
        return "yielded" if run.interrupted_on_purpose or ending.gave_way else "interrupted"
    return "yielded" if clean and (ending.gave_way or run.giving_way) else "failed"


def _reason(run: RunningAttempt, ending: Ending) -> str:
    if run.failure and not ending.timed_out:
        return run.failure.text
    return ending.problem or (f"The renderer finished without making frame {run.frames_left[0]}.")


def _give_up(run: RunningAttempt, reason: str) -> None:
    run.task.state = "failed"
    run.at.edit().error = reason


def _give_up_frame(run: RunningAttempt, frame: int, reason: str) -> None:
    live = run.live
    run.at.edit().failed_frames[frame] = reason
    run.task.failures = 0
    live.failed_in_a_row += 1
    if live.failed_in_a_row >= MOST_FAILED_FRAMES_IN_A_ROW:
        _give_up(run, f"{live.failed_in_a_row} frames failed in a row. {reason}")


def explain_failed_frames(at: LiveStop) -> str:
    failed = at.progress.failed_frames
    names = format_frames(islice(sorted(failed), 20))
    if len(failed) > 20:
        names += " and more"
    rest = "; the rest are done" if at.frames.done else ""
    noun = "Frames" if len(failed) > 1 else "Frame"
    return f"{noun} {names} failed{rest}. {failed[min(failed)]}"
