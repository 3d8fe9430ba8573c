"""What is stored of sharing: its address, certificate, folders and guests."""

from datetime import datetime

from msgspec import Struct

from prioq_gui.api.sharing import Guest, SharedFolder
from prioq_gui.store.documents import Document


class Invited(Struct, frozen=True):
    guest: Guest
    token_hash: str  # the token itself is only in the invitation
    time: datetime


class Shares(Document, kw_only=True, frozen=True):
    on: bool = False
    listen: str = ""  # empty for every network that this computer is on
    port: int = 0
    key: str = ""
    certificate: str = ""
    folders: tuple[SharedFolder, ...] = ()
    invited: tuple[Invited, ...] = ()
