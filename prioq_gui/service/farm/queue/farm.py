"""The farm's switch. While it is on, there is a foreman."""

import asyncio
import contextlib
import os
import secrets
import socket
from typing import Any

import msgspec
import psutil
from msgspec.structs import replace

from prioq_gui.api.farm import DEFAULT_PORT, Cluster, FarmView, require_dask
from prioq_gui.client.invitations import FARM_SECRET_BYTES, FarmInvitation
from prioq_gui.common.addresses import format_address, parse_address
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.jobs.live_job import Run
from prioq_gui.service.attempts.files import AttemptFiles
from prioq_gui.service.farm import messages
from prioq_gui.service.farm.child_process import Child
from prioq_gui.service.farm.queue.remote_attempt import Line, RemoteAttempt
from prioq_gui.service.farm.queue.roster import Roster
from prioq_gui.service.queue import Owner
from prioq_gui.service.sharing import listening
from prioq_gui.store.documents import load_document, save_document
from prioq_gui.store.farms import FarmFile

_TROUBLE = "farm"
_DASK_PORT = 8786
_SECONDS_BETWEEN_FOREMEN = 1.0
_SECONDS_TO_OPEN = 60.0
_TICKS_PER_LOAD = 3


class Farm:
    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self._file = owner.home.config / "farm.json"
        self._stored = load_document(self._file, FarmFile, owner.home.data / "damaged")
        self._line = Line()
        self._line.is_open = self._stored.on
        self._roster = Roster(owner, self._stored.members, lambda each: self._save(members=each))
        self._keeping: asyncio.Task[None] | None = None
        self._condition: asyncio.Future[messages.Condition] = asyncio.Future()
        self._switching = asyncio.Lock()
        self._problem = ""
        self._patience = 0.0
        self._ticks = 0
        owner.dispatcher.on_farm = self._attempt
        owner.farm_machines = lambda: self._roster.views() if self.is_on else []
        owner.farm_at = self._address * self.is_on

    @property
    def is_on(self) -> bool:
        return self._stored.on

    def view(self) -> FarmView:
        return FarmView(
            on=self.is_on,
            address=self._address,
            listen=self._stored.listen,
            cluster=self._stored.cluster,
            problem=self._problem,
            machines=self._owner.status().machines,
        )

    def resume(self) -> None:
        """After a start, once the attempts that were under way have been adopted."""
        if self.is_on:
            self._open(self._stored)

    def tick(self) -> None:
        self._ticks += 1
        if self.is_on and self._ticks % _TICKS_PER_LOAD == 0:
            self._owner.load = round(psutil.cpu_percent() / 100, 2)
            self._owner.wake()
        if self._patience != self._owner.settings.lost_seconds:
            self._tell_patience()

    def _attempt(self, run: Run, files: AttemptFiles, subject: str) -> RemoteAttempt:
        worker = self._roster.identity_of(run.machine.name)
        return RemoteAttempt(self._line, worker, run, files, subject)

    # The switch

    async def start(self, listen: str, cluster: Cluster | None, renew: bool) -> str:
        """Returns the invitation, which an existing cluster does not have."""
        require_dask()
        async with self._switching:
            old = self._stored
            new = await self._wanted(listen, cluster, renew)
            if new != old or self._problem:
                await self._close()
                self._open(new)
                try:
                    condition = await asyncio.wait_for(self._opened(), _SECONDS_TO_OPEN)
                    new = replace(new, port=condition.port or new.port)
                    self._save(**msgspec.structs.asdict(new) | {"members": self._stored.members})
                except (PrioQError, TimeoutError) as error:
                    await self._close()
                    self._line.is_open = self.is_on
                    self.resume()
                    raise PrioQError(str(error) or "The farm did not start in time.") from None
            elif self._keeping is not None:
                await self._opened()
            host = new.listen or socket.gethostname()
            return "" if new.cluster else FarmInvitation(host, new.port, new.secret).text

    async def _opened(self) -> messages.Condition:
        condition = await asyncio.shield(self._condition)
        if self._problem:
            raise PrioQError(self._problem)
        return condition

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
        secret = secrets.token_hex(FARM_SECRET_BYTES) if renew or not old.secret else old.secret
        return replace(new, listen=host, port=port, secret=secret, cluster=None)

    async def stop(self) -> None:
        """Tasks on the farm go back to wait, with their finished frames."""
        async with self._switching:
            self._save(on=False)
            self._roster.leave()
            self._oust(*self._owner.board.scheduler.machines)
            await self._owner.until(
                lambda: not self._runs_on(*self._owner.board.scheduler.machines)
            )
            await self._close()
            self._line.is_open = False

    def change_machine(self, name: str, drained: bool | None, hours: str | None) -> None:
        self._roster.change(name, drained, hours)

    async def remove_machine(self, name: str) -> None:
        member = self._roster.find(name)
        self._roster.remove(member)
        self._line.say(messages.Dismiss(member.identity))
        self._oust(member.name)
        await self._owner.until(lambda: not self._runs_on(member.name))
        self._line.say(messages.Dismiss(member.identity))

    def _runs_on(self, *names: str) -> list[Run]:
        remote = set(names) - {self._owner.board.scheduler.here.name}
        return [run for run in self._owner.board.runs.values() if run.machine.name in remote]

    def _oust(self, *names: str) -> None:
        for run in self._runs_on(*names):
            self._owner.board.oust(run)
        self._owner.wake()

    # The foreman

    def _open(self, farm: FarmFile) -> None:
        self._line.is_open = True
        self._condition = asyncio.Future()
        self._keeping = asyncio.create_task(self._keep_a_foreman(farm))

    async def _close(self) -> None:
        if self._keeping is not None:
            self._keeping.cancel()
            await asyncio.wait([self._keeping])
        self._keeping = None
        self._note_problem("")

    async def _keep_a_foreman(self, farm: FarmFile) -> None:
        decoder = msgspec.json.Decoder(messages.FromForeman)
        setup = messages.Setup(
            farm=farm.id,
            listen=farm.listen,
            port=farm.port,
            secret=farm.secret,
            cluster=farm.cluster,
        )
        while True:
            try:
                require_dask()
                foreman = Child("foreman", *map(str, self._owner.home))
                self._line.connect(foreman)
                self._tell_patience()
                self._line.say(setup)
                async for line in foreman.lines():
                    if isinstance(message := decoder.decode(line), messages.Condition):
                        setup.port = message.port or setup.port
                    self._hear(message)
                if foreman.exit_status == 1:
                    raise PrioQError(
                        f"The farm keeps stopping. See {self._owner.home.service_log}."
                    )
            except (PrioQError, OSError) as error:
                self._hear(messages.Condition(problem=str(error)))
                for secret in list(self._line.attempts):
                    self._line.end(secret)
            finally:
                self._line.hang_up()
                self._roster.leave()
            await asyncio.sleep(_SECONDS_BETWEEN_FOREMEN * (10 if self._problem else 1))

    def _tell_patience(self) -> None:
        self._patience = self._owner.settings.lost_seconds
        self._line.say(messages.Patience(self._patience))

    def _hear(self, message: messages.FromForeman) -> None:
        match message:
            case messages.Condition(_, problem):
                self._note_problem(problem)
                if not self._condition.done():
                    self._condition.set_result(message)
            case messages.Present():
                with contextlib.suppress(PrioQError):  # it says so again every few seconds
                    if self.is_on:
                        self._roster.arrive(message)
            case messages.Absent(worker):
                self._roster.leave(worker)
            case messages.Heard(secret, percent, warnings):
                self._owner.dispatcher.hear_from_afar(secret, percent, warnings)
            case messages.Ended(secret, ending):
                self._line.end(secret, ending)

    def _note_problem(self, problem: str) -> None:
        self._problem = problem
        self._owner.complain(_TROUBLE, problem * self.is_on)

    @property
    def _address(self) -> str:
        farm = self._stored
        if farm.cluster is not None:
            return farm.cluster.address
        return format_address(farm.listen or socket.gethostname(), farm.port) if farm.port else ""

    def _save(self, **changes: Any) -> None:
        stored = replace(self._stored, **changes)
        save_document(self._file, stored)
        self._stored = stored
        self._owner.farm_at = self._address * self.is_on
        self._owner.wake()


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
