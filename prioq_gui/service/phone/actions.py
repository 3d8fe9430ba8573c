"""What the page's buttons ask of the queue. They make the same requests as any other guest."""

import asyncio
import hashlib
from collections.abc import Mapping
from functools import partial
from typing import Any, TypeVar, cast

from prioq_gui.api import protocol
from prioq_gui.api.review_requests import AddNote, Approve
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.parsing import parse_priority
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.service.app import App
from prioq_gui.service.intake.inspector import Inspector
from prioq_gui.service.server import requests
from prioq_gui.service.server.context import Context
from prioq_gui.service.sharing.roles import Caller
from prioq_gui.store.phone import Link

Result = TypeVar("Result")


def caller_with(link: Link) -> Caller:
    """It has no shared folder and may run no command, since the page adds no job."""
    return Caller(link.holder, GuestAccess(link.holder.name, (), commands=False))


async def ask(app: App, caller: Caller, request: protocol.Request[Result]) -> Result:
    app.queue.leave_if_replaced()
    context = Context(app, caller, Inspector(app.queue), _ignore, _ignore, _ignore)
    answer = partial(requests.answer, context, request)
    result = await (app.calls.once(caller.call, answer) if caller.call else answer())
    app.queue.save_before_telling()
    return cast(Result, result)


async def carry_out(app: App, caller: Caller, form: Mapping[str, str]) -> None:
    request = _request_in(form)
    if isinstance(request, AddNote) and form.get("key"):  # a second tap makes no second note
        keyed = f"{caller.own(form['key'])}\n{request.job}\n{request.text}"
        caller = caller._replace(call=hashlib.sha256(keyed.encode()).hexdigest()[:32])
    await asyncio.shield(ask(app, caller, request))


def _request_in(form: Mapping[str, str]) -> protocol.Request[Any]:
    number = form.get("job", "")
    job = int(number) if number.isdecimal() and len(number) < 19 else 0
    match form.get("action"):
        case "retry":
            return protocol.Retry([job])
        case "hold" | "resume" as action:
            return protocol.Hold([job], action == "hold")
        case "priority":
            return protocol.SetPriority([job], parse_priority(form.get("priority", "")))
        case "approve":
            return Approve([job])
        case "note":
            return AddNote(job, form.get("text", "").replace("\r\n", "\n"))
    raise BadInputError("The page cannot do that. Load it again.")


def _ignore(_: object) -> None:
    """For subscribing, aborting and reporting, which the page does not do."""
