"""The farm's machines: what is stored of each, and what each has said of itself."""

import logging
import secrets
import time
from collections.abc import Callable, Iterator
from itertools import chain, count

from msgspec.structs import replace

from prioq_gui import __version__
from prioq_gui.api.farm import MachineState, MachineView, one_line
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.hours import parse_hours
from prioq_gui.jobs.describe import view_machine
from prioq_gui.jobs.machines import Machine
from prioq_gui.service.farm.messages import WorkerInfo, WorkerPresent
from prioq_gui.service.queue import Queue
from prioq_gui.store.farms import StoredMachine
from prioq_gui.versions import dask_version

_log = logging.getLogger(__name__)


class Roster:
    def __init__(
        self,
        queue: Queue,
        members: tuple[StoredMachine, ...],
        save: Callable[[tuple[StoredMachine, ...]], None],
    ) -> None:
        self._queue, self._save = queue, save
        self._scheduler = queue.state_machine.scheduler
        self._members = {member.identity: member for member in members}
        self._present: dict[str, WorkerPresent] = {}  # by identity

    def identity_of(self, name: str) -> str:
        return next((each.identity for each in self._members.values() if each.name == name), "")

    def find(self, name: str) -> StoredMachine:
        for member in self._members.values():
            if member.name.casefold() == name.strip().casefold():
                return member
        raise BadInputError(f'There is no machine "{name}". See: prioq farm status')

    def lent_by(self, guest: str) -> list[str]:
        guest, members = " ".join(guest.split()).casefold(), self._members.values()
        return [each.name for each in members if guest and each.guest.casefold() == guest]

    def invite(self, name: str, secret_hash: str, guest: str) -> None:
        """From now on, only this invitation lets the machine in. A guest's gets a free name."""
        named = {member.name.casefold(): member for member in self._members.values()}
        for candidate in _numbered(name):
            member = named.get(candidate.casefold())
            if member is None or not guest or member.guest.casefold() == guest.casefold():
                break
        if member is None:
            if guest and len(self.lent_by(guest)) >= limits.MACHINES_PER_GUEST:
                most = limits.MACHINES_PER_GUEST
                raise BadInputError(f"One guest can lend at most {most} computers.")
            self._make_room()
            member = StoredMachine(secrets.token_hex(8), candidate)
        self._store(member.identity, replace(member, secret_hash=secret_hash, guest=guest))
        _log.info("Worker %s is invited", member.name)

    def views(self) -> list[MachineView]:
        members = sorted(self._members.values(), key=lambda member: member.name.casefold())
        return [*map(self._view, members)]

    def arrive(self, present: WorkerPresent) -> None:
        info = present.info
        identity, before = info.identity, self._present.get(info.identity)
        if identity not in self._members:
            self._store(identity, self._newcomer(info))
        self._present[identity] = present
        member = self._members[identity]
        if before is None or _problem(before.info) != _problem(info):
            about = _problem(info) or f"It has {info.slots} slots."
            _log.info("Worker %s joined. %s", member.name, about)
        if before is None and self._scheduler.machine(member.name).last_problem:
            self._queue.state_machine.clear_machine_faults(member.name)
        self._apply(member)

    def leave(self, *identities: str) -> None:
        """Mark these workers as away, or all of them if none is named."""
        for identity in identities or list(self._present):
            if self._present.pop(identity, None) is not None:
                _log.info("Worker %s is gone", self._members[identity].name)
                self._apply(self._members[identity])

    def change(self, name: str, drained: bool | None, hours: str | None) -> None:
        member = self.find(name)
        if hours is not None:
            member = replace(member, hours=str(parse_hours(hours)))
        if drained is not None:
            member = replace(member, drained=drained)
        self._store(member.identity, member)
        if drained is not None:
            _log.info("Worker %s is %s", member.name, "drained" if drained else "resumed")
        if drained is False:
            self._queue.state_machine.clear_machine_faults(member.name)
        self._apply(member)

    def remove(self, member: StoredMachine) -> None:
        self._store(member.identity, None)
        _log.info("Worker %s is removed", member.name)
        self._present.pop(member.identity, None)
        self._queue.state_machine.clear_machine_faults(member.name)
        self._apply(replace(member, hours=""))

    def _make_room(self) -> None:
        if len(self._members) >= limits.MACHINES:
            common = (each for each in self._members.values() if not each.secret_hash)
            away = [each for each in common if each.identity not in self._present]
            if not away:
                raise BadInputError(f"A farm has at most {limits.MACHINES:,} machines.")
            self.remove(away[0])

    def _newcomer(self, info: WorkerInfo) -> StoredMachine:
        self._make_room()
        taken = {member.name.casefold() for member in self._members.values()}
        names = _numbered(info.name)
        return StoredMachine(info.identity, next(n for n in names if n.casefold() not in taken))

    def _store(self, identity: str, member: StoredMachine | None) -> None:
        members = {key: each for key, each in (self._members | {identity: member}).items() if each}
        self._save(tuple(members.values()))
        self._members = members

    def _apply(self, member: StoredMachine) -> None:
        machine, present = self._scheduler.machine(member.name), self._present.get(member.identity)
        slots = 0
        if present is not None:
            machine.capabilities = present.info.capabilities
            if not (member.drained or present.info.rest or _problem(present.info)):
                slots = min(present.info.slots, limits.SLOTS)
        machine.set_up(slots, parse_hours(member.hours))
        machine.keep_hours(time.time())
        self._queue.wake()

    def _view(self, member: StoredMachine) -> MachineView:
        machine, present = self._scheduler.machine(member.name), self._present.get(member.identity)
        view = view_machine(machine)
        view.state, view.hours = _state(member, machine, present) or view.state, member.hours
        if present is not None:
            view.load, view.note = present.load, _problem(present.info) or view.note
            view.rest = one_line(present.info.rest)
        return view


def _numbered(name: str) -> Iterator[str]:
    return chain([name], (f"{name}-{number}" for number in count(2)))


def _problem(info: WorkerInfo) -> str:
    if info.problem:
        return info.problem
    if info.version != __version__:
        return f"It has PrioQ {info.version}, and the queue {__version__}. Install the same."
    if info.dask not in ("", dask_version()):  # whose messages change between versions
        return f"It has Dask {info.dask}, and the queue {dask_version()}. Install the same."
    return ""


def _state(
    member: StoredMachine, machine: Machine, present: WorkerPresent | None
) -> MachineState | None:
    if present is None:
        return "away"
    if member.drained or not (present.info.slots or present.info.problem):
        return "draining" if machine.pace.busy else "drained"
    if _problem(present.info) or machine.benched_until > time.time():
        return "benched"
    return "resting" if present.info.rest and not machine.tasks else None
