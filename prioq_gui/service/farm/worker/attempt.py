"""An attempt on a worker. The same `AttemptProcess` runs it as on the queue's own computer."""

import contextlib
import os
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from prioq_gui.api import reports
from prioq_gui.api.machine_needs import is_version
from prioq_gui.client.task_queue import TaskQueue, pointing_to
from prioq_gui.common import limits
from prioq_gui.common.blocking_calls import BlockingCall
from prioq_gui.common.drives import drives_of
from prioq_gui.common.errors import PrioQError
from prioq_gui.common.files import remove_folder
from prioq_gui.home import Home
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.attempts import Ending
from prioq_gui.jobs.transfers import Transfer
from prioq_gui.launch import own_program
from prioq_gui.service.attempts.files import AttemptFiles
from prioq_gui.service.attempts.process import AttemptProcess, Launch
from prioq_gui.service.farm.channel import Dialler, RefusedError
from prioq_gui.service.farm.messages import (
    LOG_BYTES_PER_UPDATE,
    AttemptControl,
    AttemptRequest,
    AttemptUpdate,
)
from prioq_gui.service.farm.worker import shared_drive
from prioq_gui.service.farm.worker.cache import Cache
from prioq_gui.service.farm.worker.file_client import FileClient, StoppedError
from prioq_gui.service.farm.worker.path_map import PathMap
from prioq_gui.service.farm.worker.working_copy import WorkingCopy

Result = TypeVar("Result")

_NEWS_PER_UPDATE = 200
_NEWS_POLL_SECONDS = 0.02
_STALL_SECONDS = 10.0


@dataclass(frozen=True)
class WorkerContext:
    """What every attempt on one worker has in common."""

    home: Home
    paths: PathMap
    programs: dict[str, dict[str, str]]  # the path of each, by name and version
    report_address: str
    dialler: Dialler | None = None  # and a cache, if it may fetch files
    cache: Cache | None = None


