"""A job's review movie: the H.264 file that it has made, or else the preview of its frames."""

import contextlib
import os
from functools import partial
from typing import BinaryIO

from aiohttp import web

from prioq_gui.common.blocking_calls import threads
from prioq_gui.common.errors import PrioQError
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Passenger
from prioq_gui.service.off_thread import off_thread

_PIECE_BYTES = 512 * 1024


def made_movie(live: LiveJob) -> Passenger | None:
    for at in live.stops:
        movie = live.files.get((at.index, at.stop.output))
        if movie is not None and at.is_done and at.stop.method.endswith(" to h264"):
            return movie.passenger
    return None


async def send_movie(request: web.Request, movie: Passenger) -> web.StreamResponse:
    """Not by its path, as aiohttp would: whoever can write there could have any file sent."""
    file = await off_thread(movie.path, _open, movie)
    try:
        try:
            start, end, _ = request.http_range.indices(movie.size)
        except ValueError:
            start = end = 0
        if start >= end:
            raise web.HTTPRequestRangeNotSatisfiable(
                headers={"Content-Range": f"bytes */{movie.size}"}
            )
        response = web.StreamResponse(headers={"Accept-Ranges": "bytes"})
        response.content_type, response.content_length = "video/mp4", end - start
        if "Range" in request.headers:
            response.set_status(206)
            response.headers["Content-Range"] = f"bytes {start}-{end - 1}/{movie.size}"
        await response.prepare(request)
        for offset in range(start, end, _PIECE_BYTES) if request.method == "GET" else ():
            read = partial(_read, file, offset, min(_PIECE_BYTES, end - offset))
            try:
                await response.write(await off_thread(movie.path, read))
            except (PrioQError, OSError):  # the phone or the drive has gone
                response.force_close()
                break
        return response
    finally:
        threads.submit(file.close)


def _open(movie: Passenger) -> BinaryIO:
    with contextlib.suppress(OSError), contextlib.ExitStack() as on_failure:
        if os.path.isfile(movie.path):
            file = on_failure.enter_context(open(movie.path, "rb"))
            if movie.is_still(os.fstat(file.fileno())):
                on_failure.pop_all()
                return file
    raise PrioQError("The movie has been moved or changed since the job made it.")


def _read(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)
