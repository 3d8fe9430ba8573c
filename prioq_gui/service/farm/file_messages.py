"""How a worker that shares no drive with the queue gets a task's files, and sends its outputs.

Each request names an attempt by its secret, and every path is the queue's.
"""

from msgspec import Struct

from prioq_gui.jobs.records import Passenger


class Input(Struct, array_like=True):
    path: str
    size: int
    mtime_ns: int
    is_output: bool  # it is there already, and the job may keep it


class ListInputs(Struct, tag="list"):
    secret: str


class Inputs(Struct, tag="inputs"):
    files: list[Input]
    folders: list[str]  # that must be there, even if empty


class GetDigests(Struct, tag="digest"):
    secret: str
    paths: list[str]


class Digests(Struct, tag="digests"):
    files: list[tuple[str, int]]  # each with its size; the digest is empty if the file has gone


class Fetch(Struct, tag="fetch"):
    """The answer is a `Part` for each file."""

    secret: str
    files: list[tuple[str, int]]  # each with the offset to start at


class Part(Struct, tag="part"):
    """This many bytes follow."""

    size: int


class Put(Struct, tag="put", kw_only=True):
    """The answer is `From`, after which the worker sends the rest, and then `Placed`."""

    secret: str
    file: Passenger  # if it is `kept`, there is nothing to send
    digest: str
    time: float  # when it was made
    after: int  # this much of the attempt's news comes before it
    picture: bytes = b""


class From(Struct, tag="from"):
    offset: int


class Placed(Struct, tag="placed"):
    file: Passenger


FileRequest = ListInputs | GetDigests | Fetch | Put
