"""What is stored of this queue's farm, and of this computer's loan to another's."""

from msgspec import Struct

from prioq_gui.api.farm import Cluster, LendingTerms
from prioq_gui.store.documents import Document


class StoredMachine(Struct, frozen=True):
    identity: str
    name: str
    drained: bool = False
    hours: str = ""
    secret_hash: str = ""  # of an invitation that is for it alone
    guest: str = ""  # who lends it, if their invitation brought it


class FarmFile(Document, kw_only=True, frozen=True):
    on: bool = False
    id: str = ""
    listen: str = ""  # empty for every network that this computer is on
    port: int = 0
    secret: str = ""  # of the common invitation
    key: str = ""  # from which the key of the farm's certificate follows
    is_pinned: bool = False  # the common invitation holds that key's fingerprint
    removed: tuple[str, ...] = ()  # identities that the common invitation no longer lets in
    cluster: Cluster | None = None  # used in place of a scheduler of our own
    members: tuple[StoredMachine, ...] = ()


class LendingFile(Document, kw_only=True, frozen=True):
    on: bool = False
    offer: LendingTerms = LendingTerms()
    back_until: float = 0.0  # its owner has taken it back until this time
