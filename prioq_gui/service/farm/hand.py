"""The two functions that the bridge has Dask call on a worker. Never move or rename them.

Dask sends a function by its name. A worker of another release has these names too, so it can
answer with its version, and the queue can say that the two differ.
"""

from typing import Any

from prioq_gui.service.farm.worker import agent


async def pulse(farm: str, message: bytes, dask_worker: Any) -> bytes:
    return await agent.answer_heartbeat(farm, message, dask_worker)


async def attend(farm: str, message: bytes) -> bytes:
    return await agent.run_attempt(farm, message)
