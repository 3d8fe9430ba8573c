"""The phone page's links, and the requests that make and end them."""

from datetime import datetime

from msgspec import Struct

from prioq_gui.api.protocol_core import Request
from prioq_gui.api.sharing import DEFAULT_CEILING, Role

NOT_ENCRYPTED = (
    "This connection is not encrypted. Others on the same network could see the page and copy "
    "its link, so use it only on a network that you trust."
)


class LinkView(Struct, kw_only=True):
    id: int
    name: str
    role: Role
    ceiling: int
    made: datetime


class PhoneView(Struct, kw_only=True):
    on: bool  # for as long as there is a link
    address: str  # what links begin with, while the page is served
    listen: str  # empty for every network
    certificate: str  # a path; empty if the connection is not encrypted
    key: str
    links: list[LinkView]
    problem: str  # why it is not served, although it is on


class GetPhone(Request[PhoneView], tag="phone"):
    pass


class StartPhone(Request[str], tag="start_phone"):
    """Serve the page, and answer with a new link. Earlier links stay."""

    role: Role = "viewer"
    name: str = ""  # empty for the host's own
    ceiling: int = DEFAULT_CEILING
    listen: str = ""  # HOST or HOST:PORT; empty for the last used, or else every network
    certificate: str | None = None  # a PEM file's full path; None for the last used, empty for none
    key: str = ""  # empty if it is in `certificate`


class RevokePhoneLink(Request[None], tag="revoke_phone_link"):
    link: str  # a link's id, or a name for all the links of that person


class StopPhone(Request[None], tag="stop_phone"):
    """Stop serving the page, and revoke every link."""
