"""Who else may use a queue, and which of its folders."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Role = Literal["viewer", "artist", "supervisor"]

DEFAULT_CEILING = 7
DEFAULT_PORT = 7787
CAUTION = (
    "Whoever can submit jobs has this computer open their files in Blender and ffmpeg, as you, "
    "which can run code here. Invite only people you trust, and keep the invitation private."
)


class Guest(Struct, kw_only=True, frozen=True):
    name: str
    role: Role
    ceiling: int = DEFAULT_CEILING  # the highest priority that an artist may give
    commands: bool = False  # may run commands of their own, and scene scripts, on the host
    lends: bool = False  # may lend their computer to the farm

    @property
    def rights(self) -> str:
        parts: list[str] = [self.role]
        if self.role == "artist":
            parts.append(f"up to priority {self.ceiling}")
        if self.commands:
            parts.append("may run commands")
        if self.lends:
            parts.append("may lend their computer")
        return ", ".join(parts)

    def owns(self, owner: str, by_guest: bool) -> bool:
        return by_guest and owner.casefold() == self.name.casefold()


class SharedFolder(Struct, frozen=True):
    path: str
    aliases: tuple[str, ...] = ()  # what guests' computers call it


class GuestView(Guest, kw_only=True, frozen=True):
    invited: datetime
    connected: bool


class SharingView(Struct, kw_only=True):
    on: bool
    address: str  # as invitations give it; empty if it has never been on
    listen: str  # the one address of this computer that it is on; empty for every network
    folders: list[SharedFolder]
    guests: list[GuestView]


class GuestStanding(Struct, kw_only=True):
    """What a guest is told of their own standing."""

    host: str  # the name of the host's computer
    guest: Guest
    folders: list[SharedFolder]
    key: str = ""  # see `JobView.fetched_by`
