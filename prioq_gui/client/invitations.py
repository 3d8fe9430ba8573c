"""The strings that let a guest or a worker in, and the note of which queue this user has joined."""

import contextlib
import os
import re
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from prioq_gui.api.protocol_core import Request
from prioq_gui.client.connection import encode_call
from prioq_gui.common import limits
from prioq_gui.common.addresses import format_address, parse_address
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.home import Home

if TYPE_CHECKING:
    from prioq_gui.api.farm import LendingTerms

SCHEME = "prioq://"
FARM_SCHEME = "prioq-farm://"
TOKEN_BYTES = 16
FARM_SECRET_BYTES = 32

_USES = {
    SCHEME: "It is for a person: use Connect to a shared queue, or: prioq connect INVITATION",
    FARM_SCHEME: "It lends a computer: use Lend this computer, or: prioq lend start INVITATION",
}
_LONGEST_PASTE = 10_000
_INVITATION = rf"{SCHEME}([^/]+)/([0-9a-f]{{64}})/([0-9a-f]{{{2 * TOKEN_BYTES}}})"
_FARM_INVITATION = rf"{FARM_SCHEME}([^/]+)/([0-9a-f]{{64}})(?:/([0-9a-f]{{64}})|(?!/[0-9a-f]))"


class Invitation(msgspec.Struct, frozen=True):
    host: str
    port: int
    fingerprint: str  # SHA-256 of the host's certificate
    token: str

    @property
    def address(self) -> str:
        return format_address(self.host, self.port)

    @property
    def text(self) -> str:
        return f"{SCHEME}{self.address}/{self.fingerprint}/{self.token}"


class FarmInvitation(msgspec.Struct, frozen=True):
    host: str
    port: int
    secret: str
    fingerprint: str = ""  # of the farm's key; 0.1.0 gave none

    @property
    def address(self) -> str:
        return format_address(self.host, self.port)

    @property
    def text(self) -> str:
        return f"{FARM_SCHEME}{self.address}/{self.secret}/{self.fingerprint}".rstrip("/")


class _Joined(msgspec.Struct):
    format: Literal[1]
    invitation: Invitation


def is_invitation(text: str, scheme: str = SCHEME) -> bool:
    return scheme in text[:_LONGEST_PASTE].lower()


def parse_invitation(text: str) -> Invitation:
    return Invitation(*_parts(text, _INVITATION, "a queue", SCHEME))


def parse_farm_invitation(text: str) -> FarmInvitation:
    return FarmInvitation(*_parts(text, _FARM_INVITATION, "a farm", FARM_SCHEME))


def _parts(text: str, pattern: str, place: str, scheme: str) -> tuple[Any, ...]:
    """Find an invitation's host, port and secrets in pasted text.

    The line breaks, quote marks and words that mail and chat add are ignored.
    """
    bare = re.sub(r"[\s>\u200b\u00ad]", "", text[:_LONGEST_PASTE].lower())
    if scheme not in bare and (other := next((e for e in _USES if e in bare), None)):
        raise BadInputError(f"That is not an invitation to {place}. {_USES[other]}")
    if scheme not in bare:
        raise BadInputError(f"That is not an invitation to {place}. One begins with {scheme}")
    found = re.search(pattern, bare)
    host, port = parse_address(found[1]) if found else ("", None)
    if found is None or not host or port is None:
        raise BadInputError("Part of that invitation is missing. Copy all of it, and try again.")
    return host, port, *found.groups("")[1:]


def checked_terms(offer: "LendingTerms") -> "LendingTerms":
    """A worker's terms, checked and in their standard spelling."""
    from prioq_gui.api.farm import machine_name, parse_map
    from prioq_gui.api.machine_needs import parse_tags

    if not 1 <= offer.slots <= limits.SLOTS:
        raise BadInputError(f"A worker has from 1 to {limits.SLOTS} slots, not {offer.slots}.")
    if len(offer.maps) > limits.SHARED_FOLDERS:
        raise BadInputError(f"A worker can map at most {limits.SHARED_FOLDERS} folders.")
    if not 0 <= offer.idle_minutes <= limits.IDLE_MINUTES:
        raise BadInputError(f"The idle time is from 0 to {limits.IDLE_MINUTES:,} minutes.")
    if not 0 <= offer.cache_gb <= 1e6:
        raise BadInputError("The room for the farm's files is a number of gigabytes, 0 or more.")
    parse_address(offer.listen)
    return msgspec.structs.replace(
        offer,
        invitation=parse_farm_invitation(offer.invitation).text,
        name=machine_name(offer.name),
        tags=", ".join(parse_tags(offer.tags)),
        maps=tuple("=".join(parse_map(text)) for text in offer.maps),
    )


def encode_for(
    invitation: Invitation | None, call_id: int, request: Request[Any], progress: bool = False
) -> bytes:
    """Encode a call. A guest's goes without its environment, which may hold secrets."""
    if invitation is None:
        return encode_call(call_id, request, progress)
    if hasattr(request, "environment"):
        request = msgspec.structs.replace(request, environment={})
    return within_guests_limit(encode_call(call_id, request, progress))


def within_guests_limit(line: bytes) -> bytes:
    if len(line) > limits.GUEST_MESSAGE_BYTES:
        most = limits.GUEST_MESSAGE_BYTES >> 20
        raise BadInputError(f"A guest can send at most {most} MB at once. Send it in parts.")
    return line


def colour_warnings(file: str) -> list[str]:
    """For a guest's job, which goes without their environment."""
    if not (file.lower().endswith(".blend") and (config := os.environ.get("OCIO"))):
        return []
    return [f"The host renders with its own colour configuration, not with your OCIO, {config}."]


def keeps_dropping(home: Home, invitation: Invitation | None) -> PrioQError:
    """The error for a request whose connection was lost each time that it was sent."""
    if invitation is None:
        return PrioQError(f"The queue keeps stopping. See {home.service_log}.")
    return PrioQError(f"The connection to {invitation.address} keeps dropping.")


def joined(home: Home) -> Invitation | None:
    """The invitation to the queue that this user has joined, or None if they use their own."""
    try:
        with open(home.joined_file, "rb") as file:
            return msgspec.json.decode(file.read(), type=_Joined).invitation
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeDecodeError):
        # Refuse, since falling back to this computer would send jobs to the wrong queue.
        raise PrioQError(
            f"{home.joined_file} is damaged, or from a newer PrioQ. "
            "Connect again, or use: prioq disconnect"
        ) from None


def join(home: Home, invitation: Invitation | None) -> None:
    """Record which queue this user's commands and window use: None is their own."""
    from prioq_gui.engine.durable import write_durably  # imports pathlib; see `Home`

    if invitation is None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(home.joined_file)
    else:
        home.create()
        write_durably(home.joined_file, msgspec.json.encode(_Joined(1, invitation)))
