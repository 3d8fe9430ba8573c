"""What to start for an attempt."""

import os

import msgspec

from prioq_gui.home import Home
from prioq_gui.jobs import reports, work
from prioq_gui.jobs.live import LiveJob, Run
from prioq_gui.jobs.model import Passenger, Stop
from prioq_gui.launch import own_program
from prioq_gui.service.attempt_files import AttemptFiles
from prioq_gui.service.attempt_process import Launch


class Orders:
    def __init__(self, home: Home, report_address: str) -> None:
        self._home = home
        self._report_address = report_address

    def for_run(
        self, run: Run, files: AttemptFiles, environment: dict[str, str], programs: dict[str, str]
    ) -> Launch:
        live = run.live
        environment = self._task_environment(environment, live, files, run.attempt.secret)
        if run.stop.command:
            return Launch(run.stop.command, live.job.cwd, environment, None)
        order = self._order(live, run.stop, live.passengers_at(run.task.stop), files, programs)
        order.frames, order.owned = run.frames, live.owned_by(run)
        return self._recipe_launch("run", order, files, environment)

    def _task_environment(
        self, stored: dict[str, str], live: LiveJob, files: AttemptFiles, secret: str
    ) -> dict[str, str]:
        return (stored or dict(os.environ)) | {
            "PRIOQ_JOB": str(live.id),
            reports.ADDRESS_VARIABLE: self._report_address,
            reports.SECRET_VARIABLE: secret,
            reports.NEWS_VARIABLE: str(files.news),
        }

    def _order(
        self,
        live: LiveJob,
        stop: Stop,
        passengers: list[Passenger],
        files: AttemptFiles,
        programs: dict[str, str],
    ) -> work.Order:
        job = live.job
        return work.Order(
            job=job.id,
            name=job.name,
            owner=job.owner,
            project=job.project,
            add_time=job.add_time,
            existing=job.existing,
            source=job.plan.source,
            stop=stop,
            frames=[],
            passengers=passengers,
            owned=[],
            programs=programs,
            folder=str(self._home.job_folder(job.id)),
            news_file=str(files.news),
            yield_file=str(files.give_way),
            tag=files.order.stem,
        )

    def _recipe_launch(
        self, verb: str, order: work.Order, files: AttemptFiles, environment: dict[str, str]
    ) -> Launch:
        # A plan's paths are absolute, so the folder it was added from need not still exist.
        command = own_program("recipe", verb, str(files.order))
        return Launch(command, str(self._home.data), environment, msgspec.json.encode(order))
