"""`prioq worker`: a Dask worker that joins the farm, and joins again whenever it is cut off."""

import asyncio
import contextlib
import os
import secrets
import signal
import sys
from collections.abc import AsyncIterator
from itertools import count
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

import msgspec
from filelock import BaseFileLock, FileLock, Timeout

from prioq_gui.api.farm import STILL_TRYING, LendingTerms
from prioq_gui.client.invitations import parse_farm_invitation
from prioq_gui.common import limits
from prioq_gui.common.errors import PrioQError
from prioq_gui.home import Home
from prioq_gui.service.farm import dask_setup
from prioq_gui.service.farm.channel import Dialler, RefusedError
from prioq_gui.service.farm.child_process import lines_from_parent
from prioq_gui.service.farm.loan_messages import TakenBack
from prioq_gui.service.farm.worker import dask_link
from prioq_gui.service.farm.worker.agent import LENT, Agent, agents
from prioq_gui.service.farm.worker.etiquette import Etiquette
from prioq_gui.service.farm.worker.teller import Teller

_SECONDS_BETWEEN_TRIES = 1.0
_SECONDS_TO_JOIN = 10.0
_SECONDS_TO_HAND_BACK = 8.0
_SECONDS_FOR_A_HEARTBEAT = 30.0
_START_AGAIN = 3  # an exit status


def main(arguments: list[str]) -> int:
    """The argument is `LendingTerms`. With none, a queue process sends them on standard input."""
    try:
        was_sent_away = dask_setup.run(_work(arguments))
        # A lent computer that is only shutting down must still be lent when it is back.
        status = 0 if was_sent_away or arguments else _START_AGAIN
    except PrioQError as error:
        print(error, file=sys.stderr if arguments else sys.stdout, flush=True)
        status = 1
    os._exit(status)  # The lease timer ends whatever still runs.


async def _work(arguments: list[str]) -> bool:
    """Work for the farm until told to stop. True if the farm sent this worker away."""
    loop, parent, leaving = asyncio.get_running_loop(), lines_from_parent(), asyncio.Event()
    first = arguments[0] if arguments else await anext(parent)
    offer = msgspec.json.decode(first, type=LendingTerms)
    waits: list[asyncio.Future[Any]] = [asyncio.ensure_future(leaving.wait())]
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(leaving.set))
    folder, lock = _claim_folder(Home.find(), is_lent=not arguments)
    log = RotatingFileHandler(folder / "worker.log", "a", limits.SERVICE_LOG_BYTES, 1, "utf-8")
    dask_setup.log_to(log)
    with lock:
        agents[LENT] = asyncio.ensure_future(Agent.start(offer, folder, _mark_of(folder)))
        agent, taken_back = await agents[LENT], msgspec.json.decode(first, type=TakenBack)
        etiquette = Etiquette(agent, offer.idle_minutes, taken_back.back_until)
        await etiquette.look()
        teller = Teller(agent, etiquette, as_json=not arguments)
        connection = _FarmConnection(offer, agent, folder, teller)
        waits.append(asyncio.ensure_future(etiquette.keep(teller.tell_changes)))
        if not arguments:
            waits.append(asyncio.ensure_future(_obey(parent, etiquette)))
        staying = asyncio.create_task(connection.stay())
        await asyncio.wait([staying, *waits], return_when=asyncio.FIRST_COMPLETED)
        if staying.done():
            staying.result()
            return True
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(connection.hand_back(), _SECONDS_TO_HAND_BACK)
        connection.tell("Left the farm.")
        return False


async def _obey(parent: AsyncIterator[bytes], etiquette: Etiquette) -> None:
    """Ends when the queue process does."""
    async for line in parent:
        etiquette.take_back(msgspec.json.decode(line, type=TakenBack).back_until)


def _claim_folder(home: Home, is_lent: bool) -> tuple[Path, BaseFileLock]:
    """Lock the first free folder, so that a restarted worker is the same machine to the queue.

    Number 0 is for the queue process's own worker, whose predecessor may still be leaving.
    """
    home.create()
    for number in count(0 if is_lent else 1):
        folder = home.data / "workers" / str(number)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with contextlib.suppress(Timeout):
            (lock := FileLock(folder / "lock")).acquire(0 if number else _SECONDS_TO_HAND_BACK + 2)
            break
    return folder, lock


def _mark_of(folder: Path) -> str:
    """The random name, kept as an empty file, that tells apart computers of one name."""
    if not any(folder.glob("mark-*")):
        (folder / f"mark-{secrets.token_hex(8)}").touch()
    return min(folder.glob("mark-*")).name


class _FarmConnection:
    def __init__(self, offer: LendingTerms, agent: Agent, folder: Path, teller: Teller) -> None:
        self._offer, self._agent, self._folder = offer, agent, folder
        self._invitation = parse_farm_invitation(offer.invitation)
        self._dialler = Dialler(self._invitation, agent.info.identity)
        agent.fetch_with(self._dialler)
        self._is_connected = False
        self.tell = teller.tell

    async def stay(self) -> None:
        """Keep connecting to the farm, until the queue sends this worker away."""
        farm = self._invitation.address
        while not (self._agent.last and self._agent.last.leave):
            try:
                await self._serve()
            except RefusedError as error:
                if error.is_final:
                    raise
                self.tell(f"{error} {STILL_TRYING}")
            except Exception:  # Dask has no one kind for a connection that fails
                self.tell(f"The farm at {farm} does not answer. {STILL_TRYING}")
            await asyncio.sleep(_SECONDS_BETWEEN_TRIES)
        self.tell("This computer was removed from the farm.")

    async def _serve(self) -> None:
        link = dask_link.DaskLink(self._dialler)
        await link.knock()
        worker = dask_setup.DaskWorker(
            dask_link.SCHEDULER,
            host=dask_link.WORKER,
            nthreads=self._offer.slots,
            memory_limit=0,
            local_directory=str(self._folder),
            death_timeout=_SECONDS_TO_JOIN,
        )
        try:
            await worker
            await self._follow(worker)
        finally:
            self._is_connected = False
            with contextlib.suppress(Exception):
                await asyncio.wait_for(worker.close(timeout=1, executor_wait=False), 2)
            link.stop()

    async def _follow(self, worker: dask_setup.DaskWorker) -> None:
        """Wait until the connection breaks, or has been silent for so long that it must have."""
        agent, farm = self._agent, self._invitation.address
        closed = asyncio.ensure_future(worker.finished())
        while not (agent.last and agent.last.leave):
            agent.heard.clear()
            heard = asyncio.ensure_future(agent.heard.wait())
            seconds = (
                agent.last.lease if agent.last and self._is_connected else _SECONDS_FOR_A_HEARTBEAT
            )
            await asyncio.wait([closed, heard], timeout=seconds, return_when="FIRST_COMPLETED")
            if heard.cancel():
                return self.tell(f"The connection to {farm} broke. {STILL_TRYING}")
            self._is_connected = True
            self.tell(f"Working for the farm at {farm}.", connected=True)
        return None

    async def hand_back(self) -> None:
        """Stop all tasks and report them, so that they go to other machines at once."""
        agent = self._agent
        if self._is_connected:
            agent.take_no_more()
            agent.heard.clear()
            await agent.heard.wait()
            agent.stop_all()
            while agent.attempts:
                await asyncio.sleep(0.05)
