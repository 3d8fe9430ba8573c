"""The foreman's work: each attempt goes out as a Dask task, and pulses bring its news back."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import distributed
import msgspec

from prioq_gui.api.farm import machine_name
from prioq_gui.api.needs import Skills
from prioq_gui.home import Home
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.attempts import Ending
from prioq_gui.service.farm import messages
from prioq_gui.service.farm.bridge.attempt_copy import Errand
from prioq_gui.service.farm.messages import Answer, Assignment, Declaration, Parcel, Pulse, Round
from prioq_gui.service.farm.worker import agent

_ROLL_CALL_SECONDS = 0.5
_BUSY_PULSE_SECONDS = 1.0
_IDLE_PULSE_SECONDS = 5.0
_RETELL_SECONDS = 10.0  # the queue ignores a worker while it is starting or cannot save
_PULSES_A_SECOND = 50  # that go out without cause, over the whole farm
_PULSES_PER_LEASE = 4
_LEASE_SHARE = 0.7  # of the patience; in the rest, a worker's tasks have time to die


@dataclass(eq=False)
class _Link:
    """One connection of a worker to the scheduler."""

    address: str
    cause: asyncio.Event = field(default_factory=asyncio.Event)
    declaration: Declaration | None = None
    told: messages.Present | None = None
    told_at: float = 0.0
    is_dismissed: bool = False


class Crew:
    def __init__(self, home: Home, tell: Callable[[messages.FromForeman], None]) -> None:
        self._patience = 0.0
        self._home, self._tell = home, tell
        self._farm, self._name, self._rounds = "", secrets.token_hex(8), count()
        self._client: distributed.Client | None = None
        self._errands: dict[str, Errand] = {}  # by secret
        self._errands_of: dict[str, dict[str, Errand]] = {}  # by worker, and then secret
        self._awaited: dict[str, asyncio.Task[None]] = {}  # Dask's results, by secret
        self._saving: dict[str, asyncio.Lock] = {}  # by secret
        self._links: dict[str, _Link] = {}  # by address
        self._link_of: dict[str, _Link] = {}  # by worker
        self._answered: dict[str, float] = {}  # by worker
        self._tasks: set[asyncio.Task[None]] = set()

    # What the queue asks

    def set_patience(self, seconds: float) -> None:
        self._patience = seconds
        for link in self._links.values():  # each is waiting, and has a lease, by the old one
            link.cause.set()

    def send(self, send: messages.Send) -> None:
        errand = self._errands[send.secret] = Errand(self._home, send)
        self._errands_of.setdefault(send.worker, {})[send.secret] = errand
        self._saving[send.secret] = asyncio.Lock()
        link = self._link_of.get(send.worker)
        if send.assignment is None:
            self._rouse(errand)
        elif link is None or self._client is None:
            self._spawn(self._give_up(errand))
        else:
            send.assignment.round, errand.address = self._next_round(), link.address
            handing_over = self._hand_over(self._client, link, errand, send.assignment)
            self._awaited[send.secret] = self._spawn(handing_over)

    def steer(self, secret: str, **wishes: bool) -> None:
        if (errand := self._errands.get(secret)) is not None:
            for name, value in wishes.items():
                setattr(errand.wish, name, value)
            self._rouse(errand)

    def dismiss(self, worker: str) -> None:
        if (link := self._link_of.get(worker)) is not None:
            link.is_dismissed = True
            link.cause.set()

    # Following the workers

    async def serve(self, client: distributed.Client, farm: str) -> None:
        """Raises once the scheduler is out of reach."""
        self._client, self._farm = client, farm
        client.subscribe_topic(agent.topic_of(farm), self._hear_nudge)
        following: dict[str, asyncio.Task[None]] = {}
        try:
            while client.status == "running":
                members = await asyncio.wait_for(client.nthreads(), self._patience)
                for address in members.keys() - following.keys():
                    following[address] = self._spawn(self._follow(client, address))
                for address in following.keys() - members.keys():
                    following.pop(address).cancel()
                    self._give_up_fenced(self._links[address])
                await asyncio.sleep(_ROLL_CALL_SECONDS)
            raise ConnectionError
        finally:
            self._client = None
            for task in following.values():
                task.cancel()

    def give_up_on_the_silent(self) -> None:
        long_ago = time.monotonic() - self._patience
        for errand in self._errands.values():
            if max(self._answered.get(errand.worker, 0.0), errand.since) < long_ago:
                self._spawn(self._give_up(errand))

    def _give_up_fenced(self, link: _Link) -> None:
        """Its worker has dropped out, and need not be waited for where an overlap is harmless."""
        if link.declaration and self._link_of.get(link.declaration.identity, link) is link:
            for errand in self._errands_of.get(link.declaration.identity, {}).values():
                if errand.is_fenced:
                    self._spawn(self._give_up(errand))

    def _hear_nudge(self, event: tuple[float, str]) -> None:
        if (link := self._links.get(event[1])) is not None:
            link.cause.set()

    def _rouse(self, errand: Errand) -> None:
        if (link := self._link_of.get(errand.worker)) is not None:
            link.cause.set()

    async def _follow(self, client: distributed.Client, address: str) -> None:
        link = self._links[address] = _Link(address)
        try:
            while True:
                link.cause.clear()
                try:
                    await self._pulse(client, link)
                except (OSError, TimeoutError):
                    self._mark_absent(link)
                except Exception as error:  # whatever another computer's Python raised
                    self._announce(link, _unfit(address, error), 0.0)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(link.cause.wait(), self._interval(link))
        finally:
            self._mark_absent(link)
            del self._links[address]

    def _interval(self, link: _Link) -> float:
        longest = min(_LEASE_SHARE * self._patience / _PULSES_PER_LEASE, _IDLE_PULSE_SECONDS)
        if link.told is not None and not self._errands_at(link):
            return longest
        return min(max(_BUSY_PULSE_SECONDS, len(self._links) / _PULSES_A_SECOND), longest)

    def _errands_at(self, link: _Link) -> dict[str, Errand]:
        """Until a worker has said who it is, all may be its own, and none must look unwanted."""
        if link.declaration is None:
            return self._errands
        return self._errands_of.get(link.declaration.identity, {})

    async def _pulse(self, client: distributed.Client, link: _Link) -> None:
        errands = self._errands_at(link)
        pulse = Pulse(
            round=self._next_round(),
            time=time.time(),
            lease=_LEASE_SHARE * self._patience,
            wishes={secret: errand.wish for secret, errand in errands.items()},
            leave=link.is_dismissed and not errands,
        )
        call = client.run(
            agent.pulse, self._farm, msgspec.msgpack.encode(pulse), workers=[link.address]
        )
        replies = await asyncio.wait_for(call, self._patience / 2)
        answer = msgspec.msgpack.decode(replies[link.address], type=Answer)
        worker, rival = answer.declaration.identity, self._link_of.get(answer.declaration.identity)
        known = rival.declaration if rival and rival is not link else None
        if known and known.token != answer.declaration.token:
            return  # its forerunner, which the scheduler is about to drop
        self._answered[worker] = time.monotonic()
        self._announce(link, answer.declaration, answer.load)
        for parcel in answer.parcels:
            if (errand := self._errands_of.get(worker, {}).get(parcel.secret)) is not None:
                await self._receive(errand, parcel)

    def _announce(self, link: _Link, declaration: Declaration, load: float) -> None:
        if link.declaration and link.declaration.identity != declaration.identity:
            self._mark_absent(link)
        link.declaration, self._link_of[declaration.identity] = declaration, link
        for errand in self._errands_at(link).values():
            # A task pinned to an earlier connection of this worker will never come.
            errand.wish.is_late |= errand.address != link.address
        present, now = messages.Present(declaration, load), time.monotonic()
        is_news = present != link.told or now - link.told_at > _RETELL_SECONDS
        if is_news and not link.is_dismissed:
            link.told, link.told_at = present, now
            self._tell(present)

    def _mark_absent(self, link: _Link) -> None:
        link.told = None
        if link.declaration and self._link_of.get(link.declaration.identity) is link:
            del self._link_of[link.declaration.identity]
            self._tell(messages.Absent(link.declaration.identity))

    # One attempt

    async def _hand_over(
        self, client: distributed.Client, link: _Link, errand: Errand, assignment: Assignment
    ) -> None:
        try:
            future = client.submit(
                agent.attend,
                self._farm,
                msgspec.msgpack.encode(assignment),
                key=f"prioq-{errand.tag}-{self._name}",
                workers=[link.address],
            )
            await self._receive(errand, msgspec.msgpack.decode(await future, type=Parcel))
        except (Exception, asyncio.CancelledError):
            pass  # A pulse will show whether the attempt is still there.
        if errand.secret in self._errands:
            errand.wish.is_late = True
            self._rouse(errand)

    async def _receive(self, errand: Errand, parcel: Parcel) -> None:
        async with self._saving.get(errand.secret) or asyncio.Lock():
            if errand.secret not in self._errands:
                return
            news: list[task_messages.News] = []
            warnings: list[str] = []
            if parcel.news or parcel.log:
                try:
                    news, warnings = await asyncio.to_thread(errand.save, parcel)
                except OSError:  # a full disk; the next pulse brings the same again
                    return
            if news or parcel.percent != errand.percent:
                errand.percent = parcel.percent
                self._tell(messages.Heard(errand.secret, parcel.percent, warnings))
            if parcel.ending is not None:
                self._end(errand, parcel.ending)
            elif parcel.more or any(isinstance(each, task_messages.Placing) for each in news):
                self._rouse(errand)

    async def _give_up(self, errand: Errand) -> None:
        async with self._saving.get(errand.secret) or asyncio.Lock():
            if errand.secret in self._errands:
                self._end(errand, Ending(time.time(), interrupted=True))

    def _end(self, errand: Errand, ending: Ending) -> None:
        del self._errands[errand.secret], self._saving[errand.secret]
        del self._errands_of[errand.worker][errand.secret]
        self._tell(messages.Ended(errand.secret, ending))
        # Dask drops a task once nothing refers to its future.
        if (task := self._awaited.pop(errand.secret, None)) is not None:
            task.cancel()

    def _next_round(self) -> Round:
        return Round(foreman=self._name, number=next(self._rounds))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _unfit(address: str, error: Exception) -> Declaration:
    """A worker of an existing cluster that cannot run PrioQ."""
    host = address.partition("://")[2].rpartition(":")[0]
    is_missing = isinstance(error, ImportError)
    return Declaration(
        identity=host,
        token="",
        name=machine_name(host),
        version="",
        slots=0,
        skills=Skills(programs={}),
        problem="PrioQ is not installed there." if is_missing else f"PrioQ fails there: {error}",
    )
