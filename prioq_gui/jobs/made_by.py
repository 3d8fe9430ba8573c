"""Which machine made each part of a job, and which machines a job is kept off."""

from collections.abc import Iterable, Sequence

from prioq_gui.api.machine_needs import is_among
from prioq_gui.common.frames import unpack_frames
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.live_stop import LiveStop
from prioq_gui.jobs.machines import HERE
from prioq_gui.jobs.records import MadeFile, Task

Work = dict[int, list[int]]  # by stop, its frames; none for a stop that works as a whole

_MOST_MAKERS = 32  # of one frame, through copies of copies


def makers(earlier: Iterable[str], machine: str) -> tuple[str, ...]:
    """The first is the one that rendered it, so that is never dropped."""
    others = [name for name in dict.fromkeys(earlier) if name != machine]
    return (*others[:_MOST_MAKERS], machine)


def is_kept_off(at: LiveStop, machine: str) -> bool:
    return is_among(machine, at.live.job.kept_off) and not _is_the_only_one(at, machine)


def is_distrusted(at: LiveStop, machines: Iterable[str]) -> bool:
    names = at.live.job.distrusted
    return any(is_among(each, names) and not _is_the_only_one(at, each) for each in machines)


def _is_the_only_one(at: LiveStop, machine: str) -> bool:
    """A stop that only the queue's own computer can do is never kept off it."""
    return machine == HERE and at.needs.at_home


def work_of(live: LiveJob, machine: str) -> Work:
    """What of the job's present results comes from that machine, less what is to be made again."""
    tasks, found = {task.number: task for task in live.tasks}, {}
    for at in live.stops:
        if _is_the_only_one(at, machine):
            continue
        files = [
            file
            for file in _present_files(at)
            if is_among(machine, file.passenger.made_by or _machines_of(tasks.get(file.task)))
        ]
        if at.stop.frames:
            wanted = live.frames_made(at.index).intersection(unpack_frames(at.stop.frames))
            if frames := wanted.intersection(file.passenger.frame for file in files):
                found[at.index] = sorted(frames)
        elif at.is_done and not at.is_going_back and (files or _finished_it(at, machine)):
            found[at.index] = []
    return found


def _present_files(at: LiveStop) -> list[MadeFile]:
    files = at.live.files
    return [files[at.index, each.path] for each in at.live.made_at(at.index) if not each.kept]


def _machines_of(task: Task | None) -> Sequence[str]:
    """For a file from before machines were noted, any that worked on its task may have made it."""
    return [each.machine for each in task.attempts if each.outcome != "declined"] if task else ()


def _finished_it(at: LiveStop, machine: str) -> bool:
    done = [task for task in at.live.tasks if task.stop == at.index and task.state == "done"]
    return bool(done) and is_among(machine, [each.machine for each in done[-1].attempts[-1:]])
