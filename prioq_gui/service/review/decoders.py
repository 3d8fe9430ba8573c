"""The processes that decode for the viewer, so that a damaged file crashes nothing else."""

import asyncio
import contextlib
import os
import subprocess
from collections import deque
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from prioq_gui.common import limits
from prioq_gui.common.blocking_calls import threads
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.files import remove_folder
from prioq_gui.jobs import clips
from prioq_gui.jobs.records import Job
from prioq_gui.launch import detached, own_program
from prioq_gui.service.attempts import niceness, process_tree
from prioq_gui.service.off_thread import off_thread
from prioq_gui.service.queue import Queue

Answer = TypeVar("Answer")
Purpose = Literal["frames", "sound", "background"]

_FOR_FRAMES = max(2, min((os.cpu_count() or 2) // 2, 4))
_IDLE_SECONDS = 120.0
_SECONDS_TO_COLLECT = 30.0


class Decoders:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._folder = queue.home.data / "viewer"
        remove_folder(self._folder)
        self._decoders: dict[Purpose, list[_Decoder]] = {
            "frames": [_Decoder(self._folder) for _ in range(_FOR_FRAMES)],
            "sound": [_Decoder(self._folder)],
            "background": [_Decoder(self._folder, niceness.IDLE)],
        }

    def new_file(self) -> str:
        """A name under which pixels are handed to the window. It is cleared away if it stays."""
        return str(self._folder / f"{os.urandom(8).hex()}.pixels")

    def remove_soon(self, file: str) -> None:
        asyncio.get_running_loop().call_later(_SECONDS_TO_COLLECT, threads.submit, _remove, file)

    def search_path(self, job: Job) -> str | None:
        return self._queue.store.environment(job).get("PATH")

    async def ask(
        self,
        question: clips.Question,
        answer: type[Answer],
        search_path: str | None,
        purpose: Purpose = "frames",
    ) -> Answer:
        """The decoder that had this file last gets it again, since it may still have it open."""
        path = "" if isinstance(question, clips.IsOdd | clips.Prepare) else question.frame.path
        decoder = min(self._decoders[purpose], key=lambda e: (path not in e.recent, e.waiting))
        asked = clips.Asked(question, self._queue.settings.programs, search_path)
        answered = await decoder.ask(msgspec.json.encode(asked) + b"\n", path)
        if answered.error:
            raise BadInputError(answered.error)
        return msgspec.json.decode(answered.result, type=answer)


class _Decoder:
    def __init__(self, folder: Path, level: int = niceness.BEHIND_THE_WINDOW) -> None:
        self.recent: deque[str] = deque(maxlen=2)
        self.waiting = 0
        self._folder, self._niceness = folder, level
        self._turn = asyncio.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._idle: asyncio.TimerHandle | None = None

    async def ask(self, line: bytes, path: str) -> clips.Answered:
        self.waiting += 1
        if path and path not in self.recent:
            self.recent.append(path)
        try:
            await self._turn.acquire()
            # A question that is given up is still answered, or the next would get that answer.
            exchange = asyncio.create_task(self._exchange(line, path))
            exchange.add_done_callback(lambda task: task.cancelled() or task.exception())
            return await asyncio.shield(exchange)
        finally:
            self.waiting -= 1

    async def _exchange(self, line: bytes, path: str) -> clips.Answered:
        name = os.path.basename(path)
        try:
            if self._idle is not None:
                self._idle.cancel()
            if self._process is None or self._process.poll() is not None:
                self._process = await asyncio.to_thread(self._start)
            async with asyncio.timeout(limits.DECODING_SECONDS):
                reply = await off_thread(path, _talk, self._process, line)
            if not reply.endswith(b"\n"):
                raise BadInputError(f"{name} crashed its decoder, so it is probably damaged.")
            self._idle = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._end)
            return msgspec.json.decode(reply, type=clips.Answered)
        except (PrioQError, OSError) as error:
            self._end(at_once=True)
            if type(error) is TimeoutError:
                raise PrioQError(f"{name} takes too long to decode.") from None
            raise
        finally:
            self._turn.release()

    def _start(self) -> subprocess.Popen[bytes]:
        self._folder.mkdir(exist_ok=True)
        command = own_program("decoder", str(self._folder))
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, **detached())
        niceness.lower_priority(process.pid, self._niceness)
        return process

    def _end(self, at_once: bool = False) -> None:
        def end(process: subprocess.Popen[bytes]) -> None:
            if at_once:
                process_tree.kill_tree(None, process.pid)
            with contextlib.suppress(OSError), process:
                pass  # leaving closes its pipes, and waits for it

        if self._process is not None:
            threads.submit(end, self._process)
        self._process = None


def _talk(process: subprocess.Popen[bytes], line: bytes) -> bytes:
    assert process.stdin is not None and process.stdout is not None
    with contextlib.suppress(BrokenPipeError):
        process.stdin.write(line)
        process.stdin.flush()
    return process.stdout.readline()


def _remove(file: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(file)
