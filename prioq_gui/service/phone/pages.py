"""The phone page's addresses, and what each answers with. All lie under a link's secret."""

import asyncio
import secrets
import tomllib
import zlib
from functools import partial
from urllib.parse import parse_qsl

import jinja2
from aiohttp import web

from prioq_gui.api import protocol
from prioq_gui.api.activity import describe_activity
from prioq_gui.api.phone import NOT_ENCRYPTED
from prioq_gui.api.views import JobView
from prioq_gui.common import limits
from prioq_gui.common.errors import PrioQError
from prioq_gui.common.near_time import near_time
from prioq_gui.common.shipped import shipped
from prioq_gui.common.wording import counted
from prioq_gui.service.app import App
from prioq_gui.service.phone import board
from prioq_gui.service.phone.actions import ask, caller_with, carry_out
from prioq_gui.service.phone.movies import made_movie, send_movie
from prioq_gui.service.previews import preview_of
from prioq_gui.service.sharing.guest_answers import view_for
from prioq_gui.store.phone import Link

LINK = web.RequestKey("link", Link)
NOTES_SHOWN, CHANGES_SHOWN = 30, 10

_SEARCH_CHARACTERS = 100
_FORM_FIELDS = 10
_KEPT = {"Cache-Control": "private, max-age=3600"}  # for those whose address has a version


