"""The recipe that tells someone: on this desktop, or through a webhook."""

import email.utils
import html
import http.client
import json
import ssl
import time
import urllib.error
import urllib.parse
import urllib.request
from concurrent.futures import Future
from contextlib import suppress
from email.message import Message
from threading import Thread

from prioq_gui import __version__
from prioq_gui.api.machine_needs import Needs
from prioq_gui.api.routes import Option
from prioq_gui.common import limits, show_notification
from prioq_gui.common.errors import BadInputError, PrioQError, WaitError
from prioq_gui.jobs.records import Stop
from prioq_gui.recipes.base import STARTING_SECONDS, Recipe, Settings
from prioq_gui.recipes.planning.planner import Planner
from prioq_gui.recipes.planning.templates import check_template, fill
from prioq_gui.recipes.running.task import RunningTask

_PLACEHOLDERS = ("name", "project", "owner", "file", "count")
_LONGEST_MESSAGE = 2000  # Discord's limit
_WORTH_RETRYING = (408, 425, 429)


class NotifyRecipe(Recipe):
    name = "notify"
    title = "Notify"
    description = "Shows a desktop notification, or posts to a Slack or Discord webhook."
    takes_branches = True
    options = (
        Option(
            key="webhook",
            label="Webhook address",
            type="text",
            default="",
            help="Leave it empty for a notification on this desktop.",
        ),
        Option(
            key="message",
            label="Message",
            type="text",
            default="{name} is ready: {file}",
            help="It may use {name}, {project}, {owner}, {file} and {count}.",
            for_guests=True,
        ),
        Option(
            key="seconds",
            label="Time limit",
            type="number",
            default=15.0,
            minimum=0.1,
            maximum=600,
            help="How many seconds to wait for the webhook's answer.",
        ),
    )

    def plan(self, planner: Planner, settings: Settings) -> Stop:
        check_template(settings["message"], _PLACEHOLDERS)
        webhook = settings["webhook"].strip()
        if webhook:
            _host_of(webhook)
        return Stop(
            name=self.title,
            recipe=self.name,
            verb="Notifying",
            settings=settings | {"webhook": webhook, "file": planner.cargo.path},
            needs=Needs(at_home=True),
            share=0.2,
            effort=STARTING_SECONDS,
            hands_on=True,
        )

    def run(self, task: RunningTask) -> None:
        order, settings, inputs = task.order, task.settings, task.inputs()
        values = {
            "name": order.name,
            "project": order.project,
            "owner": order.owner,
            "file": inputs[0].path if len(inputs) == 1 else settings["file"],
            "count": len(inputs),
        }
        message = fill(settings["message"], values)[:_LONGEST_MESSAGE]
        if settings["webhook"]:
            _post_within(settings["webhook"], message, settings["seconds"])
        elif not show_notification.notify("PrioQ", message):
            task.warn("This desktop could not show the notification. On Linux, it needs libnotify.")


def _host_of(address: str) -> str:
    """A webhook's host, for messages. The rest of its address is a secret."""
    try:
        parts = urllib.parse.urlsplit(address)
        plain = address.isascii() and address.isprintable() and " " not in address
        if plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    raise BadInputError("A webhook's address starts with https:// and has no spaces.")


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would follow one without the message, and call that a success."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def _trusting_the_system() -> ssl.SSLContext:
    """TLS with the system's certificates, which a packaged OpenSSL would not find."""
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _seconds_to_wait(headers: Message) -> float:
    """Retry-After is seconds, or a date by the server's own clock. 0 if there is none."""
    text = headers.get("Retry-After", "")
    with suppress(ValueError):
        try:
            seconds = float(text)
        except ValueError:
            read, date = email.utils.parsedate_to_datetime, headers.get("Date")
            seconds = read(text).timestamp() - (read(date).timestamp() if date else time.time())
        return min(max(1.0, seconds), limits.RETRY_AFTER_SECONDS)
    return 0.0


def _post_within(address: str, message: str, seconds: float) -> None:
    host = _host_of(address)
    # Slack reads `text` and Discord `content`. Neither may take a job's name for a mention.
    body = {
        "text": html.escape(message, quote=False),
        "content": message,
        "allowed_mentions": {"parse": []},
    }
    headers = {"Content-Type": "application/json", "User-Agent": f"PrioQ/{__version__}"}
    request = urllib.request.Request(address, json.dumps(body).encode(), headers)
    answer: Future[None] = Future()

    def post() -> None:
        try:
            https = urllib.request.HTTPSHandler(context=_trusting_the_system())
            urllib.request.build_opener(_NoRedirects, https).open(request, timeout=seconds).close()
            answer.set_result(None)
        except Exception as error:
            answer.set_exception(error)

    # A socket's own limit is for each read, so a server that trickles would never reach it.
    Thread(target=post, daemon=True).start()
    try:
        answer.result(seconds)
    except urllib.error.HTTPError as error:
        if error.code >= 500 or error.code in _WORTH_RETRYING:
            if wait := _seconds_to_wait(error.headers):
                raise WaitError(
                    f"{host} is busy, and asked for {wait:,.0f} s more.", wait
                ) from None
            raise PrioQError(f"{host} could not take the message (HTTP {error.code}).") from None
        raise BadInputError(
            f"{host} refused the message (HTTP {error.code}). Check the webhook's address."
        ) from None
    except TimeoutError:
        raise PrioQError(f"{host} did not answer within {seconds:g} s.") from None
    except (OSError, http.client.HTTPException) as error:
        reason = getattr(error, "reason", error)
        raise PrioQError(
            f"{host} could not be reached: {getattr(reason, 'strerror', None) or reason}."
        ) from None
