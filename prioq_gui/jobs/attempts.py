"""What an attempt's end means for its task and job: done, tried again, or given up."""

from dataclasses import dataclass
from itertools import islice

from prioq_gui.api.views import Outcome
from prioq_gui.common.frames import format_frames
from prioq_gui.jobs import timings
from prioq_gui.jobs.live_job import LiveJob, RunningAttempt

MOST_INTERRUPTIONS = 8
MOST_FAILED_FRAMES_IN_A_ROW = 5
LONGEST_RETRY_DELAY = 60.0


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


def conclude(run: RunningAttempt, ending: Ending, blame_machine: bool) -> float:
    """Close the attempt, and return the seconds to wait before its task may run again."""
    live, task, attempt = run.live, run.task, run.attempt
    attempt.ended, attempt.exit_status = ending.time, ending.exit_status
    attempt.outcome = _outcome(run, ending)
    task.state = "done" if attempt.outcome == "done" else "queued"
    if attempt.outcome == "done" and not run.frames:
        timings.time_whole_task(run, ending.time)
    elif attempt.outcome == "interrupted":
        task.interruptions += 1
        live.progress.interruptions += 1
        if task.interruptions >= MOST_INTERRUPTIONS:
            _give_up(
                run,
                f"It was cut off {task.interruptions} times in a row without getting anywhere, "
                "so it was set aside. It may be crashing the computer or using up its memory.",
            )
    elif attempt.outcome == "failed" and blame_machine:
        attempt.error = _reason(run, ending)
        declined = is_unfit(run, ending)
        attempt.outcome = "declined" if declined else "failed"
        live.pass_over(run.machine.name, attempt.error, sure=declined)
        run.machine.last_problem = f"Passed over for {live.job.name}. {attempt.error}"
    elif attempt.outcome == "failed":
        attempt.error = _reason(run, ending)
        live.clear_passed_over(lambda _, why: not why.sure)
        task.failures += 1
        live.progress.failures += 1
        if is_hopeless(run, ending):
            _give_up(run, attempt.error)
        elif task.failures <= run.stop.retries:
            # A render goes straight on, or it would lose its lane to a less urgent one.
            return 0.0 if run.frames else min(2.0 ** (task.failures - 1), LONGEST_RETRY_DELAY)
        elif run.frames and attempt.frame is not None:
            _give_up_frame(run, attempt.frame, attempt.error)
        else:
            _give_up(run, attempt.error)
    if task.state == "queued" and run.frames and not live.frames_left(task):
        task.state = "failed"
    return 0.0


def is_unfit(run: RunningAttempt, ending: Ending) -> bool:
    return ending.unfit or bool(run.failure and run.failure.unfit)


def is_hopeless(run: RunningAttempt, ending: Ending) -> bool:
    return ending.hopeless or bool(run.failure and run.failure.hopeless)


def _outcome(run: RunningAttempt, ending: Ending) -> Outcome:
    progress = run.live.progress
    clean = ending.problem is None and not ending.interrupted and run.failure is None
    # Checked frames are proof enough, even if the renderer then crashed on its way out.
    if not run.live.frames_left(run.task) if run.frames else clean:
        return "done"
    if progress.cancelling or progress.back_to is not None:
        return "cancelled"
    if ending.interrupted:
        return "yielded" if run.interrupted_on_purpose else "interrupted"
    return "yielded" if clean and ending.gave_way else "failed"


def _reason(run: RunningAttempt, ending: Ending) -> str:
    if run.failure and not ending.timed_out:
        return run.failure.text
    return ending.problem or (
        f"The renderer finished without making frame {run.live.frames_left(run.task)[0]}."
    )


def _give_up(run: RunningAttempt, reason: str) -> None:
    run.task.state = "failed"
    run.live.progress.error = reason


def _give_up_frame(run: RunningAttempt, frame: int, reason: str) -> None:
    live = run.live
    live.progress.failed_frames[frame] = reason
    run.task.failures = 0
    live.failed_in_a_row += 1
    if live.failed_in_a_row >= MOST_FAILED_FRAMES_IN_A_ROW:
        _give_up(run, f"{live.failed_in_a_row} frames failed in a row. {reason}")


def explain_failed_frames(live: LiveJob) -> str:
    failed = live.progress.failed_frames
    names = format_frames(islice(sorted(failed), 20))
    if len(failed) > 20:
        names += " and more"
    rest = "; the rest are done" if live.stop_frames.done else ""
    noun = "Frames" if len(failed) > 1 else "Frame"
    return f"{noun} {names} failed{rest}. {failed[min(failed)]}"
