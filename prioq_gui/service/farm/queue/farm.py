"""The farm's switch. While it is on, there is a bridge."""

import asyncio
import contextlib
import logging
import os
import secrets
import socket
from typing import Any

import msgspec
import psutil
from msgspec.structs import replace

from prioq_gui.api.farm import (
    DEFAULT_PORT,
    Cluster,
    FarmView,
    MachineView,
    machine_name,
    require_dask,
)
from prioq_gui.client.invitations import FARM_SECRET_BYTES, FarmInvitation
from prioq_gui.common import limits
from prioq_gui.common.addresses import format_address, parse_address
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.jobs.describe import view_machine
from prioq_gui.jobs.live_job import RunningAttempt
from prioq_gui.service.attempts.files import AttemptFiles
from prioq_gui.service.farm import messages
from prioq_gui.service.farm.child_process import ChildProcess
from prioq_gui.service.farm.queue.remote_attempt import BridgeLink, RemoteAttempt
from prioq_gui.service.farm.queue.roster import Roster
from prioq_gui.service.problem import Problem
from prioq_gui.service.queue import Queue
from prioq_gui.service.sharing import listening
from prioq_gui.store.documents import load_document, save_document
from prioq_gui.store.errors import SaveError
from prioq_gui.store.farms import FarmFile, StoredMachine

_DASK_PORT = 8786
_SECONDS_BETWEEN_STARTS = 1.0
_SECONDS_TO_OPEN = 60.0
_TICKS_PER_LOAD = 3
_MOST_REMOVED = 10 * limits.MACHINES
_log = logging.getLogger(__name__)


