"""Webhook URLs, as people paste them."""

import re
from urllib.parse import urlsplit

from prioq_gui.api.alerts import Format
from prioq_gui.common.errors import BadInputError
from prioq_gui.recipes.webhook import host_of

URL_CHARACTERS = 2000

_WRAPPING = " \t\r\n\"'`<>‘’“”«»\u00a0\u200b\ufeff"
_HOSTS: dict[Format, str] = {
    "slack": r"hooks\.slack(-gov)?\.com",
    "discord": r"(.+\.)?discord(app)?\.com",
    "teams": r".+\.(webhook\.office|logic\.azure|api\.powerplatform)\.com",
    "ntfy": r"ntfy\..+",
}


def without_wrapping(pasted: str) -> str:
    return pasted.strip(_WRAPPING)


def parse_url(pasted: str) -> str:
    url = without_wrapping(pasted)
    if len(url) > URL_CHARACTERS:
        raise BadInputError(f"A webhook's address can have {URL_CHARACTERS:,} characters.")
    if not url.isascii():
        raise BadInputError(
            "That address has a character that no URL has, such as an accent or the … of a "
            "shortened link. Copy it again, whole."
        )
    if "://" not in url and _format_at(url.partition("/")[0].lower()) != "webhook":
        url = f"https://{url}"
    if format_of(url) != "webhook" and not urlsplit(url).path.strip("/"):
        raise BadInputError(f"That is only the address of {host_of(url)}. Give the whole webhook.")
    return url


def format_of(url: str) -> Format:
    return _format_at(host_of(url))


def _format_at(host: str) -> Format:
    return next((name for name, hosts in _HOSTS.items() if re.fullmatch(hosts, host)), "webhook")