class Pages:
    def __init__(self, app: App) -> None:
        self._app = app
        # All is read now, since an upgrade may replace the files under a running queue.
        texts = {file.name: file.read_text("utf-8") for file in shipped("phone").glob("*.*")}
        self._files = {
            "page.css": ("text/css", _colours() + texts["page.css"]),
            "page.js": ("text/javascript", texts["page.js"]),
            "icon.svg": ("image/svg+xml", shipped("icons", "prioq.svg").read_text("utf-8")),
        }
        self._templates = jinja2.Environment(
            loader=jinja2.DictLoader(texts),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.filters |= {"time": near_time, "counted": counted}
        self._templates.globals["version"] = zlib.crc32(repr(self._files).encode())

    def routes(self) -> list[web.RouteDef]:
        job = "/{secret}/job/{job:[0-9]{1,18}}"
        return [
            web.get("/{secret}", self._to_list),
            web.get("/{secret}/", self._list),
            web.post("/{secret}/", self._act),
            web.get(job, self._job),
            web.post(job, self._act),
            web.get(f"{job}/frame.jpg", self._frame),
            web.get(f"{job}/movie.mp4", self._movie),
            *(web.get(f"/{{secret}}/{name}", partial(self._file, name)) for name in self._files),
        ]

    def refusal(self, status: int, text: str, home: str = "") -> web.Response:
        page = self._templates.get_template("refusal.html").render(text=text, home=home)
        return web.Response(status=status, text=page, content_type="text/html")

    async def _to_list(self, request: web.Request) -> web.Response:
        raise web.HTTPSeeOther(_home(request))

    async def _list(self, request: web.Request, refused: str = "") -> web.Response:
        queue, query, caller = self._app.queue, request.query, caller_with(request[LINK])
        only = query["show"] if query.get("show") in board.TITLES else ""
        number = query.get("page", "")[:6]
        page = max(int(number), 1) if number.isdecimal() else 1
        words = query.get("find", "")[:_SEARCH_CHARACTERS].strip()
        forecast = await ask(self._app, caller, protocol.GetForecast())
        groups = await board.groups_of(queue, words, only, page)
        rows = {
            e.name: [view_for(caller, queue, live, forecast) for live in e.jobs] for e in groups
        }
        times = (each.ready_time for each in forecast.jobs.values())
        ready = max(times, default=None) if forecast.whole and not forecast.paused else None
        shown = {"groups": groups, "rows": rows, "titles": board.TITLES, "ready": ready}
        return await self._page(request, "list", refused, only=only, page=page, find=words, **shown)

    async def _job(self, request: web.Request, refused: str = "") -> web.Response:
        show = protocol.Show(int(request.match_info["job"]), outputs=False)
        job = await ask(self._app, caller_with(request[LINK]), show)
        movie = made_movie(self._app.queue.find(job.id))
        return await self._page(
            request,
            "job",
            refused,
            job=job,
            movie_frames=0 if movie else preview_of(self._app.queue.home, job.id)[1],
            movie_version=movie.mtime_ns if movie else 0,
            notes=job.notes[-NOTES_SHOWN:],
            changes=job.changes[-CHANGES_SHOWN:],
            longest_note=limits.NOTE_CHARACTERS,
            key=secrets.token_hex(8),
        )

    async def _page(
        self, request: web.Request, name: str, refused: str, /, **values: object
    ) -> web.Response:
        holder, caller = request[LINK].holder, caller_with(request[LINK])
        status = await ask(self._app, caller, protocol.GetStatus())

        def may_change(job: JobView) -> bool:
            """Only which buttons are offered. The request's own rule decides."""
            is_own = holder.role == "artist" and holder.owns(job.owner, job.by_guest)
            return is_own or holder.role == "supervisor"

        page = self._templates.get_template(f"{name}.html").render(
            values,
            home=_home(request),
            holder=holder,
            ceiling=caller.ceiling,
            status=status,
            may_change=may_change,
            activity=lambda job: describe_activity(job, status),
            refused=refused,
            caution="" if request.secure else NOT_ENCRYPTED,
        )
        return web.Response(status=409 if refused else 200, text=page, content_type="text/html")

    async def _act(self, request: web.Request) -> web.Response:
        try:
            async with asyncio.timeout(limits.GREETING_SECONDS):
                body = (await request.read()).decode()
            form = dict(parse_qsl(body, max_num_fields=_FORM_FIELDS))
        except web.HTTPRequestEntityTooLarge:
            return self.refusal(413, "That is too long to send.", _home(request))
        except (TimeoutError, ValueError, web.RequestPayloadError):
            return self.refusal(400, "That did not arrive whole. Try again.", _home(request))
        if self._app.phone.link_with(request.match_info["secret"]) is None:  # revoked meanwhile
            raise web.HTTPForbidden
        try:
            await carry_out(self._app, caller_with(request[LINK]), form)
        except (PrioQError, OSError) as error:
            show = self._job if "job" in request.match_info else self._list
            return await show(request, str(error))
        raise web.HTTPSeeOther(request.rel_url)

    async def _frame(self, request: web.Request) -> web.Response:
        picture = protocol.GetPicture(int(request.match_info["job"]))
        if not (jpeg := await ask(self._app, caller_with(request[LINK]), picture)):
            raise web.HTTPNotFound
        return web.Response(body=jpeg, content_type="image/jpeg", headers=_KEPT)

    async def _movie(self, request: web.Request) -> web.StreamResponse:
        live = self._app.queue.find(int(request.match_info["job"]))
        if movie := made_movie(live):
            return await send_movie(request, movie)
        if not (path := preview_of(self._app.queue.home, live.id)[0]):
            raise web.HTTPNotFound
        return web.FileResponse(path, headers={"Content-Type": "video/mp4"})

    async def _file(self, name: str, request: web.Request) -> web.Response:
        kind, text = self._files[name]
        return web.Response(text=text, content_type=kind, headers=_KEPT)


def _home(request: web.Request) -> str:
    return f"/{request.match_info['secret']}/"


def _colours() -> str:
    """The window's two themes, as CSS variables."""

    def variables(theme: str) -> str:
        colours = tomllib.loads(shipped("theme", f"{theme}.toml").read_text("utf-8"))
        return ":root{" + "".join(f"--{name}:{value};" for name, value in colours.items()) + "}"

    return f"{variables('dark')}\n@media (prefers-color-scheme: light){{{variables('light')}}}\n"
