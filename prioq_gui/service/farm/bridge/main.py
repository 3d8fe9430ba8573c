"""The process that talks to Dask for the queue, and holds the scheduler of the queue's own farm.

The queue process stays small and sound without Dask in it. This one keeps no record of its own,
and ends as soon as its pipe from the queue closes.
"""

import asyncio
import contextlib
import logging
import os
import sys
from functools import cache
from pathlib import Path
from typing import BinaryIO, NoReturn

import distributed
import msgspec
from filelock import FileLock

from prioq_gui.api.farm import Cluster
from prioq_gui.common.errors import PrioQError
from prioq_gui.home import Home
from prioq_gui.service.farm import dask_setup, messages
from prioq_gui.service.farm.bridge.file_server import FileServer
from prioq_gui.service.farm.bridge.gate import Gate
from prioq_gui.service.farm.bridge.workers import Workers
from prioq_gui.service.farm.certificates import Credentials
from prioq_gui.service.farm.child_process import lines_from_parent
from prioq_gui.service.sharing import listening

_SECONDS_BETWEEN_TRIES = 2.0
_WATCH_SECONDS = 0.5


def main(arguments: list[str]) -> int:
    home = Home(*map(Path, arguments))
    _pipe_to_queue()
    dask_setup.log_to(logging.StreamHandler())
    with FileLock(home.data / "farm.lock"):  # its predecessor may still be writing
        dask_setup.run(_serve_the_queue(home))


@cache
def _pipe_to_queue() -> BinaryIO:
    """It is taken from standard output, where the code that places files writes a task's log."""
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
    return pipe


def _tell(message: messages.FromBridge) -> None:
    with contextlib.suppress(OSError):
        _pipe_to_queue().write(msgspec.json.encode(message) + b"\n")
        _pipe_to_queue().flush()


async def _serve_the_queue(home: Home) -> NoReturn:
    workers, decoder = Workers(home, _tell), msgspec.json.Decoder(messages.ToBridge)
    gate: Gate | None = None  # an existing cluster has none
    keys = messages.Keys()
    async with asyncio.TaskGroup() as tasks:
        async for line in lines_from_parent():
            match message := decoder.decode(line):
                case messages.Setup():
                    if message.cluster is None:
                        gate = Gate(message, home.data, FileServer(workers).serve)
                        gate.set_keys(keys)
                    tasks.create_task(_keep_open(workers, gate, message))
                    tasks.create_task(_watch(workers))
                case messages.Keys():
                    keys = message
                    if gate is not None:
                        gate.set_keys(keys)
                case messages.LostSeconds(seconds):
                    workers.set_lost_seconds(seconds)
                case messages.StartAttempt():
                    workers.send(message)
                case messages.Kill(secret):
                    workers.steer(secret, stop=True)
                case messages.GiveWay(secret):
                    workers.steer(secret, give_way=True)
                case messages.Dismiss(worker):
                    workers.dismiss(worker)
        os._exit(0)  # A Dask scheduler that closed in good order would shut its workers down.


async def _watch(workers: Workers) -> None:
    while True:
        await asyncio.sleep(_WATCH_SECONDS)
        workers.give_up_on_the_silent()


async def _keep_open(workers: Workers, gate: Gate | None, setup: messages.Setup) -> None:
    address, status = setup.cluster.address if setup.cluster else "", messages.BridgeStatus()
    while True:
        try:
            security = _security(setup.cluster) if setup.cluster else None
            if gate is not None and not address:
                address, port = await _start_scheduler(setup, gate)
                status = messages.BridgeStatus(port, "", gate.fingerprint)
            options = {"security": security, "asynchronous": True, "set_as_default": False}
            async with distributed.Client(address, **options) as client:
                _tell(status)
                await workers.serve(client, setup.farm, gate)
        except PrioQError as error:
            problem = str(error)
        except Exception as error:  # Dask has no one kind for a connection that fails
            answer = "does not accept the certificates" if dask_setup.is_refusal(error) else ""
            problem = f"The Dask scheduler at {address} {answer or 'does not answer'}."
        _tell(msgspec.structs.replace(status, problem=problem))
        await asyncio.sleep(_SECONDS_BETWEEN_TRIES)


def _security(cluster: Cluster) -> dask_setup.Security:
    security = dask_setup.Security(Credentials(cluster.ca, cluster.cert, cluster.key), False)
    try:
        security.get_connection_args("client")
    except OSError:
        raise PrioQError(
            "The cluster's certificates cannot be read. Give PEM files: the authority's "
            "certificate, this computer's, and its key with no password."
        ) from None
    return security


async def _start_scheduler(setup: messages.Setup, gate: Gate) -> tuple[str, int]:
    host = setup.listen or listening.EVERYWHERE[0]
    try:
        door = await listening.bind(host, setup.port)
    except OSError as error:
        reason = listening.explain(error, host, setup.port)
        raise PrioQError(f"The farm cannot start: {reason}") from None
    scheduler = await dask_setup.start_scheduler()
    gate.open(door, scheduler._handle_comm)  # which returns when the connection has ended
    return scheduler.address, door.getsockname()[1]
