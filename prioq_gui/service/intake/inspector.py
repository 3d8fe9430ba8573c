"""Asks the recipes about files, in another process: decoders are large, and can crash or hang."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.views import Finding
from prioq_gui.common.blocking_calls import checkpoint
from prioq_gui.common.errors import BadInputError, DriveAwayError, PrioQError
from prioq_gui.common.wording import counted
from prioq_gui.jobs.records import Source
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.planning.drives import refuse_bare_mount_point
from prioq_gui.recipes.planning.sources import inspect_source
from prioq_gui.recipes.programs.find import Tools
from prioq_gui.service.intake.reader_process import AT_ONCE, run_reader
from prioq_gui.service.off_thread import off_thread
from prioq_gui.service.queue import Queue

Answer = TypeVar("Answer")
_Key = tuple[str, int, int]  # a path, its size and its time
_LINGER_SECONDS = 1.0  # the sheet gives a draft up and asks again at every key press


class CrashError(PrioQError):
    """The process that read the files was killed by a signal or a system fault."""


@dataclass
class _Inspection:
    task: asyncio.Task[Source | PrioQError]
    waiters: int = 0

    def end_if_unwanted(self) -> None:
        if not self.waiters:
            self.task.cancel()


class Inspector:
    """One for each connection. It remembers, so that editing the submit sheet costs no wait."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._seen: dict[_Key, _Inspection] = {}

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
        self,
        paths: list[str],
        library: Library,
        environment: dict[str, str],
        report: Callable[[str], None] = lambda text: None,
    ) -> dict[str, Source | PrioQError]:
        found: dict[str, Source | PrioQError] = {}
        tools = Tools(self._queue.settings.programs, self._queue.home.cache)
        drives_seen = self._queue.drives_seen.points

        def inspect_light_ones() -> list[_Key]:
            heavy = []
            for path in dict.fromkeys(paths):
                checkpoint(path)
                if not os.path.exists(path):
                    refuse_bare_mount_point(os.path.dirname(path), drives_seen)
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

        async def inspect_heavy_ones() -> None:
            while heavy:
                key = heavy.pop()
                name = os.path.basename(key[0])
                report(f"Reading {name} ({len(found):,} of {counted(total, 'file')} done)")
                found[key[0]] = result = await self._inspect_apart(key, environment)
                if isinstance(result, DriveAwayError):
                    raise result

        total = len(set(paths))
        heavy = (await off_thread("", inspect_light_ones))[::-1]
        workers = [asyncio.create_task(inspect_heavy_ones()) for _ in range(AT_ONCE)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
        return found

    async def _inspect_apart(self, key: _Key, environment: dict[str, str]) -> Source | PrioQError:
        async def inspect() -> Source | PrioQError:
            home = self._queue.home
            arguments = ["inspect", str(home.config), str(home.cache), self._programs, key[0]]
            try:
                return await self.ask(arguments, environment, Source, key[0])
            except PrioQError as error:
                self._seen.pop(key, None)
                return error

        inspection = self._seen.get(key)
        if inspection is None or inspection.task.cancelled() or inspection.task.cancelling():
            inspection = self._seen[key] = _Inspection(asyncio.create_task(inspect()))
        inspection.waiters += 1
        try:
            return await asyncio.shield(inspection.task)
        finally:
            inspection.waiters -= 1
            if not inspection.task.done():
                asyncio.get_running_loop().call_later(_LINGER_SECONDS, inspection.end_if_unwanted)

    async def whole_ones(self, paths: list[str], environment: dict[str, str]) -> list[str]:
        arguments = ["whole", str(self._queue.home.config), self._programs]
        given = msgspec.json.encode(paths)
        return await self.ask(arguments, environment, list[str], paths[0], given)

    async def make_samples(self, environment: dict[str, str]) -> list[JobRequest]:
        folder = str(self._queue.home.data / "samples")
        return await self.ask(["samples", folder, self._programs], environment, list[JobRequest])

    async def diagnose(self, environment: dict[str, str]) -> list[Finding]:
        arguments = ["diagnose", str(self._queue.home.config), self._programs]
        return await self.ask(arguments, environment, list[Finding])

    async def install_addon(self, chosen: str, environment: dict[str, str]) -> str:
        home = self._queue.home
        return await self.ask(["addon", self._programs, home.chosen, chosen], environment, str)

    @property
    def _programs(self) -> str:
        return msgspec.json.encode(self._queue.settings.programs).decode()

    async def ask(
        self,
        arguments: list[str],
        environment: dict[str, str],
        answer: type[Answer],
        path: str = "",
        given: bytes = b"",
    ) -> Answer:
        self._queue.home.cache.mkdir(exist_ok=True)
        status, output = await run_reader(arguments, environment, path, given)
        if status == 0:
            return msgspec.json.decode(output, type=answer)
        sentence = output.decode(errors="replace").strip()
        if status == 2 and sentence:
            raise BadInputError(sentence)
        raise (PrioQError if status in (1, 2) else CrashError)(
            sentence or f"PrioQ crashed while reading a file. See {self._queue.home.service_log}."
        )


def _stamp(path: str) -> tuple[int, int]:
    try:
        found = os.stat(path)
    except OSError:
        return (0, 0)
    return (found.st_size, found.st_mtime_ns)
