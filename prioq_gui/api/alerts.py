"""Where alerts go, and the requests that change that."""

from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct

from prioq_gui.api.protocol_core import Request

Event = Literal["failed", "late", "done", "sent_back", "machine", "morning"]
Format = Literal["slack", "discord", "teams", "ntfy", "webhook"]

EVENTS: tuple[Event, ...] = get_args(Event)
DEFAULT_MORNING = "08:00"


class AlertView(Struct, kw_only=True):
    """An address, without the part of its URL that is a secret."""

    id: int
    host: str
    format: Format
    events: tuple[Event, ...]
    at: str  # the time of the morning report
    waiting: int  # alerts that it has not yet taken
    sent: datetime | None  # when it last took a message
    problem: str  # why the last try failed


class ListAlerts(Request[list[AlertView]], tag="alerts"):
    pass


class AddAlert(Request[int], tag="add_alert"):
    """Answered with the address's id. A URL that is there already takes the new choices."""

    url: str
    events: tuple[Event, ...] = EVENTS
    at: str = DEFAULT_MORNING
    format: Format | None = None  # None to tell it from the URL


class RemoveAlert(Request[None], tag="remove_alert"):
    alert: str  # an address's id or URL; empty for the only one


class TryAlert(Request[None], tag="try_alert"):
    """Post a test message now. The refusal says why it did not arrive."""

    alert: str
