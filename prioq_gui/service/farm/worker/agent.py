"""PrioQ inside a Dask worker. It outlasts the connection, so a short break costs no work."""

import asyncio
import contextlib
import dataclasses
import hashlib
import os
import secrets
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import distributed
import msgspec
import psutil

from prioq_gui import __version__
from prioq_gui.api.farm import LendingTerms, machine_name, parse_map
from prioq_gui.api.machine_needs import Capabilities, Titles, parse_tags
from prioq_gui.api.reports import Report
from prioq_gui.common import limits
from prioq_gui.common.files import remove_folder
from prioq_gui.home import Home
from prioq_gui.jobs.attempts import Ending
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.programs.find import Tools
from prioq_gui.recipes.programs.program import program_titles
from prioq_gui.service.attempts.files import attempts_folder
from prioq_gui.service.attempts.process import end_strays
from prioq_gui.service.attempts.report_port import ReportPort
from prioq_gui.service.desktop.keep_awake import KeepAwake
from prioq_gui.service.farm.channel import Dialler
from prioq_gui.service.farm.child_process import ChildProcess
from prioq_gui.service.farm.messages import (
    AttemptRequest,
    AttemptUpdate,
    Heartbeat,
    HeartbeatReply,
    WorkerInfo,
)
from prioq_gui.service.farm.relay import WorkerRelay
from prioq_gui.service.farm.worker.attempt import WorkerAttempt, WorkerContext
from prioq_gui.service.farm.worker.cache import Cache
from prioq_gui.service.farm.worker.path_map import PathMap
from prioq_gui.store.settings import load_settings
from prioq_gui.versions import dask_version

MAP_VARIABLE = "PRIOQ_MAP"  # for the workers of an existing cluster
LENT = ""  # the key in `agents` of one that serves whichever queue its invitation leads to

_CLOCKS_AGREE_SECONDS = 0.5
_LOAD_SECONDS = 3.0

agents: dict[str, "asyncio.Future[Agent]"] = {}  # by farm


def topic_of(farm: str) -> str:
    return f"prioq-{farm}"


async def answer_heartbeat(farm: str, message: bytes, dask_worker: Any) -> bytes:
    """The bridge runs this on each worker, every few seconds and whenever there is cause."""
    if LENT not in agents and farm not in agents:
        agents[farm] = asyncio.ensure_future(_join_existing_cluster(farm, dask_worker))
    agent = await asyncio.shield(agents.get(LENT) or agents[farm])
    agent.nudge = lambda: dask_worker.log_event(topic_of(farm), dask_worker.address)
    return msgspec.msgpack.encode(agent.answer(msgspec.msgpack.decode(message, type=Heartbeat)))


async def run_attempt(farm: str, message: bytes) -> bytes:
    """The Dask task: one attempt."""
    agent = await asyncio.shield(agents.get(LENT) or agents[farm])
    update = await agent.run(msgspec.msgpack.decode(message, type=AttemptRequest))
    return msgspec.msgpack.encode(update)


async def _join_existing_cluster(farm: str, worker: distributed.Worker) -> "Agent":
    has_name = worker.name != worker.address
    offer = LendingTerms(
        name=str(worker.name) if has_name else "",
        slots=min(worker.state.nthreads, limits.SLOTS),
        tags=",".join(worker.state.total_resources),
        maps=tuple(filter(None, os.environ.get(MAP_VARIABLE, "").split(";"))),
    )
    folder = Path(worker.local_directory, topic_of(farm))
    return await Agent.start(offer, folder, str(worker.name))


