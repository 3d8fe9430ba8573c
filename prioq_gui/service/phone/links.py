"""The phone page's links. It is served while there is one, and its web library is loaded then."""

import asyncio
import importlib
import logging
import secrets
import time
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec.structs import replace

from prioq_gui.api.phone import LinkView, PhoneView, StartPhone
from prioq_gui.common import limits
from prioq_gui.common.addresses import parse_address
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.service import fatal
from prioq_gui.service.intake.validate import checked_priority
from prioq_gui.service.problem import Problem
from prioq_gui.service.sharing import listening
from prioq_gui.service.sharing.listening import hash_of
from prioq_gui.service.sharing.roles import user_name
from prioq_gui.store.documents import load_document, save_document
from prioq_gui.store.phone import Link, LinkHolder, PhoneFile

if TYPE_CHECKING:
    from prioq_gui.service.app import App
    from prioq_gui.service.phone.server import WebServer

LINKS = 100

_SECRET_BYTES = 16
_SECONDS_BETWEEN_TRIES = 10.0

_log = logging.getLogger(__name__)


class Phone:
    def __init__(self, app: "App") -> None:
        self._app, home = app, app.queue.home
        self.problem = Problem("phone", app.queue.wake)
        self._file = home.config / "phone.json"
        self._stored = load_document(self._file, PhoneFile, home.data / "damaged")
        self._server: WebServer | None = None
        self._switching = asyncio.Lock()
        self._resuming: asyncio.Task[None] | None = None
        self._next_try = 0.0

    @property
    def is_on(self) -> bool:
        return bool(self._stored.links)

    def link_with(self, secret: str) -> Link | None:
        wanted = hash_of(secret)
        links = self._stored.links
        return next((e for e in links if secrets.compare_digest(e.secret_hash, wanted)), None)

    def view(self) -> PhoneView:
        stored, notice = self._stored, self.problem.notice
        links = [
            LinkView(
                id=each.id,
                name=each.holder.name,
                role=each.holder.role,
                ceiling=each.holder.ceiling,
                made=each.made,
            )
            for each in stored.links
        ]
        return PhoneView(
            on=self.is_on,
            address=self._server.address if self._server else "",
            listen=stored.listen,
            certificate=stored.certificate,
            key=stored.key,
            links=links,
            problem=notice.text if notice else "",
        )

    def keep_serving(self) -> asyncio.Task[None] | None:
        """Serve the page if it is on. Its network or certificate may not have been there yet."""
        is_trying = self._resuming is not None and not self._resuming.done()
        is_serving = self._server is not None and self._server.is_listening
        if self.is_on and not (is_serving or is_trying) and time.monotonic() >= self._next_try:
            self._resuming = fatal.vital(self._resume())
        return self._resuming

    async def _resume(self) -> None:
        async with self._switching:
            try:
                if self.is_on:
                    await self._serve(self._stored, self._stored.port)
            except PrioQError as error:
                self.problem.report(f"The phone page is not served. {error}")
                self._next_try = time.monotonic() + _SECONDS_BETWEEN_TRIES

    async def start(self, request: StartPhone) -> str:
        holder = _holder(request)
        async with self._switching:
            old = self._stored
            if len(old.links) >= LINKS:
                raise BadInputError(f"There can be at most {LINKS} links. Revoke some.")
            host, port = parse_address(request.listen) if request.listen else (old.listen, None)
            new = replace(old, listen="" if host in listening.EVERYWHERE else host)
            if request.certificate is not None:
                key = request.key if request.certificate else ""
                new = replace(new, certificate=request.certificate, key=key)
            secret, number = secrets.token_hex(_SECRET_BYTES), old.last_id + 1
            made = datetime.now().astimezone()
            link = Link(id=number, holder=holder, secret_hash=hash_of(secret), made=made)
            before = self._server
            try:
                server = await self._serve(new, port or (old.port if self.is_on else port))
                self._save(replace(new, port=server.port, last_id=number, links=(*old.links, link)))
            except PrioQError:
                if self._server is not before:
                    self._restore()
                raise
        _log.info("Phone link %d is made for %s, as %s", number, holder.name, holder.rights)
        return f"{server.address}/{secret}/"

    async def revoke(self, named: str) -> None:
        async with self._switching:
            wanted = " ".join(named.split())
            ended = [each for each in self._stored.links if str(each.id) == wanted]
            ended = ended or self._links_of(wanted)
            if not ended:
                raise BadInputError(
                    "There is no such link. Give an id or name from: prioq phone list"
                )
            self._end(ended)

    async def revoke_all_of(self, name: str) -> None:
        async with self._switching:
            self._end(self._links_of(name.strip()))

    async def stop(self) -> None:
        async with self._switching:
            self._end(list(self._stored.links))

    def _links_of(self, name: str) -> list[Link]:
        wanted = name.casefold()
        return [each for each in self._stored.links if each.holder.name.casefold() == wanted]

    def _end(self, ended: list[Link]) -> None:
        if ended:
            kept = tuple(each for each in self._stored.links if each not in ended)
            self._save(replace(self._stored, links=kept))
        for link in ended:
            _log.info("Phone link %d of %s is revoked", link.id, link.holder.name)
            if self._server is not None:
                self._server.cut_off(link)
        if not self.is_on:
            self._close()
            self.problem.clear()

    async def _serve(self, settings: PhoneFile, port: int | None) -> "WebServer":
        """The certificate is read each time, so that a renewed one is taken."""
        # On a thread, since importing takes long enough to hold the queue up.
        await asyncio.to_thread(importlib.import_module, "prioq_gui.service.phone.server")
        from prioq_gui.service.phone.server import WebServer
        from prioq_gui.service.phone.site import find_site

        site = await find_site(settings)
        self._close()
        server = WebServer(self._app, site)
        await server.open(port)
        self._server = server
        self.problem.clear()
        return server

    def _restore(self) -> None:
        """After a start that failed, serve as before it."""
        self._close()
        self._next_try = 0.0
        self.keep_serving()

    def _close(self) -> None:
        server, self._server = self._server, None
        if server is not None:
            server.close()

    def _save(self, stored: PhoneFile) -> None:
        save_document(self._file, stored)
        self._stored = stored


def _holder(request: StartPhone) -> LinkHolder:
    name = " ".join(request.name.split()) or user_name() or request.role
    if len(name) > limits.GUEST_NAME_CHARACTERS or not name.isprintable():
        raise BadInputError(f"A name has 1 to {limits.GUEST_NAME_CHARACTERS} printable characters.")
    return LinkHolder(name=name, role=request.role, ceiling=checked_priority(request.ceiling))
