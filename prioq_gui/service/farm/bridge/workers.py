"""Sends each attempt out as a Dask task, and follows the workers with heartbeats."""

import asyncio
import contextlib
import dataclasses
import logging
import secrets
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from itertools import count
from typing import Any

import distributed
import msgspec

from prioq_gui import __version__
from prioq_gui.api.farm import machine_name
from prioq_gui.api.machine_needs import Capabilities
from prioq_gui.home import Home
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.attempts import Ending
from prioq_gui.service.farm import hand, messages
from prioq_gui.service.farm.bridge.attempt_copy import AttemptCopy
from prioq_gui.service.farm.bridge.gate import Gate
from prioq_gui.service.farm.messages import (
    AttemptRequest,
    AttemptUpdate,
    Heartbeat,
    HeartbeatReply,
    Sequence,
    WorkerInfo,
)
from prioq_gui.service.farm.relay import BridgeRelay
from prioq_gui.service.farm.worker import agent
from prioq_gui.service.service_log import RepeatFilter

_MEMBER_CHECK_SECONDS = 0.5
_BUSY_HEARTBEAT_SECONDS = 1.0
_IDLE_HEARTBEAT_SECONDS = 5.0
_RETELL_SECONDS = 10.0  # the queue ignores a worker while it is starting or cannot save
_HEARTBEATS_A_SECOND = 50  # that go out without cause, over the whole farm
_HEARTBEATS_PER_LEASE = 4
_LEASE_SHARE = 0.7  # of lost_seconds; in the rest, a worker's tasks have time to die
_log = logging.getLogger(__name__)
_repeating = _log.getChild("repeating")
_repeating.addFilter(RepeatFilter())


@dataclass(eq=False)
class _Link:
    """One connection of a worker to the scheduler."""

    address: str
    heartbeat_due: asyncio.Event
    relay: BridgeRelay
    identity: str  # that the gate has checked, if any
    info: WorkerInfo | None = None
    told: messages.WorkerPresent | None = None
    told_at: float = 0.0
    is_dismissed: bool = False