class Farm:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._file = queue.home.config / "farm.json"
        self._stored = load_document(self._file, FarmFile, queue.home.data / "damaged")
        self._bridge = BridgeLink()
        self._bridge.is_open = self._stored.on
        self._roster = Roster(queue, self._stored.members, self._save_members)
        self._keeping: asyncio.Task[None] | None = None
        self._status: asyncio.Future[messages.BridgeStatus] = asyncio.Future()
        self._switching = asyncio.Lock()
        self._failure = self._fingerprint = ""
        self._lost_seconds = 0.0
        self._ticks = 0
        self._load: float | None = None  # of this computer's processors
        self.problem = Problem("farm", queue.wake)

    @property
    def is_on(self) -> bool:
        return self._stored.on

    def view(self) -> FarmView:
        return FarmView(
            on=self.is_on,
            address=self.address,
            listen=self._stored.listen,
            cluster=self._stored.cluster,
            problem=self._failure,
            machines=self.machines(),
        )

    def machines(self) -> list[MachineView]:
        """The queue's own computer, and then the farm's if it is on."""
        here = view_machine(self._queue.state_machine.scheduler.here)
        here.hours = self._queue.settings.hours
        if not self.is_on:
            return [here]
        here.load = self._load
        return [here, *self._roster.views()]

    def resume(self) -> None:
        """Start the bridge if the farm is on. Call it once running attempts are adopted."""
        if self.is_on:
            if not self._stored.key:  # 0.1.0 had none
                with contextlib.suppress(SaveError):
                    self._save(key=secrets.token_hex(FARM_SECRET_BYTES))
            self._open(self._stored)

    def tick(self) -> None:
        self._ticks += 1
        if self.is_on and self._ticks % _TICKS_PER_LOAD == 0:
            self._load = round(psutil.cpu_percent() / 100, 2)
            self._queue.wake()
        if self._lost_seconds != self._queue.settings.lost_seconds:
            self._send_lost_seconds()

    def remote_attempt(
        self, run: RunningAttempt, files: AttemptFiles, subject: str
    ) -> RemoteAttempt:
        worker = self._roster.identity_of(run.machine.name)
        return RemoteAttempt(self._bridge, worker, run, files, subject)

    # The switch

    async def start(self, listen: str, cluster: Cluster | None, renew: bool) -> str:
        """Turn the farm on, and return its invitation. An existing cluster has none."""
        require_dask()
        async with self._switching:
            old = self._stored
            new = await self._wanted(listen, cluster, renew)
            if new != old or self._failure:
                await self._close()
                self._open(new)
                try:
                    status = await asyncio.wait_for(self._opened(), _SECONDS_TO_OPEN)
                    new = replace(new, port=status.port or new.port)
                    self._save(**msgspec.structs.asdict(new) | {"members": self._stored.members})
                except (PrioQError, TimeoutError) as error:
                    await self._close()
                    self._bridge.is_open = self.is_on
                    self.resume()
                    raise PrioQError(str(error) or "The farm did not start in time.") from None
            elif self._keeping is not None:
                await self._opened()
            if new.cluster:
                return ""
            invitation = self._invitation(new.secret)
            return (invitation if new.is_pinned else replace(invitation, fingerprint="")).text

    async def invite(self, name: str, listen: str) -> FarmInvitation:
        """Turn the farm on, and make an invitation for the one machine of this name."""
        if not (name := machine_name(name)):
            raise BadInputError("A machine needs a name.")
        if not (self.is_on and self._stored.cluster):
            await self.start(listen, None, renew=False)
        return self._invite(name, "")

    def join(self, name: str, guest: str, host: str) -> FarmInvitation:
        """The same for a guest's computer, which takes nobody else's name."""
        if not ((self.is_on and self._fingerprint) or self._stored.cluster):
            raise PrioQError("The host's farm is off, so there is nothing to lend to.")
        invitation = self._invite(machine_name(name) or "worker", guest)
        return invitation if self._stored.listen else replace(invitation, host=host)

    def _invite(self, name: str, guest: str) -> FarmInvitation:
        if self._stored.cluster:
            raise BadInputError("The farm is an existing Dask cluster, which has no invitations.")
        secret = secrets.token_hex(FARM_SECRET_BYTES)
        self._roster.invite(name, listening.hash_of(secret), guest)
        return self._invitation(secret)

    def _invitation(self, secret: str) -> FarmInvitation:
        host = self._stored.listen or socket.gethostname()
        return FarmInvitation(host, self._stored.port, secret, self._fingerprint)

    async def _opened(self) -> messages.BridgeStatus:
        status = await asyncio.shield(self._status)
        if self._failure:
            raise PrioQError(self._failure)
        return status

    async def _wanted(self, listen: str, cluster: Cluster | None, renew: bool) -> FarmFile:
        old = self._stored
        new = replace(old, on=True, id=old.id or secrets.token_hex(8))
        if cluster is not None:
            return replace(new, cluster=await asyncio.to_thread(_checked, cluster))
        host, port = parse_address(listen) if listen else (old.listen, None)
        host = "" if host in listening.EVERYWHERE else host
        if not port and old.port:
            port = old.port
        elif port is None:
            try:
                (await listening.bind(host, port := DEFAULT_PORT)).close()
            except OSError:
                port = 0
        if renew or not old.secret:
            secret = secrets.token_hex(FARM_SECRET_BYTES)
            new = replace(new, secret=secret, is_pinned=True, removed=())
        key = old.key or secrets.token_hex(FARM_SECRET_BYTES)
        return replace(new, listen=host, port=port, key=key, cluster=None)

    async def stop(self) -> None:
        """Turn the farm off. Its tasks go back to wait, with their finished frames."""
        async with self._switching:
            self._save(on=False)
            _log.info("The farm is turned off")
            self._roster.leave()
            self._interrupt(*self._queue.state_machine.scheduler.machines)
            await self._queue.until(
                lambda: not self._runs_on(*self._queue.state_machine.scheduler.machines)
            )
            await self._close()
            self._bridge.is_open = False

    def change_machine(self, name: str, drained: bool | None, hours: str | None) -> None:
        self._roster.change(name, drained, hours)

    async def remove_machine(self, name: str) -> None:
        member = self._roster.find(name)
        if not member.secret_hash:
            removed = (*self._stored.removed, member.identity)
            self._save(removed=removed[-_MOST_REMOVED:])
        self._roster.remove(member)
        self._bridge.send(messages.Dismiss(member.identity))
        self._interrupt(member.name)
        await self._queue.until(lambda: not self._runs_on(member.name))
        self._bridge.send(messages.Dismiss(member.identity))

    def lender_of(self, name: str) -> str:
        return self._roster.find(name).guest

    async def remove_machines_of(self, guest: str) -> None:
        await asyncio.gather(*map(self.remove_machine, self._roster.lent_by(guest)))

    def _runs_on(self, *names: str) -> list[RunningAttempt]:
        remote = set(names) - {self._queue.state_machine.scheduler.here.name}
        return [
            run for run in self._queue.state_machine.runs.values() if run.machine.name in remote
        ]

    def _interrupt(self, *names: str) -> None:
        for run in self._runs_on(*names):
            self._queue.state_machine.interrupt(run)
        self._queue.wake()

    # The bridge

    def _open(self, farm: FarmFile) -> None:
        self._bridge.is_open = True
        self._status = asyncio.Future()
        self._keeping = asyncio.create_task(self._keep_bridge_running(farm))

    async def _close(self) -> None:
        if self._keeping is not None:
            self._keeping.cancel()
            await asyncio.wait([self._keeping])
        self._keeping = None
        self._note_failure("")

    async def _keep_bridge_running(self, farm: FarmFile) -> None:
        decoder = msgspec.json.Decoder(messages.FromBridge)
        setup = messages.Setup(
            farm=farm.id,
            listen=farm.listen,
            port=farm.port,
            secret=farm.secret,
            key=farm.key,
            cluster=farm.cluster,
        )
        while True:
            try:
                require_dask()
                bridge = ChildProcess("foreman", *map(str, self._queue.home))
                self._bridge.connect(bridge)
                self._send_lost_seconds()
                self._send_keys(farm if farm.secret != self._stored.secret else self._stored)
                self._bridge.send(setup)
                async for line in bridge.lines():
                    if isinstance(message := decoder.decode(line), messages.BridgeStatus):
                        setup.port = message.port or setup.port
                    self._hear(message)
                _log.warning("The farm's bridge ended with exit status %s", bridge.exit_status)
                if bridge.exit_status == 1:
                    raise PrioQError(
                        f"The farm keeps stopping. See {self._queue.home.service_log}."
                    )
            except (PrioQError, OSError) as error:
                self._hear(messages.BridgeStatus(problem=str(error)))
                for secret in list(self._bridge.attempts):
                    self._bridge.end(secret)
            finally:
                self._bridge.disconnect()
                self._roster.leave()
            await asyncio.sleep(_SECONDS_BETWEEN_STARTS * (10 if self._failure else 1))

    def _send_lost_seconds(self) -> None:
        self._lost_seconds = self._queue.settings.lost_seconds
        self._bridge.send(messages.LostSeconds(self._lost_seconds))

    def _send_keys(self, farm: FarmFile) -> None:
        own = {each.secret_hash: each.identity for each in farm.members if each.secret_hash}
        self._bridge.send(messages.Keys(own, frozenset(farm.removed)))

    def _save_members(self, members: tuple[StoredMachine, ...]) -> None:
        self._save(members=members)
        self._send_keys(self._stored)

    def _hear(self, message: messages.FromBridge) -> None:
        match message:
            case messages.BridgeStatus(_, problem, fingerprint):
                self._fingerprint = fingerprint or self._fingerprint
                self._note_failure(problem)
                if not problem:
                    _log.info("The farm is ready for workers")
                if not self._status.done():
                    self._status.set_result(message)
            case messages.WorkerPresent():
                with contextlib.suppress(PrioQError):  # it says so again every few seconds
                    if self.is_on:
                        self._roster.arrive(message)
            case messages.WorkerAbsent(worker):
                self._roster.leave(worker)
            case messages.AttemptProgress(secret, percent, warnings, transfer):
                self._queue.dispatcher.hear_from_worker(secret, percent, warnings, transfer)
            case messages.AttemptEnded(secret, ending):
                self._bridge.end(secret, ending)

    def _note_failure(self, problem: str) -> None:
        self._failure = problem
        if problem and self.is_on:
            self.problem.report(problem)
        else:
            self.problem.clear()

    @property
    def address(self) -> str:
        farm = self._stored
        if farm.cluster is not None:
            return farm.cluster.address
        return format_address(farm.listen or socket.gethostname(), farm.port) if farm.port else ""

    def _save(self, **changes: Any) -> None:
        stored = replace(self._stored, **changes)
        save_document(self._file, stored)
        self._stored = stored
        self._queue.wake()


def _checked(cluster: Cluster) -> Cluster:
    scheme, _, rest = cluster.address.strip().rpartition("://")
    if scheme.lower() not in ("", "tls"):
        raise BadInputError("PrioQ uses only a cluster with mutual TLS, whose address is tls://…")
    host, port = parse_address(rest.rstrip("/"))
    if not (host and cluster.ca and cluster.cert):
        raise BadInputError("A cluster needs its address, its authority's certificate and ours.")
    for path in filter(None, (cluster.ca, cluster.cert, cluster.key)):
        if not (os.path.isabs(path) and os.path.isfile(path)):
            raise BadInputError(f"There is no file {path}.")
    return replace(cluster, address=f"tls://{format_address(host, port or _DASK_PORT)}")
