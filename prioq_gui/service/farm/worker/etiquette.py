"""When a lent computer is its owner's: while they use it, and while they have taken it back."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from prioq_gui.service.desktop.idle import CannotTellError, IdleClock
from prioq_gui.service.farm.worker.agent import Agent

_POLL_SECONDS = 0.5
_SECONDS_TO_ANSWER = 5.0
_IN_USE = "Its owner is using it."


class Etiquette:
    def __init__(self, agent: Agent, idle_minutes: float, back_until: float) -> None:
        self._agent, self._idle_seconds = agent, idle_minutes * 60
        self._back_until = back_until
        self._clock = IdleClock()
        self._reading: asyncio.Future[float] | None = None
        self._use = ""  # why it rests, apart from being taken back

    @property
    def is_in_use(self) -> bool:
        return self._use == _IN_USE

    def take_back(self, until: float) -> None:
        """Stop all work now, and rest until that time. An earlier one lends it again."""
        self._back_until = until
        self._apply()

    async def look(self) -> None:
        self._use = await self._why_in_use() if self._idle_seconds else ""
        self._apply()

    async def keep(self, after_each_look: Callable[[], None]) -> None:
        while True:
            after_each_look()
            await asyncio.sleep(_POLL_SECONDS)
            await self.look()

    def _apply(self) -> None:
        if time.time() < self._back_until:
            until = time.strftime("%a %d %b %H:%M", time.localtime(self._back_until))
            self._agent.rest(f"Its owner has taken it back until {until}.", at_once=True)
        else:
            self._agent.rest(self._use)

    async def _why_in_use(self) -> str:
        if self._reading is None or self._reading.done():  # a frozen desktop gets one thread only
            self._reading = asyncio.ensure_future(asyncio.to_thread(self._clock.seconds))
        why = "its desktop does not answer"
        try:
            with contextlib.suppress(TimeoutError):
                idle = await asyncio.wait_for(asyncio.shield(self._reading), _SECONDS_TO_ANSWER)
                return _IN_USE if idle < self._idle_seconds else ""
        except (CannotTellError, OSError) as error:
            why = str(error)
        return f"It cannot tell whether anyone is using it, since {why}."
