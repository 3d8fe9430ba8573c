"""Writing a file that the user has asked for, off the window's thread."""

import asyncio
from pathlib import Path

from prioq_gui.common.errors import PrioQError
from prioq_gui.engine.durable import write_durably
from prioq_gui.models.formatting import tr


async def save_file(path: str, data: bytes) -> None:
    try:
        await asyncio.to_thread(write_durably, Path(path), data)
    except OSError as error:
        raise PrioQError(tr("{} cannot be written: {}.").format(path, error.strerror)) from None
