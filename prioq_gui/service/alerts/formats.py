"""A message in the form that each service takes, in which a job's name is only ever text."""

import html
import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec

from prioq_gui.api.alerts import Format

LINES_LISTED = 15

# In bytes of escaped text, which are never fewer than the characters that a service counts.
_ROOM: dict[Format, int] = {
    "slack": 4000,
    "discord": 2000,
    "teams": 10_000,  # of 28 KB for the whole card
    "ntfy": 4000,  # past 4,096 it becomes an attachment
    "webhook": 10_000,
}
_MENTION_OR_LINK = re.compile(r"(?i)<(?=[!@#]|[a-z]+:)|\](?=\()|@(?=everyone|here|channel|all\b)")
_DISCORD_MARKUP = re.compile(r"[\\*_~`|<>#\[\]]|^-|:(?=//)")
_DISCORD_NO_EMBEDS = 1 << 2
_URGENT = ("failed", "late", "machine")


class Message(NamedTuple):
    event: str
    heading: str
    lines: list[str]  # listed under it, as far as there is room
    unread: int = 0  # further lines, which are only counted
    jobs: tuple[bytes, ...] = ()  # views, as JSON


class Post(NamedTuple):
    url: str
    body: bytes
    headers: dict[str, str]


def post_for(url: str, kind: Format, message: Message) -> Post:
    lines = _fitted(message, _ESCAPES[kind], _ROOM[kind])
    text = "\n".join(lines)
    body: dict[str, object]
    match kind:
        case "ntfy":
            priority = "high" if message.event in _URGENT else "default"
            headers = {"Content-Type": "text/plain; charset=utf-8", "X-Title": "PrioQ"}
            return Post(url, text.encode(), headers | {"X-Priority": priority})
        case "slack":
            body = {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
        case "discord":
            body = {"content": text, "allowed_mentions": {"parse": []}, "flags": _DISCORD_NO_EMBEDS}
            url = _confirming(url)
        case "teams":
            body = _card(lines)
        case "webhook":
            body = {"event": message.event, "text": text}
            if jobs := [*map(msgspec.Raw, message.jobs)]:
                body |= {"job": jobs[0]} | ({"jobs": jobs} if len(jobs) > 1 else {})
    return Post(url, msgspec.json.encode(body), {})


def _fitted(message: Message, escape: Callable[[str], str], room: int) -> list[str]:
    """Whole lines are left out, so that no cut falls inside an escape."""
    listed = [f"• {escape(line)}" for line in message.lines[:LINES_LISTED]]
    while True:
        left_out = len(message.lines) + message.unread - len(listed)
        lines = [escape(message.heading), *listed, *[f"and {left_out:,} more"] * bool(left_out)]
        if not listed or len("\n".join(lines).encode()) <= room:
            return lines
        listed.pop()


def _without_mentions(text: str) -> str:
    """A space of no width breaks each up, since any webhook may lead on to a chat."""
    return _MENTION_OR_LINK.sub("\\g<0>\u200b", text)


_ESCAPES: dict[Format, Callable[[str], str]] = {
    "slack": lambda text: _without_mentions(html.escape(text, quote=False)),
    "discord": lambda text: _without_mentions(_DISCORD_MARKUP.sub(r"\\\g<0>", text)),
    "teams": _without_mentions,
    "ntfy": str,
    "webhook": _without_mentions,
}


def _confirming(url: str) -> str:
    """Without `wait`, Discord reports no error for a message that it did not save."""
    parts = urlsplit(url)
    query = [each for each in parts.query.split("&") if each and not each.startswith("wait=")]
    return parts._replace(query="&".join([*query, "wait=true"])).geturl()


def _card(lines: list[str]) -> dict[str, object]:
    """An Adaptive Card. A TextRun, unlike a TextBlock, reads no Markdown."""
    blocks = [
        {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]} for line in lines
    ]
    card = {"type": "AdaptiveCard", "version": "1.2", "body": blocks}
    kind = "application/vnd.microsoft.card.adaptive"
    return {
        "type": "message",
        "attachments": [{"contentType": kind, "contentUrl": None, "content": card}],
    }
