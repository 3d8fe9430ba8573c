"""Asks the recipes about files, in another process: decoders are large, and can crash or hang."""

import asyncio
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import msgspec

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.views import Finding
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.jobs.records import Source
from prioq_gui.launch import detached, own_program
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.planning.sources import inspect_source
from prioq_gui.recipes.programs.find import Tools
from prioq_gui.service.queue import Queue

Answer = TypeVar("Answer")
_Key = tuple[str, int, int]  # a path, its size and its time
_pool = ThreadPoolExecutor(max(2, min((os.cpu_count() or 2) // 2, 4)))


class CrashError(PrioQError):
    """The process that read the files was killed by a signal or a system fault."""


class Inspector:
    """One for each connection. It remembers, so that editing the submit sheet costs no wait."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._seen: dict[_Key, asyncio.Future[Source]] = {}

    def forget(self) -> None:
        self._seen.clear()

    def forget_sequences(self) -> None:
        """Forget inspected sequences, which have no time by which to tell that they changed."""
        self._seen = {key: source for key, source in self._seen.items() if key[2]}

    async def inspect(self, path: str, library: Library, environment: dict[str, str]) -> Source:
        source = (await self.inspect_all([path], library, environment))[path]
        if isinstance(source, PrioQError):
            raise source
        return source

    async def inspect_all(
        self, paths: list[str], library: Library, environment: dict[str, str]
    ) -> dict[str, Source | PrioQError]:
        found: dict[str, Source | PrioQError] = {}
        tools = Tools(self._queue.settings.programs, self._queue.home.cache)

        def inspect_light_ones() -> list[_Key]:
            heavy = []
            for path in dict.fromkeys(paths):
                recipe = library.recipe_for(path)
                if recipe is not None and not recipe.light:
                    heavy.append((path, *_stamp(path)))
                    continue
                try:
                    found[path] = inspect_source(path, library, tools)
                except PrioQError as error:
                    found[path] = error
                except OSError as error:
                    found[path] = BadInputError(f"{path} cannot be read: {error.strerror}.")
            return heavy

        async def inspect_apart(key: _Key) -> None:
            if key not in self._seen:
                home = self._queue.home
                arguments = ["inspect", str(home.config), str(home.cache), self._programs, key[0]]
                self._seen[key] = asyncio.ensure_future(self._ask(arguments, environment, Source))
            try:
                found[key[0]] = await asyncio.shield(self._seen[key])
            except PrioQError as error:
                self._seen.pop(key, None)
                found[key[0]] = error

        await asyncio.gather(*map(inspect_apart, await asyncio.to_thread(inspect_light_ones)))
        return found

    async def whole_ones(self, paths: list[str], environment: dict[str, str]) -> list[str]:
        arguments = ["whole", str(self._queue.home.config), self._programs]
        return await self._ask(arguments, environment, list[str], msgspec.json.encode(paths))

    async def make_samples(self, environment: dict[str, str]) -> list[JobRequest]:
        folder = str(self._queue.home.data / "samples")
        return await self._ask(["samples", folder, self._programs], environment, list[JobRequest])

    async def diagnose(self, environment: dict[str, str]) -> list[Finding]:
        arguments = ["diagnose", str(self._queue.home.config), self._programs]
        return await self._ask(arguments, environment, list[Finding])

    async def install_addon(self, chosen: str, environment: dict[str, str]) -> str:
        home = self._queue.home
        return await self._ask(["addon", self._programs, home.chosen, chosen], environment, str)

    @property
    def _programs(self) -> str:
        return msgspec.json.encode(self._queue.settings.programs).decode()

    async def _ask(
        self,
        arguments: list[str],
        environment: dict[str, str],
        answer: type[Answer],
        given: bytes = b"",
    ) -> Answer:
        def run() -> subprocess.CompletedProcess[bytes]:
            self._queue.home.cache.mkdir(exist_ok=True)
            return subprocess.run(
                own_program("recipe", *arguments),
                input=given,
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
        raise (PrioQError if result.returncode in (1, 2) else CrashError)(
            sentence or f"PrioQ crashed while reading a file. See {self._queue.home.service_log}."
        )


def _stamp(path: str) -> tuple[int, int]:
    try:
        found = os.stat(path)
    except OSError:
        return (0, 0)
    return (found.st_size, found.st_mtime_ns)
