"""The part of the protocol that `prioq add` needs: the greeting, calls, replies and adding jobs.

It is apart so that `prioq add` starts without loading the other messages and the views that they
hold. `protocol` has these names too, and a new request goes there.
"""

import os
from typing import Generic, TypeVar

import msgspec
from msgspec import Raw, Struct

from prioq_gui.api.found import Found
from prioq_gui.api.job_request import JobRequest
from prioq_gui.common.errors import BadInputError, PrioQError, UnsharedError

VERSION = 1

Result = TypeVar("Result")


class Endpoint(Struct):
    """How to reach the queue process; only its own user can read the file."""

    format: int
    pid: int
    port: int
    token: str
    proof: str  # the queue answers with this, which a stranger on a stale port cannot


class Hello(Struct):
    protocol: int
    token: str


class Welcome(Struct, tag="welcome"):
    protocol: int
    proof: str
    version: str = ""  # of PrioQ


class Request(Struct, Generic[Result], tag_field="op", forbid_unknown_fields=True):
    """The type parameter is what the reply holds."""


class Added(Struct):
    ids: list[int]
    warnings: list[str]  # each begins with the name of its job, or of an added folder
    merged: list[int] = []  # those of the ids that were waiting already, and took in a duplicate


class Add(Request[Added], tag="add"):
    """All or nothing. Sending a `submission` again gives the same ids, and no new jobs."""

    jobs: list[JobRequest]
    submission: str
    cwd: str
    environment: dict[str, str] = {}
    origins: list[str] = []  # where each job was written down; an error begins with it


class Duplicate(Request[Added], tag="duplicate"):
    """Add each job again as a job of its own, from its file as that now is."""

    jobs: list[int]
    submission: str


class Refresh(Request[Added], tag="refresh", omit_defaults=True):
    """Update jobs to the latest save of their files, and start them afresh."""

    jobs: list[int]
    file: str = ""  # another one to take in their place, by its full path
    newest: bool = False  # take a higher version if there is one, and leave jobs with nothing new


class FindSources(Request[list[str]], tag="find_sources"):
    """What these paths hold: a folder's files, and one entry for all frames of a sequence."""

    paths: list[str]
    cwd: str


class Survey(Request[Found], tag="survey"):
    """Like `FindSources`, but it can go deeper and choose, and it tells what it passed over."""

    paths: list[str]
    cwd: str
    recursive: bool = False
    newest: bool = False
    offer_all: bool = False  # list everything in every subfolder, for a person to choose from
    output: str = ""  # a folder that is not searched, since the jobs will write there


class Sent(Struct):
    """What a guest has sent for a request. It may then name any of its own folders for results."""

    parcels: dict[str, str] = {}  # by the guest's path of a source or a sound, its parcel
    taken: list[str] = []  # outputs that are on the guest's computer already


class Call(Struct, omit_defaults=True):
    id: int
    request: Raw
    key: str = ""  # unique to this request; sent again with it, the request is carried out once
    progress: bool = False  # send `Working` if it takes long
    sent: Sent | None = None
    attached: int = 0  # so many bytes follow the line


class Working(Struct, tag="working"):
    """How far a call has come."""

    id: int
    text: str  # "Reading 12 of 300 files"


class Reply(Struct, tag="reply"):
    id: int
    result: Raw


class Refusal(Struct, tag="refusal"):
    id: int
    error: str
    bad_input: bool = False
    unshared: bool = False

    def as_error(self) -> PrioQError:
        if self.unshared:
            return UnsharedError(self.error)
        return BadInputError(self.error) if self.bad_input else PrioQError(self.error)


def encode(message: Struct) -> bytes:
    try:
        return msgspec.json.encode(message, enc_hook=os.fspath) + b"\n"
    except UnicodeEncodeError as error:
        raise BadInputError(
            f"{error.object!a} is not valid Unicode text. Rename the file and try again."
        ) from None