class Workers:
    def __init__(self, home: Home, tell: Callable[[messages.FromBridge], None]) -> None:
        self._lost_seconds = 0.0
        self._home, self._tell, self._loop = home, tell, asyncio.get_running_loop()
        self._farm, self._name, self._numbers = "", secrets.token_hex(8), count()
        self._client: distributed.Client | None = None
        self._gate: Gate | None = None
        self._copies: dict[str, AttemptCopy] = {}  # by secret
        self._copies_of: dict[str, dict[str, AttemptCopy]] = {}  # by worker, and then secret
        self._awaited: dict[str, asyncio.Task[None]] = {}  # Dask's results, by secret
        self._saving: dict[str, asyncio.Lock] = {}  # by secret
        self._links: dict[str, _Link] = {}  # by address
        self._link_of: dict[str, _Link] = {}  # by worker
        self._answered: dict[str, float] = {}  # by worker
        self._tasks: set[asyncio.Task[None]] = set()

    # What the queue asks

    def set_lost_seconds(self, seconds: float) -> None:
        self._lost_seconds = seconds
        for link in self._links.values():  # each is waiting, and has a lease, by the old one
            link.heartbeat_due.set()

    def send(self, send: messages.StartAttempt) -> None:
        copy = self._copies[send.secret] = AttemptCopy(self._home, send)
        self._copies_of.setdefault(send.worker, {})[send.secret] = copy
        self._saving[send.secret] = asyncio.Lock()
        link = self._link_of.get(send.worker)
        if send.request is None:
            self._send_heartbeat_soon(copy)
        elif link is None or self._client is None:
            self._spawn(self._give_up(copy))
        else:
            send.request.sequence, copy.address = self._next_sequence(), link.address
            handing_over = self._hand_over(self._client, link, copy, send.request)
            self._awaited[send.secret] = self._spawn(handing_over)

    def steer(self, secret: str, **controls: bool) -> None:
        if (copy := self._copies.get(secret)) is not None:
            for name, value in controls.items():
                setattr(copy.control, name, value)
            self._send_heartbeat_soon(copy)

    def dismiss(self, worker: str) -> None:
        if (link := self._link_of.get(worker)) is not None:
            link.is_dismissed = True
            link.heartbeat_due.set()
        for copy in self._copies_of.get(worker, {}).values():
            if copy.is_fenced:  # so nothing more of it is taken
                self._spawn(self._give_up(copy))

    # What the file server asks, from its threads

    def attempt_of(self, worker: str, secret: str) -> AttemptCopy | None:
        return self._copies_of.get(worker, {}).get(secret)

    def announce(self, copy: AttemptCopy, warnings: list[str]) -> None:
        progress = messages.AttemptProgress(copy.secret, copy.percent, warnings, copy.transfer)
        self._loop.call_soon_threadsafe(self._tell, progress)

    # Following the workers

    async def serve(self, client: distributed.Client, farm: str, gate: Gate | None) -> None:
        """Follow each worker that the scheduler has. Raises once the scheduler is out of reach."""
        self._client, self._farm, self._gate = client, farm, gate
        client.subscribe_topic(agent.topic_of(farm), self._hear_nudge)
        following: dict[str, asyncio.Task[None]] = {}
        try:
            while client.status == "running":
                members = await asyncio.wait_for(client.nthreads(), self._lost_seconds)
                for address in members.keys() - following.keys():
                    following[address] = self._spawn(self._follow(client, address))
                for address in following.keys() - members.keys():
                    following.pop(address).cancel()
                    self._give_up_fenced(self._links[address])
                await asyncio.sleep(_MEMBER_CHECK_SECONDS)
            raise ConnectionError
        finally:
            self._client = None
            for task in following.values():
                task.cancel()

    def give_up_on_the_silent(self) -> None:
        long_ago = time.monotonic() - self._lost_seconds
        for copy in self._copies.values():
            if max(self._answered.get(copy.worker, 0.0), copy.since) < long_ago:
                self._spawn(self._give_up(copy))

    def _give_up_fenced(self, link: _Link) -> None:
        """End a lost worker's attempts at once, if they can place no file without a receipt."""
        if link.info and self._link_of.get(link.info.identity, link) is link:
            for copy in self._copies_of.get(link.info.identity, {}).values():
                if copy.is_fenced:
                    self._spawn(self._give_up(copy))

    def _hear_nudge(self, event: tuple[float, str]) -> None:
        if (link := self._links.get(event[1])) is not None:
            link.heartbeat_due.set()

    def _send_heartbeat_soon(self, copy: AttemptCopy) -> None:
        if (link := self._link_of.get(copy.worker)) is not None:
            link.heartbeat_due.set()

    async def _follow(self, client: distributed.Client, address: str) -> None:
        due = asyncio.Event()
        relay = BridgeRelay(self._home, due.set, is_trusted=self._gate is None)
        identity = self._gate.identity_at(address) if self._gate else ""
        link = self._links[address] = _Link(address, due, relay, identity)
        try:
            while True:
                link.heartbeat_due.clear()
                try:
                    await self._heartbeat(client, link)
                except (OSError, TimeoutError) as error:
                    if link.told is not None:
                        name = link.told.info.name
                        _log.warning(
                            "Worker %s missed a heartbeat (%s)", name, type(error).__name__
                        )
                    self._mark_absent(link)
                except Exception as error:  # whatever another computer's Python raised
                    link.relay.close_all()
                    if (info := self._vouched(link, _unfit(address, error))) is not None:
                        self._announce(link, info, 0.0)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(link.heartbeat_due.wait(), self._interval(link))
        finally:
            self._mark_absent(link)
            del self._links[address]

    def _interval(self, link: _Link) -> float:
        longest = min(
            _LEASE_SHARE * self._lost_seconds / _HEARTBEATS_PER_LEASE, _IDLE_HEARTBEAT_SECONDS
        )
        if link.told is not None and not self._copies_at(link):
            return longest
        return min(max(_BUSY_HEARTBEAT_SECONDS, len(self._links) / _HEARTBEATS_A_SECOND), longest)

    def _copies_at(self, link: _Link) -> dict[str, AttemptCopy]:
        """This worker's attempts. Until it says who it is, that is all, lest it drop its own."""
        if self._gate is not None:
            return self._copies_of.get(link.identity, {}) if link.identity else {}
        if link.info is None:
            return self._copies
        return self._copies_of.get(link.info.identity, {})

    async def _heartbeat(self, client: distributed.Client, link: _Link) -> None:
        copies = self._copies_at(link)
        heartbeat = Heartbeat(
            sequence=self._next_sequence(),
            time=time.time(),
            lease=_LEASE_SHARE * self._lost_seconds,
            controls={secret: copy.control for secret, copy in copies.items()},
            leave=link.is_dismissed and not copies,
            relayed=link.relay.outgoing(),
        )
        call = client.run(
            hand.pulse, self._farm, msgspec.msgpack.encode(heartbeat), workers=[link.address]
        )
        replies = await asyncio.wait_for(call, self._lost_seconds / 2)
        answer = msgspec.msgpack.decode(replies[link.address], type=HeartbeatReply)
        if (info := self._vouched(link, answer.info)) is None:
            return
        answer.info = info
        worker, rival = answer.info.identity, self._link_of.get(answer.info.identity)
        known = rival.info if rival and rival is not link else None
        if known and (known.token != info.token or self._is_old(link)):
            return  # its predecessor, which the scheduler is about to drop
        if not self._is_old(link):
            self._answered[worker] = time.monotonic()
        self._announce(link, answer.info, answer.load)
        await link.relay.incoming(answer.relayed, bool(self._copies_at(link)))
        for update in answer.updates:
            if (copy := self._copies_at(link).get(update.secret)) is not None:
                await self._receive(copy, update)

    def _is_old(self, link: _Link) -> bool:
        return self._gate is not None and not link.identity

    def _vouched(self, link: _Link, info: WorkerInfo) -> WorkerInfo | None:
        """What a worker says of itself, as far as it is believed."""
        info.name = machine_name(info.name) or "worker"
        if self._gate is None:
            return info
        if link.identity:
            return msgspec.structs.replace(info, identity=link.identity)
        is_older = info.version not in ("", __version__)  # so the queue gives it no work
        return info if is_older and self._gate.may_claim(info.identity) else None

    def _announce(self, link: _Link, info: WorkerInfo, load: float) -> None:
        if link.info and link.info.identity != info.identity:
            self._mark_absent(link)
        link.info, self._link_of[info.identity] = info, link
        for copy in self._copies_at(link).values():
            # A task pinned to an earlier connection of this worker will never come.
            copy.control.is_late |= copy.address != link.address
        present, now = messages.WorkerPresent(info, load), time.monotonic()
        is_news = present != link.told or now - link.told_at > _RETELL_SECONDS
        if is_news and not link.is_dismissed:
            link.told, link.told_at = present, now
            self._tell(present)

    def _mark_absent(self, link: _Link) -> None:
        link.told = None
        link.relay.close_all()
        if link.info and self._link_of.get(link.info.identity) is link:
            del self._link_of[link.info.identity]
            self._tell(messages.WorkerAbsent(link.info.identity))

    # One attempt

    async def _hand_over(
        self, client: distributed.Client, link: _Link, copy: AttemptCopy, request: AttemptRequest
    ) -> None:
        try:
            future = client.submit(
                hand.attend,
                self._farm,
                msgspec.msgpack.encode(request),
                key=f"prioq-{copy.tag}-{secrets.token_hex(8)}",
                workers=[link.address],
            )
            await self._receive(copy, msgspec.msgpack.decode(await future, type=AttemptUpdate))
        except asyncio.CancelledError:
            pass
        except Exception as error:  # A heartbeat will show whether the attempt is still there.
            _log.warning("Dask lost track of attempt %s (%s)", copy.tag, type(error).__name__)
        if copy.secret in self._copies:
            copy.control.is_late = True
            self._send_heartbeat_soon(copy)

    async def _receive(self, copy: AttemptCopy, update: AttemptUpdate) -> None:
        async with self._saving.get(copy.secret) or asyncio.Lock():
            if copy.secret not in self._copies:
                return
            news: list[task_messages.News] = []
            warnings: list[str] = []
            if update.news or update.log:
                try:
                    news, warnings = await asyncio.to_thread(copy.save, update, self._gate is None)
                except OSError as error:  # a full disk; the next heartbeat brings the same again
                    _repeating.warning("A worker's news cannot be saved: %s", error.strerror)
                    return
            if news or (update.percent, update.transfer) != (copy.percent, copy.transfer):
                copy.percent, copy.transfer = update.percent, update.transfer
                self.announce(copy, warnings)
            if update.ending is not None:
                self._end(copy, dataclasses.replace(update.ending, absence=None))
            elif update.more or any(isinstance(each, task_messages.Placing) for each in news):
                self._send_heartbeat_soon(copy)

    async def _give_up(self, copy: AttemptCopy) -> None:
        async with self._saving.get(copy.secret) or asyncio.Lock():
            if copy.secret in self._copies:
                self._end(copy, Ending(time.time(), interrupted=True))

    def _end(self, copy: AttemptCopy, ending: Ending) -> None:
        copy.is_over = True
        del self._copies[copy.secret], self._saving[copy.secret]
        del self._copies_of[copy.worker][copy.secret]
        self._tell(messages.AttemptEnded(copy.secret, ending))
        # Dask drops a task once nothing refers to its future.
        if (task := self._awaited.pop(copy.secret, None)) is not None:
            task.cancel()

    def _next_sequence(self) -> Sequence:
        return Sequence(bridge=self._name, number=next(self._numbers))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _unfit(address: str, error: Exception) -> WorkerInfo:
    """Describe a worker of an existing cluster that cannot run PrioQ."""
    host = address.partition("://")[2].rpartition(":")[0]
    is_missing = isinstance(error, ImportError)
    return WorkerInfo(
        identity=host,
        token="",
        name=machine_name(host),
        version="",
        slots=0,
        capabilities=Capabilities(programs={}),
        problem="PrioQ is not installed there." if is_missing else f"PrioQ fails there: {error}",
    )
