"""What the state machine has changed, and wants done, since the last save."""

from dataclasses import dataclass, field

from prioq_gui.jobs.live_job import LiveJob, RunningAttempt
from prioq_gui.jobs.records import Change, KnownFrame, MadeFile, Task


@dataclass(slots=True)
class Changes:
    # To be saved.
    jobs: dict[int, LiveJob] = field(default_factory=dict)
    progress: dict[int, LiveJob] = field(default_factory=dict)
    tasks: dict[tuple[int, int], Task] = field(default_factory=dict)
    files: list[tuple[int, MadeFile]] = field(default_factory=list)
    environments: dict[int, dict[str, str]] = field(default_factory=dict)  # of new jobs
    relocated: set[int] = field(default_factory=set)  # jobs whose every file is in `files` anew
    calls: dict[str, int] = field(default_factory=dict)  # by key, a job that each call changed
    known: list[tuple[str, KnownFrame]] = field(default_factory=list)  # each with its job's file
    # To be done, and only after the save.
    start: list[RunningAttempt] = field(default_factory=list)
    kill: list[RunningAttempt] = field(default_factory=list)
    give_way: list[RunningAttempt] = field(default_factory=list)
    extended: list[RunningAttempt] = field(default_factory=list)
    announce: dict[int, LiveJob] = field(default_factory=dict)
    claims: set[str] = field(default_factory=set)  # taken or given up
    has_arrivals: bool = False  # new jobs that were saved before they entered
    # To be logged, with `start`.
    finished: list[RunningAttempt] = field(default_factory=list)
    outcomes: list[LiveJob] = field(default_factory=list)  # jobs that ended or failed
    benched: list[str] = field(default_factory=list)  # machines
    notes: list[tuple[LiveJob, Change]] = field(default_factory=list)

    def edited(self, live: LiveJob) -> None:
        self.jobs[live.id] = self.announce[live.id] = live

    def advanced(self, live: LiveJob, task: Task | None = None) -> None:
        self.progress[live.id] = self.announce[live.id] = live
        if task is not None:
            self.tasks[live.id, task.number] = task

    def ask_to_give_way(self, run: RunningAttempt) -> None:
        """Ask a render to stop after its frame."""
        if run.can_give_way and not run.giving_way:
            run.giving_way = True
            self.give_way.append(run)
