"""The phone page's port: who gets in, how many, and the headers of every answer."""

import asyncio
import logging
from dataclasses import dataclass
from typing import cast
from urllib.parse import urlsplit

from aiohttp import web, web_fileresponse
from aiohttp.typedefs import Handler

from prioq_gui.client.keepalive import keep_alive
from prioq_gui.common import limits
from prioq_gui.common.addresses import format_address
from prioq_gui.common.errors import PrioQError
from prioq_gui.service.app import App
from prioq_gui.service.phone.pages import LINK, Pages
from prioq_gui.service.phone.site import Site
from prioq_gui.service.service_log import RepeatFilter
from prioq_gui.service.sharing import listening
from prioq_gui.store.phone import Link

DEFAULT_PORT = 7789
CONNECTIONS, CONNECTIONS_PER_ADDRESS = 200, 32
REQUEST_BYTES = 64 * 1024  # the longest note fits, with every character escaped

_IDLE_SECONDS = 30.0
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; media-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with "no-referrer", a form's Origin would be "null"
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_NO_LINK = "This link is wrong, or it has been revoked. Ask for a new one."

_log = logging.getLogger(__name__)
_log.addFilter(RepeatFilter())
# aiohttp would log a traceback for each malformed request, with the secret in its path.
_silent = logging.Logger("aiohttp", logging.CRITICAL + 1)
# asyncio cannot abort a connection in the middle of a `sendfile`, as revoking a link must.
vars(web_fileresponse)["NOSENDFILE"] = True


@dataclass
class _Visit:
    address: str
    link: Link | None = None


class WebServer:
    def __init__(self, app: App, site: Site) -> None:
        self._app, self._site, self._pages = app, site, Pages(app)
        self._visits: dict[web.RequestHandler, _Visit] = {}
        application = web.Application(middlewares=[self._guard], client_max_size=REQUEST_BYTES)
        application.add_routes(self._pages.routes())
        application.on_response_prepare.append(_add_headers)
        self._runner = web.AppRunner(
            application,
            access_log=None,
            logger=_silent,
            keepalive_timeout=_IDLE_SECONDS,
            auto_decompress=False,
        )

    @property
    def address(self) -> str:
        scheme = "https" if self._site.tls else "http"
        return f"{scheme}://{format_address(self._site.host, self.port)}"

    @property
    def is_listening(self) -> bool:
        return not listening.has_closed(self._listener)

    async def open(self, port: int | None) -> None:
        site = self._site
        try:
            bound = await listening.bind_or_any(site.listen, port, DEFAULT_PORT)
        except OSError as error:
            reason = listening.explain(error, site.listen, port)
            raise PrioQError(f"The page's port cannot be opened: {reason}") from None
        self.port = int(bound.getsockname()[1])
        await self._runner.setup()
        self._listener = await asyncio.get_running_loop().create_server(
            lambda: _Arrival(self),
            sock=bound,
            ssl=site.tls,
            ssl_handshake_timeout=limits.GREETING_SECONDS if site.tls else None,
        )

    def close(self) -> None:
        self._listener.close()
        for handler in self._visits:
            _hang_up(handler)

    def cut_off(self, link: Link) -> None:
        """End its connections, since one may be in the middle of a movie."""
        for handler, visit in self._visits.items():
            if visit.link == link:
                _hang_up(handler)

    def admit(self, transport: asyncio.Transport) -> None:
        address = (transport.get_extra_info("peername") or ("",))[0]
        visits = self._visits = {h: v for h, v in self._visits.items() if h.transport is not None}
        from_there = sum(visit.address == address for visit in visits.values())
        if len(visits) >= CONNECTIONS or from_there >= CONNECTIONS_PER_ADDRESS:
            return transport.abort()
        assert self._runner.server is not None
        handler, visit = self._runner.server(), _Visit(address)
        visits[handler] = visit
        transport.set_protocol(handler)
        handler.connection_made(transport)
        keep_alive(transport.get_extra_info("socket"))
        loop = asyncio.get_running_loop()
        loop.call_later(limits.GREETING_SECONDS, lambda: None if visit.link else _hang_up(handler))
        return None

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not self._site.answers_to(_host_in(request)):
            return self._pages.refusal(421, "The phone page does not answer to this name.")
        secret = request.raw_path.partition("?")[0].removeprefix("/").partition("/")[0]
        if not secret.isascii() or (link := self._app.phone.link_with(secret)) is None:
            if request.path != "/favicon.ico":
                _log.warning("A phone at %s was refused: its link is not valid", request.remote)
            return self._pages.refusal(403, _NO_LINK)
        request[LINK] = link
        if visit := self._visits.get(request.protocol):
            visit.link = link
        origin = f"{request.scheme}://{request.host}"
        if request.method not in ("GET", "HEAD") and request.headers.get("Origin") != origin:
            return self._pages.refusal(403, "That did not come from this page, so it was ignored.")
        try:
            return await handler(request)
        except web.HTTPNotFound:
            return self._pages.refusal(404, "There is no such page.")
        except PrioQError as error:
            return self._pages.refusal(404, str(error), home=f"/{secret}/")
        except (web.HTTPException, ConnectionError):
            raise
        except Exception:
            _log.exception("The phone page went wrong")
            return self._pages.refusal(500, "PrioQ itself failed at that. Its log says more.")


class _Arrival(asyncio.Protocol):
    """Stands in until the connection has been counted, since aiohttp takes any number."""

    def __init__(self, server: WebServer) -> None:
        self._server = server

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._server.admit(cast(asyncio.Transport, transport))


def _hang_up(handler: web.RequestHandler) -> None:
    if handler.transport is not None:
        handler.transport.abort()


def _host_in(request: web.Request) -> str:
    try:
        return urlsplit(f"//{request.headers.get('Host', '')}").hostname or ""
    except ValueError:
        return ""


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    response.headers["Server"] = "PrioQ"