class Agent:
    @classmethod
    async def start(cls, offer: LendingTerms, folder: Path, own_mark: str) -> "Agent":
        """Prepare the folder and make an agent. `own_mark` tells one computer's workers apart."""
        programs, titles = await asyncio.to_thread(_prepare, Home.inside(folder))
        agent = cls(offer, Home.inside(folder), own_mark, programs, titles)
        await agent._relay.listen(Home.inside(folder))
        return agent

    def __init__(
        self,
        offer: LendingTerms,
        home: Home,
        own_mark: str,
        programs: dict[str, dict[str, str]],
        titles: Titles,
    ) -> None:
        self.nudge: Callable[[], None] = lambda: None
        self.heard = asyncio.Event()  # set by each heartbeat
        self.last: Heartbeat | None = None
        self.attempts: dict[str, WorkerAttempt] = {}
        self._taken_back: set[WorkerAttempt] = set()
        self._port = ReportPort(home.data / "report-port", self._hear)
        self._relay = WorkerRelay(self._nudge)
        paths = PathMap([*map(parse_map, offer.maps)])
        self._context = WorkerContext(home, paths, programs, self._port.address)
        self._cache_bytes = int(offer.cache_gb * 1e9)
        self._threads = ThreadPoolExecutor(4 * limits.SLOTS)
        self._lease_timer = ChildProcess("leash", str(home.data))
        self._keep_awake = KeepAwake()
        self._clock_offset = self._load = 0.0
        self._load_time = time.monotonic()
        psutil.cpu_percent()
        host = socket.gethostname()
        versions = {name: list(paths) for name, paths in programs.items()}
        self.info = WorkerInfo(
            identity=hashlib.sha256(repr((host, own_mark, offer.name)).encode()).hexdigest()[:16],
            token=secrets.token_hex(8),
            name=machine_name(offer.name or host.partition(".")[0]) or "worker",
            version=__version__,
            dask=dask_version(),
            slots=offer.slots,
            capabilities=Capabilities(
                tags=parse_tags(offer.tags), programs=versions, titles=titles
            ),
        )

    def fetch_with(self, dialler: Dialler) -> None:
        if self._cache_bytes:
            cache = Cache(self._context.home.data / "contents", self._cache_bytes)
            self._context = dataclasses.replace(self._context, dialler=dialler, cache=cache)

    def answer(self, heartbeat: Heartbeat) -> HeartbeatReply:
        relayed = {}
        if self.last is None or heartbeat.sequence.is_after(self.last.sequence):
            self._obey(heartbeat)
            self._relay.incoming(heartbeat.relayed)
            relayed = self._relay.outgoing()
        updates = []
        for secret, control in heartbeat.controls.items():
            if secret in self.attempts:
                updates.append(self.attempts[secret].update(self._clock_offset))
            elif control.is_late:
                updates.append(
                    AttemptUpdate(secret=secret, ending=Ending(heartbeat.time, interrupted=True))
                )
        if time.monotonic() - self._load_time >= _LOAD_SECONDS:
            self._load, self._load_time = round(psutil.cpu_percent() / 100, 2), time.monotonic()
        return HeartbeatReply(info=self.info, load=self._load, updates=updates, relayed=relayed)

    def _obey(self, heartbeat: Heartbeat) -> None:
        self.last = heartbeat
        self.heard.set()
        if self._lease_timer.exit_status is not None:
            self._lease_timer = ChildProcess("leash", str(self._context.home.data))
        self._lease_timer.send(str(heartbeat.lease).encode())
        offset = heartbeat.time - time.time()
        self._clock_offset = offset if abs(offset) > _CLOCKS_AGREE_SECONDS else 0.0
        for attempt in list(self.attempts.values()):
            self._steer(attempt)
        self._keep_awake.keep(bool(self.attempts))

    def _is_unwanted(self, request: AttemptRequest) -> bool:
        if self.last is None or request.sequence is None:
            return False
        is_listed = request.secret in self.last.controls
        return not is_listed and self.last.sequence.is_after(request.sequence)

    def _steer(self, attempt: WorkerAttempt) -> None:
        secret = attempt.request.secret
        if self._is_unwanted(attempt.request):
            if attempt.ending is None:
                self._threads.submit(attempt.stop)
            else:
                self._threads.submit(self.attempts.pop(secret).delete)
        elif self.last is not None and (control := self.last.controls.get(secret)):
            if control.stop and not attempt.control.stop:
                self._threads.submit(attempt.stop)
            attempt.apply(control)

    async def run(self, request: AttemptRequest) -> AttemptUpdate:
        if request.secret in self.attempts or self._is_unwanted(request):
            return AttemptUpdate(secret=request.secret, more=True)
        if self.info.rest:  # the queue had not heard yet
            return AttemptUpdate(secret=request.secret, ending=_handed_back(self._clock_offset))
        nudge = partial(asyncio.get_running_loop().call_soon_threadsafe, self._nudge)
        attempt = self.attempts[request.secret] = WorkerAttempt(self._context, request, nudge)
        self._steer(attempt)
        running = asyncio.wrap_future(self._threads.submit(attempt.run))
        running.add_done_callback(lambda _: self._finish(attempt, running.result()))
        try:
            await asyncio.shield(running)
        except asyncio.CancelledError:  # the connection is gone, and the work goes on
            running.add_done_callback(lambda _: self._nudge())
            raise
        return attempt.update(self._clock_offset)

    def _finish(self, attempt: WorkerAttempt, ending: Ending) -> None:
        self._port.drain()
        is_cut_short = attempt in self._taken_back and (ending.interrupted or ending.problem)
        self._taken_back.discard(attempt)
        attempt.ending = _handed_back() if is_cut_short else ending

    def _hear(self, report: Report) -> None:
        if (attempt := self.attempts.get(report.secret)) is None:
            return
        if report.percent is not None:
            attempt.percent = max(attempt.percent or 0, report.percent)
            return
        if report.value is not None:
            attempt.note_value(report.value)
        self._nudge()

    def _nudge(self) -> None:
        with contextlib.suppress(OSError):
            self.nudge()

    def take_no_more(self) -> None:
        self.info = msgspec.structs.replace(self.info, slots=0)
        self._nudge()

    def rest(self, why: str, at_once: bool = False) -> None:
        """Take no work while there is a reason. The queue then has renders give way."""
        if why != self.info.rest:
            self.info = msgspec.structs.replace(self.info, rest=why)
            self._nudge()
        for attempt in self.attempts.values() if at_once else ():
            if attempt.ending is None and attempt not in self._taken_back:
                self._taken_back.add(attempt)
                self._threads.submit(attempt.stop)

    def stop_all(self) -> None:
        for attempt in self.attempts.values():
            self._threads.submit(attempt.stop)


def _handed_back(clock_offset: float = 0.0) -> Ending:
    return Ending(time.time() + clock_offset, interrupted=True, gave_way=True)


def _prepare(home: Home) -> tuple[dict[str, dict[str, str]], Titles]:
    """Clear away what the last worker in this folder left, and find the programs."""
    home.create()
    attempts_folder(home).mkdir(exist_ok=True)
    end_strays(home)
    for folder in (attempts_folder(home), home.logs, home.data / "jobs"):
        remove_folder(folder)
        folder.mkdir(exist_ok=True)
    own = Home.find()
    declared = Library(own.config).programs.values()
    return Tools(load_settings(own, {}).programs, "").installed(declared), program_titles(declared)