class WorkerAttempt:
    def __init__(
        self, context: WorkerContext, request: AttemptRequest, nudge: Callable[[], object]
    ) -> None:
        self.request = request
        self.percent: float | None = None
        self.ending: Ending | None = None
        self.control = AttemptControl()
        self._context = context
        self._files = AttemptFiles(context.home, request.tag)
        self._folder = context.home.data / "jobs" / request.tag
        self._receipt = Path(self._files.order).with_suffix(".receipt")
        self.process = AttemptProcess(self._files, request.secret, request.subject)
        self._news: list[task_messages.News] = []
        self._log_dropped = 0  # bytes
        self._receipted = 0  # of the news
        self._clock_offset = 0.0
        self._is_fetching = False
        self._nudge = nudge
        self._paths = context.paths
        self._copy: WorkingCopy | None = None
        can_fetch = request.travels and context.cache and context.dialler
        self._client = FileClient(can_fetch, request.secret) if can_fetch else None

    def stop(self) -> None:
        if self._client is not None:
            self._client.stop()
        self.process.stop()

    def run(self) -> Ending:
        """Run the attempt to its end. Blocks."""
        try:
            if self._client is not None and self._context.cache is not None:
                return self._run_with(self._client, self._context.cache)
            self._in_time(partial(shared_drive.check_visible, self.request, self._paths))
            return self.process.run(self._in_time(self._launch), lambda: None)
        except StoppedError:
            return Ending(time.time(), interrupted=True, gave_way=self.control.give_way)
        except PrioQError as error:
            return Ending(time.time(), problem=str(error), unfit=True, unseen=True)
        except OSError as error:
            problem = f"It cannot use {error.filename or 'its disk'}: {error.strerror}."
        except Exception:
            traceback.print_exc()
            problem = "PrioQ itself failed there. The worker has printed the details."
        return Ending(time.time(), problem=problem, unfit=True)

    def _in_time(self, look: Callable[[], Result]) -> Result:
        about = self._paths.here(next(iter(self.request.inputs), ""))
        return BlockingCall(look, about, _STALL_SECONDS).result()

    def _run_with(self, client: FileClient, cache: Cache) -> Ending:
        """On the shared drive if that has all its files, and otherwise on copies."""
        with contextlib.closing(client):
            inputs, shared, is_all_shared = client.inputs(), {}, False
            with contextlib.suppress(PrioQError):
                shared = self._in_time(partial(shared_drive.shared_files, inputs, self._paths))
                is_all_shared = len(shared) == len(inputs.files) and self._in_time(
                    partial(shared_drive.is_all_shared, self.request, inputs, self._paths)
                )
            if is_all_shared:
                client.close()
                return self.process.run(self._in_time(self._launch), lambda: None)
            self._paths = self._copy = copy = WorkingCopy(self._folder, client, cache)
            try:
                client.transfer, self._is_fetching = Transfer(), True
                order = msgspec.json.decode(
                    self.request.launch.order or b"", type=task_messages.TaskOrder
                )
                copy.fill(order, inputs, shared)
                client.transfer, self._is_fetching = None, False
                return self._run_and_send(copy, client)
            finally:
                client.transfer = None
                copy.remove()

    def _run_and_send(self, copy: WorkingCopy, client: FileClient) -> Ending:
        launch = self._launch()
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(self.process.run, launch, lambda: None)
            try:
                while not wait([running], _NEWS_POLL_SECONDS).done:
                    self._pass_on_news(copy, client)
                self._pass_on_news(copy, client)
            except RefusedError as error:  # as the queue's own computer would have failed
                return Ending(time.time(), problem=str(error))
            finally:
                if not running.done():
                    self.process.stop()
        ending = running.result()
        problem = ending.problem and copy.without_root(ending.problem)
        return replace(ending, time=time.time(), problem=problem, was_in_copy=True)

    def _pass_on_news(self, copy: WorkingCopy, client: FileClient) -> None:
        """The queue places the files, so it hears of each as it gets it."""
        for news in self._files.fresh_news():
            match news:
                case task_messages.Scratch():
                    pass
                case task_messages.Placing():
                    self._give_receipts(1)
                case task_messages.Wanted(paths):
                    copy.fetch_known(paths)
                    self._give_receipts(1)
                case task_messages.Made(passenger, made):
                    on_its_clock = task_messages.Made(passenger, made + self._clock_offset)
                    copy.send(self.request.secret, on_its_clock, len(self._news))
                case _:
                    self._news.append(copy.for_queue(news))
                    self._nudge()
            client.transfer = None

    def _give_receipts(self, count: int) -> None:
        with self._receipt.open("ab") as file:
            file.write(b"." * count)

    def _launch(self) -> Launch:
        context, launch, paths = self._context, self.request.launch, self._paths
        ours = {
            "PRIOQ_JOB": launch.environment["PRIOQ_JOB"],
            reports.ADDRESS_VARIABLE: context.report_address,
            reports.SECRET_VARIABLE: self.request.secret,
            reports.NEWS_VARIABLE: self._files.news,
        }
        ours |= {k: v for k, v in launch.environment.items() if k.startswith(reports.FIELD_PREFIX)}
        environment = paths.environment(launch.environment) | ours
        relay = TaskQueue(context.home, is_relayed=True)
        launch = replace(launch, environment=pointing_to(relay, environment))
        if launch.order is None:
            command, cwd = paths.command(launch.command), paths.here(launch.cwd)
            return replace(launch, command=command, cwd=cwd)
        order = paths.order(launch.order)
        order.folder, order.receipt_file = str(self._folder), str(self._receipt)
        order.news_file, order.yield_file = self._files.news, self._files.give_way
        order.stop.bases = [*filter(os.path.isdir, order.stop.bases)]  # some may be unmapped
        order.stop.drives = drives_of([*map(paths.here, self.request.inputs), *order.stop.bases])
        wanted = dict(order.stop.needs.programs)
        order.programs = {
            name: path
            for name, found in context.programs.items()
            for version, path in reversed(found.items())
            if is_version(version, wanted.get(name, ""))
        }
        self._receipt.touch()
        command = own_program("recipe", "run", self._files.order)
        encoded = msgspec.json.encode(order)
        return replace(launch, command=command, cwd=str(context.home.data), order=encoded)

    def apply(self, control: AttemptControl) -> None:
        saved = self._news[self._receipted : control.news_saved]
        with contextlib.suppress(OSError):
            if placings := sum(isinstance(news, task_messages.Placing) for news in saved):
                self._give_receipts(placings)
            if control.give_way and not self.control.give_way:
                self.process.give_way()
            self._receipted += len(saved)
        self.control = control
        if control.give_way and (client := self._client) and self._is_fetching:
            client.stop()  # what has arrived is kept

    def note_value(self, value: str) -> None:
        self._news.append(task_messages.Returned(value))

    def update(self, clock_offset: float) -> AttemptUpdate:
        """What the queue has not saved yet, with paths and times in its terms."""
        ending, control = self.ending, self.control
        self._clock_offset = clock_offset
        if self._copy is None:
            self._news += map(self._paths.for_queue, self._files.fresh_news())
        news = self._news[control.news_saved :][:_NEWS_PER_UPDATE]
        log = self._log_from(control.log_saved)
        more = len(news) == _NEWS_PER_UPDATE or len(log) == LOG_BYTES_PER_UPDATE
        return AttemptUpdate(
            secret=self.request.secret,
            news_start=control.news_saved,
            news=[_shifted(each, clock_offset) for each in news],
            log_start=control.log_saved,
            log=log,
            pictures=self._pictures(news),
            percent=self.percent,
            transfer=self._client.transfer if self._client else None,
            more=more,
            ending=None if more or not ending else replace(ending, time=ending.time + clock_offset),
        )

    def _log_from(self, offset: int) -> bytes:
        with contextlib.suppress(OSError), open(self._files.log, "r+b") as file:
            if offset - self._log_dropped > limits.LOG_BYTES:  # the queue keeps only its ends
                self._log_dropped = offset + file.truncate(0)
            file.seek(max(offset - self._log_dropped, 0))
            return file.read(LOG_BYTES_PER_UPDATE)
        return b""

    def _pictures(self, news: list[task_messages.News]) -> dict[str, bytes]:
        is_pictured = any(isinstance(each, task_messages.Pictured) for each in news)
        names = [task_messages.PICTURE_NAME] if is_pictured else []
        made = (
            each.passenger
            for each in news
            if isinstance(each, task_messages.Placing | task_messages.Made)
        )
        names += [
            f"{task_messages.FRAME_PICTURES}/{each.frame}.jpg" for each in made if not each.extra
        ]
        pictures = {}
        for name in dict.fromkeys(names):
            with contextlib.suppress(OSError):
                pictures[name] = (self._folder / name).read_bytes()
        return pictures

    def delete(self) -> None:
        self._files.delete()
        remove_folder(self._folder)
        for path in (self._receipt, self._files.log):
            with contextlib.suppress(OSError):
                os.unlink(path)


def _shifted(news: task_messages.News, seconds: float) -> task_messages.News:
    if isinstance(news, task_messages.Began | task_messages.Placing | task_messages.Made):
        return msgspec.structs.replace(news, time=news.time + seconds)
    return news
