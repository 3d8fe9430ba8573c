"""What is stored of the phone page: where it is served, and its links."""

from datetime import datetime

from msgspec import Struct

from prioq_gui.api.sharing import Guest
from prioq_gui.store.documents import Document


class LinkHolder(Guest, kw_only=True, frozen=True):
    def owns(self, owner: str, by_guest: bool) -> bool:
        """Also those added at the host's computer, since an artist may be the host."""
        return super().owns(owner, True)


class Link(Struct, kw_only=True, frozen=True):
    id: int
    holder: LinkHolder
    secret_hash: str  # the secret itself is only in the link
    made: datetime


class PhoneFile(Document, kw_only=True, frozen=True):
    listen: str = ""  # empty for every network that this computer is on
    port: int = 0
    certificate: str = ""  # the paths of the studio's files
    key: str = ""
    last_id: int = 0
    links: tuple[Link, ...] = ()
