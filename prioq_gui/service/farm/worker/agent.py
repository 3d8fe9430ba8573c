"""PrioQ inside a Dask worker. It outlasts the connection, so a short break costs no work."""

import asyncio
import contextlib
import hashlib
import os
import secrets
import shutil
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import distributed
import msgspec
import psutil

from prioq_gui import __version__
from prioq_gui.api.farm import Offer, machine_name, parse_map
from prioq_gui.api.needs import Skills, parse_tags
from prioq_gui.api.reports import Report
from prioq_gui.common import limits
from prioq_gui.home import Home
from prioq_gui.jobs.attempts import Ending
from prioq_gui.recipes.programs.versions import installed
from prioq_gui.service.attempts.files import attempts_folder
from prioq_gui.service.attempts.process import end_strays
from prioq_gui.service.attempts.report_port import ReportPort
from prioq_gui.service.desktop.keep_awake import Wakefulness
from prioq_gui.service.farm.child_process import Child
from prioq_gui.service.farm.messages import Answer, Assignment, Declaration, Parcel, Pulse
from prioq_gui.service.farm.worker.attempt import Chore, Site
from prioq_gui.service.farm.worker.path_map import PathMap
from prioq_gui.store.documents import load_document
from prioq_gui.store.settings import Settings

MAP_VARIABLE = "PRIOQ_MAP"  # for the workers of an existing cluster
LENT = ""  # the key in `hands` of one that serves whichever queue its invitation leads to

_CLOCKS_AGREE_SECONDS = 0.5
_LOAD_SECONDS = 3.0

hands: dict[str, "asyncio.Future[Hand]"] = {}  # by farm


def topic_of(farm: str) -> str:
    return f"prioq-{farm}"


async def pulse(farm: str, message: bytes, dask_worker: Any) -> bytes:
    """The foreman runs this on each worker, every few seconds and whenever there is cause."""
    if LENT not in hands and farm not in hands:
        hands[farm] = asyncio.ensure_future(_join_existing_cluster(farm, dask_worker))
    hand = await asyncio.shield(hands.get(LENT) or hands[farm])
    hand.nudge = lambda: dask_worker.log_event(topic_of(farm), dask_worker.address)
    return msgspec.msgpack.encode(hand.answer(msgspec.msgpack.decode(message, type=Pulse)))


async def attend(farm: str, message: bytes) -> bytes:
    """The Dask task: one attempt."""
    hand = await asyncio.shield(hands.get(LENT) or hands[farm])
    parcel = await hand.attend(msgspec.msgpack.decode(message, type=Assignment))
    return msgspec.msgpack.encode(parcel)


async def _join_existing_cluster(farm: str, worker: distributed.Worker) -> "Hand":
    has_name = worker.name != worker.address
    offer = Offer(
        name=str(worker.name) if has_name else "",
        slots=min(worker.state.nthreads, limits.SLOTS),
        tags=",".join(worker.state.total_resources),
        maps=tuple(filter(None, os.environ.get(MAP_VARIABLE, "").split(";"))),
    )
    folder = Path(worker.local_directory, topic_of(farm))
    return await Hand.start(offer, folder, str(worker.name))


