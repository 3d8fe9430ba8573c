"""What an attempt's news and its end mean for its task and job."""

from dataclasses import dataclass
from itertools import islice

from prioq_gui.api.reports import Report
from prioq_gui.api.views import Outcome
from prioq_gui.common import limits
from prioq_gui.common.frames import format_frames, unpack_frames
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.live_job import LiveJob, RunningAttempt
from prioq_gui.jobs.records import MadeFile, Timing

MOST_INTERRUPTIONS = 8
MOST_FAILED_FRAMES_IN_A_ROW = 5
LONGEST_RETRY_DELAY = 60.0
_NEWEST_FRAME_WEIGHT = 0.3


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


def hear_report(run: RunningAttempt, report: Report, changes: Changes) -> None:
    """Take in a datagram. Progress only rises and a value counts once, so repeats do no harm."""
    if report.percent is not None and report.percent / 100 > run.fraction:
        run.fraction = report.percent / 100
        changes.announce[run.live.id] = run.live
    if report.value is not None and hash(report.value) not in run.values_seen:
        run.values_seen.add(hash(report.value))
        run.live.progress.value = report.value
        changes.advanced(run.live)


def hear_news(run: RunningAttempt, news: task_messages.News, changes: Changes) -> None:
    live, progress = run.live, run.live.progress
    match news:
        case task_messages.Began(frame, time):
            if run.frame is None:
                progress.startup_seconds = max(time - run.attempt.started, 0.0)
                run.mark = run.worked(time)
                _timing(run).startup = max(run.mark - run.first_mark, 0.0)
            run.frame, run.frame_began = frame, time
            if run.attempt.frame is None:
                run.attempt.frame = frame
            changes.announce[live.id] = live
        case task_messages.Made():
            _count_file(run, news, changes)
        case task_messages.Pictured():
            progress.pictures += 1
            changes.advanced(live)
        case task_messages.Warned(text):
            if text not in progress.warnings and len(progress.warnings) < limits.WARNINGS_PER_JOB:
                progress.warnings.append(text)
                changes.advanced(live)
        case task_messages.Failed():
            run.failure = news
        case task_messages.Returned(value):
            run.values_seen.add(hash(value))
            progress.value = value
            changes.advanced(live)


def _count_file(run: RunningAttempt, news: task_messages.Made, changes: Changes) -> None:
    live, passenger, progress = run.live, news.passenger, run.live.progress
    file = MadeFile(run.task.stop, run.task.number, passenger)
    live.add_file(file)
    changes.files.append((live.id, file))
    changes.advanced(live, run.task)
    frame = passenger.frame
    if not run.frames or frame is None or passenger.extra:
        return
    mark, run.mark = run.mark, None if run.mark is None else run.worked(news.time)
    if frame in live.stop_frames.done:
        return
    if mark is not None and not passenger.kept:
        seconds = _note_time(run, mark, news.time)
        run.machine.note_frame(seconds, _timing(run).seconds / _timing(run).count)
    live.stop_frames.done.add(frame)
    if progress.redo:
        progress.redo = format_frames(f for f in unpack_frames(progress.redo) if f != frame)
    if run.attempt.frame in (frame, None):
        run.attempt.frame = None
        run.task.failures = run.task.interruptions = live.failed_in_a_row = 0
    if run.frame == frame and run.frame_began is not None and not passenger.kept:
        seconds = max(news.time - run.frame_began, 0.0)
        usual = progress.frame_seconds or seconds
        progress.frame_seconds = usual + _NEWEST_FRAME_WEIGHT * (seconds - usual)


def _timing(run: RunningAttempt) -> Timing:
    return run.live.progress.timings.setdefault(run.task.stop, Timing())


def _note_time(run: RunningAttempt, mark: float, now: float) -> float:
    timing, seconds = _timing(run), max(run.worked(now) - mark, 0.0)
    timing.count += 1
    timing.seconds += seconds
    timing.squares += seconds**2
    return seconds


def conclude(run: RunningAttempt, ending: Ending, blame_machine: bool) -> float:
    """Close the attempt, and return the seconds to wait before its task may run again."""
    live, task, attempt = run.live, run.task, run.attempt
    attempt.ended, attempt.exit_status = ending.time, ending.exit_status
    attempt.outcome = _outcome(run, ending)
    task.state = "done" if attempt.outcome == "done" else "queued"
    if attempt.outcome == "done" and not run.frames:
        _note_time(run, run.first_mark, ending.time)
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
