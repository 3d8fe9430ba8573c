"""The switch, the invitations and the shared folders."""

import asyncio
import contextlib
import logging
import os
import secrets
import socket
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from datetime import datetime
from typing import Any

from msgspec.structs import asdict, replace

from prioq_gui.api.sharing import DEFAULT_PORT, Guest, GuestView, SharedFolder, SharingView
from prioq_gui.api.studio_requests import ChangeGuest
from prioq_gui.client.invitations import TOKEN_BYTES, Invitation
from prioq_gui.common import limits
from prioq_gui.common.addresses import format_address, parse_address
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.paths import is_absolute
from prioq_gui.common.uploads import guests_folder
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.service.intake.validate import checked_priority
from prioq_gui.service.off_thread import off_thread
from prioq_gui.service.problem import Problem
from prioq_gui.service.queue import Queue
from prioq_gui.service.sharing import listening
from prioq_gui.service.sharing.listening import hash_of
from prioq_gui.service.sharing.roles import Caller
from prioq_gui.store.documents import load_document, save_document
from prioq_gui.store.shares import Invited, Shares

Serve = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]

_log = logging.getLogger(__name__)


class SharingHost:
    def __init__(self, queue: Queue) -> None:
        self.problem = Problem("cannot-share", queue.wake)
        self._on_change: Callable[[], None] = lambda: None
        self._serve: Serve | None = None
        self._connections: Counter[str] = Counter()  # by the hash of their token
        self._queue = queue
        self._file = queue.home.config / "sharing.json"
        self._shares = load_document(self._file, Shares, queue.home.data / "damaged")
        self.grants = self._grants()
        self._listener: asyncio.Server | None = None
        self._switching = asyncio.Lock()

    def attach(self, serve: Serve, on_change: Callable[[], None]) -> None:
        """Say what serves a guest's connection, and what to call when guests' rights change."""
        self._serve, self._on_change = serve, on_change

    @contextlib.contextmanager
    def connected(self, token_hash: str, name: str, address: str) -> Iterator[None]:
        """Count one connection of a guest for as long as it lasts."""
        if not self._connections[token_hash]:
            _log.info("Guest %s connected from %s", name, address)
        self._connections[token_hash] += 1
        try:
            yield
        finally:
            self._connections -= Counter([token_hash])
            if not self._connections[token_hash]:
                _log.info("Guest %s left", name)

    @property
    def is_on(self) -> bool:
        return self._shares.on

    def caller(self, token_hash: str) -> Caller | None:
        """The guest who has this token. None if there is no such invitation, or no longer."""
        for invited in self._shares.invited if self.is_on else ():
            if secrets.compare_digest(invited.token_hash, token_hash):
                return Caller(invited.guest, self.access(invited.guest.name))
        return None

    def access(self, name: str) -> GuestAccess:
        """What this guest's jobs may reach now, even if the invitation has been revoked."""
        granted = any(each.guest.commands and _is(each, name) for each in self._shares.invited)
        uploads, may_send = (
            guests_folder(self._queue.home.data, name),
            self._queue.settings.guest_gb,
        )
        return GuestAccess(name, self._shares.folders, granted, uploads, bool(may_send))

    def _grants(self) -> tuple[frozenset[str], frozenset[str]]:
        """The shared folders, and the guests who may run commands."""
        trusted = (each.guest.name for each in self._shares.invited if each.guest.commands)
        return frozenset(each.path for each in self._shares.folders), frozenset(trusted)

    def view(self) -> SharingView:
        guests = [
            GuestView(
                **asdict(each.guest),
                invited=each.time,
                connected=self._connections[each.token_hash] > 0,
            )
            for each in self._shares.invited
        ]
        return SharingView(
            on=self.is_on,
            address=self.address,
            listen=self._shares.listen,
            folders=list(self._shares.folders),
            guests=guests,
        )

    # The switch

    @property
    def has_stopped_listening(self) -> bool:
        return self._listener is not None and listening.has_closed(self._listener)

    async def resume(self) -> None:
        """Listen if sharing is on. It is tried again later if the network was not there yet."""
        if self.has_stopped_listening:
            self._listener = None
        if self.is_on and self._listener is None:
            try:
                await self.turn_on("")
            except PrioQError as error:
                self.problem.report(str(error))

    async def turn_on(self, listen: str) -> None:
        """Listen for guests at this address, or with none at the one used last."""
        async with self._switching:
            old = self._shares
            host, port = parse_address(listen) if listen else (old.listen, None)
            host = "" if host in listening.EVERYWHERE else host
            if self._listener is not None and host == old.listen and port in (None, 0, old.port):
                return
            shares = old if old.key else await asyncio.to_thread(_with_identity, old)
            self.close()
            try:
                port = await self._listen(shares, host, port or old.port or port)
                keys = {"key": shares.key, "certificate": shares.certificate}
                self._save(on=True, listen=host, port=port, **keys)
            except PrioQError:
                self.close()
                raise

    async def _listen(self, shares: Shares, host: str, port: int | None) -> int:
        assert self._serve is not None
        try:
            context = listening.server_context(
                shares.key, shares.certificate, self._queue.home.data
            )
            listening_socket = await listening.bind_or_any(host, port, DEFAULT_PORT)
        except OSError as error:
            reason = listening.explain(error, host, port)
            raise PrioQError(f"The queue cannot be shared: {reason}") from None
        self._listener = await asyncio.start_server(
            self._serve,
            sock=listening_socket,
            ssl=context,
            ssl_handshake_timeout=limits.GREETING_SECONDS,
            limit=limits.GUEST_MESSAGE_BYTES,
        )
        return int(listening_socket.getsockname()[1])

    def turn_off(self) -> None:
        self._save(on=False)
        self.close()

    def close(self) -> None:
        if self._listener is not None:
            self._listener.close()
        self._listener = None

    # Guests and folders

    async def invite(self, guest: Guest, listen: str) -> str:
        name = " ".join(guest.name.split())
        if not 0 < len(name) <= limits.GUEST_NAME_CHARACTERS or not name.isprintable():
            most = limits.GUEST_NAME_CHARACTERS
            raise BadInputError(f"A guest needs a name of 1 to {most} characters.")
        guest = _checked(replace(guest, name=name))
        await self.turn_on(listen)
        others = [each for each in self._shares.invited if not _is(each, name)]
        if len(others) >= limits.GUESTS:
            raise BadInputError(f"There can be at most {limits.GUESTS:,} guests. Revoke some.")
        token = secrets.token_hex(TOKEN_BYTES)
        self._save(invited=(*others, Invited(guest, hash_of(token), datetime.now().astimezone())))
        _log.info("%s is invited as %s", name, guest.rights)
        fingerprint = listening.fingerprint(self._shares.certificate)
        return Invitation(self._host, self._shares.port, fingerprint, token).text

    def change(self, request: ChangeGuest) -> None:
        """Other rights under the same invitation. They count from the guest's next request."""
        old, changes = self._find(request.name), asdict(request) | {"name": None}
        if request.role == "viewer" and request.commands is None:
            changes["commands"] = False
        given = {field: value for field, value in changes.items() if value is not None}
        new = replace(old, guest=_checked(replace(old.guest, **given)))
        self._save(invited=tuple(new if each is old else each for each in self._shares.invited))
        _log.info("%s is now %s", new.guest.name, new.guest.rights)

    def _find(self, name: str) -> Invited:
        for invited in self._shares.invited:
            if _is(invited, name):
                return invited
        raise BadInputError(f'There is no guest "{name}". See: prioq share list')

    def revoke(self, name: str) -> None:
        leaver = self._find(name)
        self._save(invited=tuple(each for each in self._shares.invited if each is not leaver))
        _log.info("The invitation of %s is revoked", name)

    async def share_folder(self, folder: SharedFolder) -> None:
        """Share a folder. One that is shared already takes the new aliases."""
        if not (
            os.path.isabs(folder.path) and await off_thread(folder.path, os.path.isdir, folder.path)
        ):
            raise BadInputError(f"There is no folder {folder.path}.")
        aliases = tuple(dict.fromkeys(filter(None, (name.strip(' "') for name in folder.aliases))))
        for name in aliases:
            if not is_absolute(name):
                raise BadInputError(f'"{name}" is not a full path, such as P:\\show or /mnt/show.')
        path = os.path.normpath(folder.path)
        others = [each for each in self._shares.folders if each.path != path]
        if len(others) >= limits.SHARED_FOLDERS:
            raise BadInputError(f"At most {limits.SHARED_FOLDERS} folders can be shared.")
        self._save(folders=(*others, SharedFolder(path, aliases)))

    def unshare_folder(self, path: str) -> None:
        others = tuple(each for each in self._shares.folders if each.path != os.path.normpath(path))
        if others == self._shares.folders:
            raise BadInputError(f"{path} is not shared. See: prioq share list")
        self._save(folders=others)

    @property
    def _host(self) -> str:
        return self._shares.listen or socket.gethostname()

    @property
    def address(self) -> str:
        return format_address(self._host, self._shares.port) if self._shares.port else ""

    def _save(self, **changes: Any) -> None:
        shares = replace(self._shares, **changes)
        save_document(self._file, shares)
        self._shares = shares
        self.grants = self._grants()
        if "on" in changes:
            self.problem.clear()
        self._on_change()
        self._queue.wake()


def _checked(guest: Guest) -> Guest:
    if guest.commands and guest.role == "viewer":
        raise BadInputError("A viewer only looks, so cannot be allowed to run commands.")
    return replace(guest, ceiling=checked_priority(guest.ceiling))


def _is(invited: Invited, name: str) -> bool:
    return invited.guest.name.casefold() == name.strip().casefold()


def _with_identity(shares: Shares) -> Shares:
    from prioq_gui.service.sharing.certificates import make_identity

    return replace(shares, **make_identity("PrioQ")._asdict())
