"""The messages with which a guest's files go to the host, and results come home.

The guest's own queue process is the courier. A client gives it what the host has refused.
"""

# ruff: noqa: RUF012  (ruff cannot see that a `Request` is a `Struct`, which copies its defaults)

from msgspec import Raw, Struct

from prioq_gui.api.protocol_core import Request

# From a client to the queue process on its own computer


class Leaving(Struct, kw_only=True):
    """What would leave this computer."""

    host: str
    files: dict[str, int]  # each with its size
    there_already: int  # other files that are needed, and that the host has
    token: str

    @property
    def size(self) -> int:
        return sum(self.files.values())


class Forwarded(Struct):
    result: Raw = Raw(b"null")  # the host's
    leaving: Leaving | None = None  # if set, nothing was done, as that has yet to be agreed to


class Forward(Request[Forwarded], tag="forward"):
    """Send the host the files that a request needs, and then the request."""

    invitation: str
    request: Raw
    key: str  # see `Call`
    environment: dict[str, str] = {}
    agreed: str = ""  # the token of a `Leaving`


class FetchResults(Request[None], tag="fetch_results"):
    """Look for results at this host now, and go on until there are no more to come."""

    invitation: str


class GetNewer(Request[tuple[bool, str]], tag="get_newer"):
    """Whether a file was saved since it went into this parcel, and any higher version of it."""

    parcel: str
    file: str


# From the courier to the host


class Stamp(Struct, array_like=True, frozen=True):
    path: str
    size: int
    mtime_ns: int


class Manifest(Struct, kw_only=True, omit_defaults=True):
    """The files of a parcel, by the guest's paths. It travels as a file itself."""

    format: int
    files: dict[str, str]  # each with its digest, or with a mark if it is in a shared folder
    base: str = ""  # a parcel whose files it has too
    without: list[str] = []  # apart from these


class Holdings(Struct):
    parcels: list[str]
    shared: list[int]  # the indexes of the files that the host sees just so
    received: dict[int, int]  # by index, the bytes that it has of a digest; -1 for all


class Compare(Request[Holdings], tag="compare", omit_defaults=True):
    """Which of these the host has."""

    parcels: list[str] = []
    shared: list[Stamp] = []
    digests: list[str] = []


class MakeRoom(Request[None], tag="make_room"):
    """Delete unused uploads, but not these, until so many more bytes fit. Or refuse."""

    size: int
    parcels: list[str]
    digests: list[str]


class SendPart(Request[None], tag="send_part"):
    """The bytes are attached to the call. The last part is answered once the file is safe."""

    digest: str
    offset: int
    size: int  # of the whole file


class Unpack(Request[None], tag="unpack"):
    parcel: str
    manifest: str  # its digest


class Result(Struct, kw_only=True):
    number: int  # a file gets a new one whenever it is made again
    job: int
    path: str  # the guest's
    size: int
    digest: str
    is_frame: bool


class Results(Struct):
    files: list[Result]
    more: bool  # the guest has jobs that will make others


class ListResults(Request[Results], tag="list_results"):
    """Those that are not home yet. If there is none, it waits a while for one."""

    after: int = 0


class ReadResult(Request[int], tag="read_result"):
    """Answers with a number of bytes, which follow the reply."""

    number: int
    offset: int
    count: int


class TellHome(Request[None], tag="tell_home"):
    arrived: list[int]
    problems: dict[int, str] = {}  # by job, why the rest cannot come
    notes: dict[int, str] = {}  # by job, that some came under other names
    rate: float = 0.0  # bytes a second
    afresh: bool = False  # the problems told so far no longer count


class ForgetResults(Request[None], tag="forget_results"):
    """These came home, and have since been deleted or moved."""

    paths: list[str]
