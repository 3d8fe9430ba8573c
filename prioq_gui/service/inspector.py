"""Asks the recipes about files, in another process: decoders are large, and can crash or hang."""

import asyncio
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import msgspec

from prioq_gui.jobs.errors import BadInputError, PrioQError
from prioq_gui.jobs.model import Source
from prioq_gui.jobs.request import JobRequest
from prioq_gui.jobs.views import Finding
from prioq_gui.launch import detached, own_program
from prioq_gui.service.owner import Owner

Answer = TypeVar("Answer")
_pool = ThreadPoolExecutor(max(2, min((os.cpu_count() or 2) // 2, 4)))


class Inspector:
    """One for each connection. It remembers, so that editing the submit sheet costs no wait."""

    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self._seen: dict[tuple[str, int, int], asyncio.Future[Source]] = {}

    def forget(self) -> None:
        self._seen.clear()

    async def inspect(self, path: str, environment: dict[str, str]) -> Source:
        key = (path, *await asyncio.to_thread(_stamp, path))
        if key not in self._seen:
            home = self._owner.home
            arguments = [
                "inspect",
                str(home.config),
                str(home.data / "cache"),
                self._programs,
                path,
            ]
            self._seen[key] = asyncio.ensure_future(self._ask(arguments, environment, Source))
        try:
            return await asyncio.shield(self._seen[key])
        except PrioQError:
            self._seen.pop(key, None)
            raise

    async def make_samples(self, environment: dict[str, str]) -> list[JobRequest]:
        folder = str(self._owner.home.data / "samples")
        return await self._ask(["samples", folder, self._programs], environment, list[JobRequest])

    async def diagnose(self, environment: dict[str, str]) -> list[Finding]:
        arguments = ["diagnose", str(self._owner.home.config), self._programs]
        return await self._ask(arguments, environment, list[Finding])

    @property
    def _programs(self) -> str:
        return msgspec.json.encode(self._owner.settings.programs).decode()

    async def _ask(
        self, arguments: list[str], environment: dict[str, str], answer: type[Answer]
    ) -> Answer:
        def run() -> subprocess.CompletedProcess[bytes]:
            (self._owner.home.data / "cache").mkdir(exist_ok=True)
            return subprocess.run(
                own_program("recipe", *arguments),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                env=environment or None,
                **detached(),
            )

        result = await asyncio.get_running_loop().run_in_executor(_pool, run)
        if result.returncode == 0:
            return msgspec.json.decode(result.stdout, type=answer)
        sentence = result.stdout.decode(errors="replace").strip()
        if result.returncode == 2 and sentence:
            raise BadInputError(sentence)
        raise PrioQError(
            sentence or f"PrioQ crashed while reading a file. See {self._owner.home.service_log}."
        )


def _stamp(path: str) -> tuple[int, int]:
    try:
        found = os.stat(path)
    except OSError:
        return (0, 0)
    return (found.st_size, found.st_mtime_ns)
