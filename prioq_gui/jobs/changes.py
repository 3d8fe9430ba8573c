"""What the state machine has changed, and wants done, since the last save."""

from dataclasses import dataclass, field

from prioq_gui.jobs.live_job import LiveJob, MadeFile, RunningAttempt
from prioq_gui.jobs.records import Task


@dataclass(slots=True)
class Changes:
    # To be saved.
    jobs: dict[int, LiveJob] = field(default_factory=dict)
    progress: dict[int, LiveJob] = field(default_factory=dict)
    tasks: dict[tuple[int, int], Task] = field(default_factory=dict)
    files: list[tuple[int, MadeFile]] = field(default_factory=list)
    environments: dict[int, dict[str, str]] = field(default_factory=dict)  # of new jobs
    # To be done, and only after the save.
    start: list[RunningAttempt] = field(default_factory=list)
    kill: list[RunningAttempt] = field(default_factory=list)
    give_way: list[RunningAttempt] = field(default_factory=list)
    announce: dict[int, LiveJob] = field(default_factory=dict)

    def edited(self, live: LiveJob) -> None:
        self.jobs[live.id] = self.announce[live.id] = live

    def advanced(self, live: LiveJob, task: Task | None = None) -> None:
        self.progress[live.id] = self.announce[live.id] = live
        if task is not None:
            self.tasks[live.id, task.number] = task

    def ask_to_give_way(self, run: RunningAttempt) -> None:
        """Only a task with frames has a point at which it can stop and lose nothing."""
        if run.frames and not run.giving_way:
            run.giving_way = True
            self.give_way.append(run)
