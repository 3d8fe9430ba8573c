"""The process that talks to Dask for the queue, and holds the scheduler of the queue's own farm.

The queue process stays small and sound without Dask in it. This one keeps no record of its own,
and ends as soon as its pipe from the queue closes.
"""

import asyncio
import contextlib
import logging
import os
import sys
from pathlib import Path
from typing import NoReturn

import distributed
import msgspec
from filelock import FileLock

from prioq_gui.common.errors import PrioQError
from prioq_gui.home import Home
from prioq_gui.service.farm import dask_setup, messages
from prioq_gui.service.farm.bridge.workers import Workers
from prioq_gui.service.farm.certificates import Credentials, credentials_from
from prioq_gui.service.farm.child_process import lines_from_parent
from prioq_gui.service.sharing import listening

_SECONDS_BETWEEN_TRIES = 2.0
_WATCH_SECONDS = 0.5


def main(arguments: list[str]) -> int:
    home = Home(*map(Path, arguments))
    dask_setup.log_to(logging.StreamHandler())
    with FileLock(home.data / "farm.lock"):  # its predecessor may still be writing
        dask_setup.run(_serve_the_queue(home))


def _tell(message: messages.FromBridge) -> None:
    with contextlib.suppress(OSError):
        sys.stdout.buffer.write(msgspec.json.encode(message) + b"\n")
        sys.stdout.buffer.flush()


async def _serve_the_queue(home: Home) -> NoReturn:
    workers, decoder = Workers(home, _tell), msgspec.json.Decoder(messages.ToBridge)
    async with asyncio.TaskGroup() as tasks:
        async for line in lines_from_parent():
            match message := decoder.decode(line):
                case messages.Setup():
                    tasks.create_task(_keep_open(workers, message))
                    tasks.create_task(_watch(workers))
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


async def _keep_open(workers: Workers, setup: messages.Setup) -> None:
    address, port = setup.cluster.address if setup.cluster else "", 0
    while True:
        try:
            security = _security(setup)
            if not address:
                address, port = await _start_scheduler(setup, security)
            options = {"security": security, "asynchronous": True, "set_as_default": False}
            async with distributed.Client(address, **options) as client:
                _tell(messages.BridgeStatus(port))
                await workers.serve(client, setup.farm)
        except PrioQError as error:
            problem = str(error)
        except Exception as error:  # Dask has no one kind for a connection that fails
            answer = "does not accept the certificates" if dask_setup.is_refusal(error) else ""
            problem = f"The Dask scheduler at {address} {answer or 'does not answer'}."
        _tell(messages.BridgeStatus(port, problem))
        await asyncio.sleep(_SECONDS_BETWEEN_TRIES)


def _security(setup: messages.Setup) -> dask_setup.Security:
    if (cluster := setup.cluster) is None:
        return dask_setup.Security(credentials_from(setup.secret))
    security = dask_setup.Security(Credentials(cluster.ca, cluster.cert, cluster.key), False)
    try:
        security.get_connection_args("client")
    except OSError:
        raise PrioQError(
            "The cluster's certificates cannot be read. Give PEM files: the authority's "
            "certificate, this computer's, and its key with no password."
        ) from None
    return security


async def _start_scheduler(setup: messages.Setup, security: dask_setup.Security) -> tuple[str, int]:
    host = setup.listen or listening.EVERYWHERE[0]
    try:
        scheduler = await dask_setup.DaskScheduler(
            host=dask_setup.address_of(host, setup.port), security=security, dashboard=False
        )
    except (OSError, RuntimeError) as error:
        for cause in dask_setup.causes(error):
            if isinstance(cause, OSError):
                reason = listening.explain(cause, host, setup.port)
                raise PrioQError(f"The farm cannot start: {reason}") from None
        raise
    return dask_setup.address_of(setup.listen or "127.0.0.1", scheduler.port), scheduler.port