class Hand:
    @classmethod
    async def start(cls, offer: Offer, folder: Path, own_mark: str) -> "Hand":
        """`own_mark` tells it from the other workers of this computer."""
        programs = await asyncio.to_thread(_prepare, Home.inside(folder))
        return cls(offer, Home.inside(folder), own_mark, programs)

    def __init__(
        self, offer: Offer, home: Home, own_mark: str, programs: dict[str, dict[str, str]]
    ) -> None:
        self.nudge: Callable[[], None] = lambda: None
        self.heard = asyncio.Event()  # set by each pulse
        self.last: Pulse | None = None
        self.chores: dict[str, Chore] = {}
        self._port = ReportPort(home.data / "report-port", self._hear)
        paths = PathMap([*map(parse_map, offer.maps)])
        self._site = Site(home, paths, programs, self._port.address)
        self._threads = ThreadPoolExecutor(4 * limits.SLOTS)
        self._leash = Child("leash", str(home.data))
        self._wakefulness = Wakefulness()
        self._clock_offset = self._load = 0.0
        self._load_time = time.monotonic()
        psutil.cpu_percent()
        host = socket.gethostname()
        versions = {name: list(paths) for name, paths in programs.items()}
        self.declaration = Declaration(
            identity=hashlib.sha256(repr((host, own_mark, offer.name)).encode()).hexdigest()[:16],
            token=secrets.token_hex(8),
            name=machine_name(offer.name or host.partition(".")[0]) or "worker",
            version=__version__,
            slots=offer.slots,
            skills=Skills(tags=parse_tags(offer.tags), programs=versions),
        )

    def answer(self, pulse: Pulse) -> Answer:
        if self.last is None or pulse.round.is_after(self.last.round):
            self._obey(pulse)
        parcels = []
        for secret, wish in pulse.wishes.items():
            if secret in self.chores:
                parcels.append(self.chores[secret].parcel(self._clock_offset))
            elif wish.is_late:
                parcels.append(Parcel(secret=secret, ending=Ending(pulse.time, interrupted=True)))
        if time.monotonic() - self._load_time >= _LOAD_SECONDS:
            self._load, self._load_time = round(psutil.cpu_percent() / 100, 2), time.monotonic()
        return Answer(declaration=self.declaration, load=self._load, parcels=parcels)

    def _obey(self, pulse: Pulse) -> None:
        self.last = pulse
        self.heard.set()
        if self._leash.exit_status is not None:
            self._leash = Child("leash", str(self._site.home.data))
        self._leash.send(str(pulse.lease).encode())
        offset = pulse.time - time.time()
        self._clock_offset = offset * (abs(offset) > _CLOCKS_AGREE_SECONDS)
        for chore in list(self.chores.values()):
            self._steer(chore)
        self._wakefulness.keep(bool(self.chores))

    def _is_unwanted(self, assignment: Assignment) -> bool:
        if self.last is None or assignment.round is None:
            return False
        is_listed = assignment.secret in self.last.wishes
        return not is_listed and self.last.round.is_after(assignment.round)

    def _steer(self, chore: Chore) -> None:
        secret = chore.assignment.secret
        if self._is_unwanted(chore.assignment):
            if chore.ending is None:
                self._threads.submit(chore.process.stop)
            else:
                self._threads.submit(self.chores.pop(secret).delete)
        elif self.last is not None and (wish := self.last.wishes.get(secret)):
            if wish.stop and not chore.wish.stop:
                self._threads.submit(chore.process.stop)
            chore.grant(wish)

    async def attend(self, assignment: Assignment) -> Parcel:
        if assignment.secret in self.chores or self._is_unwanted(assignment):
            return Parcel(secret=assignment.secret, more=True)
        chore = self.chores[assignment.secret] = Chore(self._site, assignment)
        self._steer(chore)
        running = asyncio.wrap_future(self._threads.submit(chore.run))
        running.add_done_callback(lambda _: self._land(chore, running.result()))
        try:
            await asyncio.shield(running)
        except asyncio.CancelledError:  # the connection is gone, and the work goes on
            running.add_done_callback(lambda _: self._nudge())
            raise
        return chore.parcel(self._clock_offset)

    def _land(self, chore: Chore, ending: Ending) -> None:
        self._port.drain()
        chore.ending = ending

    def _hear(self, report: Report) -> None:
        if (chore := self.chores.get(report.secret)) is None:
            return
        if report.percent is not None:
            chore.percent = max(chore.percent or 0, report.percent)
            return
        if report.value is not None:
            chore.note_value(report.value)
        self._nudge()

    def _nudge(self) -> None:
        with contextlib.suppress(OSError):
            self.nudge()

    def take_no_more(self) -> None:
        self.declaration = msgspec.structs.replace(self.declaration, slots=0)
        self._nudge()

    def stop_all(self) -> None:
        for chore in self.chores.values():
            self._threads.submit(chore.process.stop)


def _prepare(home: Home) -> dict[str, dict[str, str]]:
    """Clear away what the last worker in this folder left, and find the programs."""
    home.create()
    attempts_folder(home).mkdir(exist_ok=True)
    end_strays(home)
    for folder in (attempts_folder(home), home.logs, home.data / "jobs"):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)
    own = Home.find()
    settings = load_document(own.config / "settings.json", Settings, own.data / "damaged")
    return installed(settings.programs)
