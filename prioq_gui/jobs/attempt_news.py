"""What a running attempt's reports and news change in its job."""

from msgspec.structs import replace

from prioq_gui.api.reports import Report
from prioq_gui.common import limits
from prioq_gui.common.frames import format_frames, unpack_frames
from prioq_gui.jobs import task_messages, timings
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.live_job import RunningAttempt
from prioq_gui.jobs.made_by import is_distrusted, makers
from prioq_gui.jobs.records import MadeFile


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
                timings.time_startup(run, time)
            run.frame, run.frame_began = frame, time
            if run.attempt.frame is None:
                run.attempt.frame = frame
            changes.announce[live.id] = live
        case task_messages.Made():
            _count_file(run, news, changes)
        case task_messages.Reused():
            run.reused = news
        case task_messages.Known(known):
            made_by = makers(known.evidence.made_by, run.machine.name)
            if not is_distrusted(run.at, made_by):
                known = replace(known, evidence=replace(known.evidence, made_by=made_by))
                changes.known.append((live.job.plan.source.path, known))
            changes.advanced(live)
        case task_messages.Leaving():
            run.giving_way = True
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
    live, passenger, at = run.live, news.passenger, run.at
    if reused := run.reused if run.reused and run.reused.frame == passenger.frame else None:
        passenger = replace(passenger, seconds_saved=reused.seconds_saved, made_by=reused.made_by)
    if not passenger.kept:
        passenger = replace(passenger, made_by=makers(passenger.made_by, run.machine.name))
    # Asked before the file is added, since the frames may be counted from the files just now.
    is_new = bool(run.frames) and passenger.frame not in at.frames.done
    file = MadeFile(run.task.stop, run.task.number, passenger)
    live.add_file(file)
    changes.files.append((live.id, file))
    changes.advanced(live, run.task)
    frame = passenger.frame
    if not run.frames or frame is None or passenger.extra:
        return
    timings.time_frame(
        run, frame, news.time, was_rendered=is_new and not (passenger.kept or reused)
    )
    if not is_new:
        return
    if is_distrusted(at, passenger.made_by):  # it was under way as that was decided
        at.edit().redo = format_frames(sorted({*unpack_frames(at.progress.redo), frame}))
        changes.ask_to_give_way(run)
        return
    at.count_frame(frame)
    if redo := at.progress.redo:
        at.edit().redo = format_frames(f for f in unpack_frames(redo) if f != frame)
    if run.attempt.frame in (frame, None):
        run.attempt.frame = None
        run.task.failures = run.task.interruptions = run.task.waits = live.failed_in_a_row = 0
