"""Posting to a webhook, and saying in plain words why that failed."""

import base64
import email.utils
import http.client
import ssl
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from email.message import Message
from threading import Thread

from prioq_gui import __version__
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError, WaitError

_WORTH_RETRYING = (408, 425, 429)


def host_of(address: str) -> str:
    """A webhook's host, for messages. The rest of its address is a secret."""
    try:
        parts = urllib.parse.urlsplit(address)
        plain = address.isascii() and address.isprintable() and " " not in address
        if plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        raise BadInputError(
            "The host or the port in that webhook's address is not valid."
        ) from None
    raise BadInputError("A webhook's address starts with https:// or http://, and has no spaces.")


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


def _request(address: str, body: bytes, more: Mapping[str, str]) -> urllib.request.Request:
    """A name and password in the address go in a header, since urllib takes them for the host."""
    headers = {"Content-Type": "application/json", "User-Agent": f"PrioQ/{__version__}", **more}
    parts = urllib.parse.urlsplit(address)
    login, _, server = parts.netloc.rpartition("@")
    if login:
        encoded = base64.b64encode(urllib.parse.unquote_to_bytes(login)).decode()
        headers["Authorization"] = f"Basic {encoded}"
    return urllib.request.Request(parts._replace(netloc=server).geturl(), body, headers)


def post_within(
    address: str, body: bytes, seconds: float, headers: Mapping[str, str] | None = None
) -> None:
    """`BadInputError` means that it was refused, and `WaitError` that it should come later."""
    host, request = host_of(address), _request(address, body, headers or {})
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
    except http.client.HTTPException:  # its text quotes the answer, which may quote the address
        raise PrioQError(f"{host} hung up, or did not answer as a web server does.") from None
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "reason", error)
        raise PrioQError(f"{host} could not be reached: {_in_words(reason)}.") from None


def _in_words(reason: object) -> str:
    if isinstance(reason, ssl.SSLCertVerificationError):
        return "this computer does not trust its certificate"
    if isinstance(reason, ssl.SSLError):
        return "no encrypted connection could be made"
    return str(getattr(reason, "strerror", None) or reason)
